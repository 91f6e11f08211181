export const erasures: string = `
-- An erasure has keyed hashes, and never a value. Each also has a file in the state's folder, which a restore leaves alone.
CREATE TABLE erasures (
  id TEXT PRIMARY KEY,
  erasure TEXT NOT NULL,
  outcome TEXT NOT NULL,
  finished_at TEXT
) STRICT;

CREATE TABLE erased_places (
  erasure TEXT NOT NULL REFERENCES erasures,
  entity INTEGER NOT NULL REFERENCES entities,
  place TEXT NOT NULL,
  progress TEXT NOT NULL,
  PRIMARY KEY (erasure, entity, place)
) STRICT;
CREATE INDEX erased_places_by_entity ON erased_places (entity);
`;
