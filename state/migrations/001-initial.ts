/** Instants are milliseconds since 1970. Columns that hold structured values hold JSON. */
export const initial: string = `
CREATE TABLE entities (
  id INTEGER PRIMARY KEY,
  transfer TEXT NOT NULL,
  name TEXT NOT NULL,
  UNIQUE (transfer, name)
) STRICT;

-- Small facts about an entity, by name.
CREATE TABLE notes (
  entity INTEGER NOT NULL REFERENCES entities,
  name TEXT NOT NULL,
  value TEXT NOT NULL,
  PRIMARY KEY (entity, name)
) STRICT, WITHOUT ROWID;

CREATE TABLE generations (
  id TEXT PRIMARY KEY,
  entity INTEGER NOT NULL REFERENCES entities,
  place TEXT NOT NULL,
  status TEXT NOT NULL,
  definition TEXT NOT NULL,
  columns TEXT NOT NULL,
  rows INTEGER NOT NULL,
  position TEXT NOT NULL,
  mark TEXT,
  created_at INTEGER NOT NULL,
  published_at INTEGER,
  retired_at INTEGER
) STRICT;
CREATE INDEX generations_by_entity ON generations (entity);
CREATE UNIQUE INDEX one_of_each_status ON generations (entity, place, status) WHERE status <> 'discarded';

-- The owner is a generation, or an intent whose records wait for their commit.
CREATE TABLE ledger (
  owner TEXT NOT NULL,
  key TEXT NOT NULL,
  size INTEGER NOT NULL,
  version TEXT NOT NULL,
  modified REAL NOT NULL,
  slice TEXT NOT NULL,
  rows INTEGER NOT NULL,
  missed_at INTEGER,
  absence TEXT,
  kept INTEGER NOT NULL,
  pending TEXT,
  written_by TEXT,
  saved INTEGER NOT NULL,
  skipped TEXT,
  PRIMARY KEY (owner, key)
) STRICT, WITHOUT ROWID;
CREATE INDEX ledger_pending ON ledger (owner, pending, key) WHERE pending IS NOT NULL;
CREATE INDEX ledger_skipped ON ledger (owner, key) WHERE skipped IS NOT NULL;

CREATE TABLE evidence (
  generation TEXT NOT NULL REFERENCES generations ON DELETE CASCADE,
  subject TEXT NOT NULL,
  evidence TEXT NOT NULL,
  PRIMARY KEY (generation, subject)
) STRICT;

CREATE TABLE intents (
  id TEXT PRIMARY KEY,
  entity INTEGER NOT NULL REFERENCES entities,
  place TEXT NOT NULL,
  change TEXT NOT NULL
) STRICT;

CREATE TABLE flags (
  entity INTEGER PRIMARY KEY REFERENCES entities,
  id TEXT NOT NULL,
  consent TEXT
) STRICT;

-- backfillOnNextRun labels that have been honoured. The empty one stands for true.
CREATE TABLE used_labels (
  entity INTEGER NOT NULL REFERENCES entities,
  label TEXT NOT NULL,
  PRIMARY KEY (entity, label)
) STRICT, WITHOUT ROWID;

CREATE TABLE backfills (
  id TEXT PRIMARY KEY,
  entity INTEGER NOT NULL REFERENCES entities,
  kind TEXT NOT NULL,
  status TEXT NOT NULL,
  fingerprint TEXT NOT NULL,
  consent TEXT NOT NULL,
  updated_at INTEGER NOT NULL
) STRICT;
CREATE UNIQUE INDEX one_unfinished_backfill ON backfills (entity) WHERE status IN ('running', 'stopped');

CREATE TABLE units (
  backfill TEXT NOT NULL REFERENCES backfills,
  id TEXT NOT NULL,
  result TEXT NOT NULL,
  PRIMARY KEY (backfill, id)
) STRICT;

CREATE TABLE runs (
  position INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  entity INTEGER NOT NULL REFERENCES entities,
  status TEXT NOT NULL,
  run TEXT NOT NULL
) STRICT;
CREATE INDEX runs_by_entity ON runs (entity, position);
CREATE INDEX runs_running ON runs (entity) WHERE status = 'running';

CREATE TABLE events (
  id INTEGER PRIMARY KEY,
  entity INTEGER NOT NULL REFERENCES entities,
  at INTEGER NOT NULL,
  occurrence TEXT NOT NULL
) STRICT;
CREATE INDEX events_by_entity ON events (entity, id);

CREATE TABLE leases (
  entity INTEGER PRIMARY KEY REFERENCES entities,
  token TEXT NOT NULL,
  holder TEXT NOT NULL,
  heartbeat_at INTEGER NOT NULL
) STRICT;

-- The lifecycle rules last read from each source.
CREATE TABLE expiry_rules (
  source TEXT PRIMARY KEY,
  rules TEXT NOT NULL
) STRICT;
`;
