export const backfillRecords: string = `
-- A backfill is "building" while it is the full backfill or rollback whose finished units the entity keeps.
ALTER TABLE backfills ADD COLUMN building INTEGER NOT NULL DEFAULT 0;
ALTER TABLE backfills ADD COLUMN terms TEXT NOT NULL DEFAULT '{}';
ALTER TABLE backfills ADD COLUMN message TEXT;
ALTER TABLE backfills ADD COLUMN impact TEXT;
ALTER TABLE backfills ADD COLUMN created_at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE backfills ADD COLUMN started_at INTEGER;
ALTER TABLE backfills ADD COLUMN deleted_at INTEGER;
DROP INDEX one_unfinished_backfill;
UPDATE backfills SET
  building = status IN ('running', 'stopped'),
  created_at = updated_at,
  started_at = updated_at,
  status = CASE status
    WHEN 'stopped' THEN 'failed' WHEN 'published' THEN 'succeeded' WHEN 'abandoned' THEN 'cancelled' ELSE status
  END;
CREATE UNIQUE INDEX one_building_backfill ON backfills (entity) WHERE building;
CREATE INDEX backfills_by_entity ON backfills (entity, status);

CREATE TABLE slices (
  backfill TEXT NOT NULL REFERENCES backfills,
  slice TEXT NOT NULL,
  status TEXT NOT NULL,
  detail TEXT NOT NULL,
  updated_at INTEGER NOT NULL,
  PRIMARY KEY (backfill, slice)
) STRICT, WITHOUT ROWID;

-- The backfill that is building a generation, or that took it out of use.
ALTER TABLE generations ADD COLUMN backfill TEXT;
DROP INDEX one_of_each_status;
CREATE UNIQUE INDEX one_of_each_status ON generations (entity, place, status)
  WHERE status IN ('shadow', 'live', 'previous', 'snapshot');

-- Like leases, but on running a backfill, or on being next in line for an entity.
CREATE TABLE claims (
  subject TEXT PRIMARY KEY,
  token TEXT NOT NULL,
  holder TEXT NOT NULL,
  heartbeat_at INTEGER NOT NULL
) STRICT;

CREATE TABLE gaps (
  entity INTEGER NOT NULL REFERENCES entities,
  slice TEXT NOT NULL,
  -- Null for one that has only been announced.
  dismissal TEXT,
  PRIMARY KEY (entity, slice)
) STRICT, WITHOUT ROWID;

-- Notices that are yet to be put in the share.
CREATE TABLE notices (
  id TEXT PRIMARY KEY,
  entity INTEGER NOT NULL REFERENCES entities,
  place TEXT NOT NULL,
  notice TEXT NOT NULL
) STRICT;
`;
