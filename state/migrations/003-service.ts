export const service: string = `
-- Only a token's SHA-256 is kept. "transfers" is a JSON list, or null for all of them.
CREATE TABLE tokens (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  hash TEXT NOT NULL UNIQUE,
  role TEXT NOT NULL,
  transfers TEXT,
  created_at INTEGER NOT NULL,
  created_by TEXT NOT NULL,
  revoked_at INTEGER,
  revoked_by TEXT
) STRICT;
CREATE UNIQUE INDEX one_token_of_each_name ON tokens (name) WHERE revoked_at IS NULL;

CREATE TABLE schedules (
  transfer TEXT PRIMARY KEY,
  -- The cron expression and zone that "served_at" was counted by.
  rule TEXT NOT NULL,
  served_at INTEGER NOT NULL,
  paused INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE errands (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  entity INTEGER NOT NULL REFERENCES entities,
  kind TEXT NOT NULL,
  actor TEXT NOT NULL,
  consent TEXT NOT NULL,
  asked INTEGER NOT NULL,
  UNIQUE (entity, kind, actor, consent)
) STRICT;

CREATE INDEX backfills_unfinished ON backfills (entity) WHERE status IN ('scheduled', 'running');

-- A destination is known by a hash, since its address is a secret.
CREATE TABLE outbox (
  position INTEGER PRIMARY KEY AUTOINCREMENT,
  destination TEXT NOT NULL,
  alert TEXT NOT NULL,
  created_at INTEGER NOT NULL,
  tries INTEGER NOT NULL,
  next_at INTEGER NOT NULL,
  particular INTEGER NOT NULL
) STRICT;

CREATE TABLE logs (
  position INTEGER PRIMARY KEY,
  entity INTEGER NOT NULL REFERENCES entities,
  run TEXT NOT NULL,
  at INTEGER NOT NULL,
  line TEXT NOT NULL
) STRICT;
CREATE INDEX logs_by_run ON logs (run);
CREATE INDEX logs_by_age ON logs (entity, at);

-- Small facts about the whole state, by name.
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT, WITHOUT ROWID;
`;
