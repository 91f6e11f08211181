export const receipts: string = `
-- The run is no foreign key, since a receipt outlives its run's record.
CREATE TABLE receipts (
  id INTEGER PRIMARY KEY,
  entity INTEGER NOT NULL REFERENCES entities,
  place TEXT NOT NULL,
  at INTEGER NOT NULL,
  run TEXT,
  receipt TEXT NOT NULL
) STRICT;
CREATE INDEX receipts_by_place ON receipts (entity, place, id);
CREATE INDEX receipts_by_run ON receipts (run) WHERE run IS NOT NULL;
`;
