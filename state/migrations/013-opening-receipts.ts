export const openingReceipts: string = `
-- A long \`where\` is stored once, however many receipts were given under it.
CREATE TABLE receipt_entitlements (
  id INTEGER PRIMARY KEY,
  settings TEXT NOT NULL UNIQUE
) STRICT;
ALTER TABLE receipts ADD COLUMN entitlement INTEGER REFERENCES receipt_entitlements;

-- What each share holds already is its opening balance. A generation without columns is a folder of copied files.
CREATE TEMP TABLE openings AS
SELECT id, entity, place, rows, mark, columns = '[]' AS is_files, 'receipted/' || entity || '/' || place AS owner,
       json_object('select', definition -> '$.select', 'exclude', json(coalesce(definition -> '$.exclude', '[]')),
                   'mask', json(coalesce(definition -> '$.mask', '{}')), 'where', json(coalesce(definition -> '$.where', '{}')),
                   'globs', json(coalesce(definition -> '$.globs', '[]'))) AS settings
FROM generations WHERE status = 'live';

INSERT INTO ledger (owner, key, size, version, modified, slice, rows, kept, saved)
SELECT openings.owner, key, size, version, modified, slice, 0, 0, 0
FROM openings JOIN ledger ON ledger.owner = openings.id WHERE is_files AND pending IS NOT 'remove';

INSERT INTO receipt_entitlements (settings) SELECT DISTINCT settings FROM openings;

INSERT INTO receipts (entity, place, at, entitlement, receipt)
SELECT entity, place, unixepoch() * 1000, (SELECT id FROM receipt_entitlements AS known WHERE known.settings = counted.settings),
       json_patch(
         json_object('kind', 'opening', 'commit', mark, 'rows', json_object('added', rows, 'changed', 0, 'removed', 0),
                     'rowsAfter', rows, 'slices', json_array(), 'checksum', NULL),
         iif(is_files, json_object('files', json_object('added', files, 'changed', 0, 'removed', 0), 'filesAfter', files), '{}'))
FROM (SELECT *, (SELECT count(*) FROM ledger WHERE ledger.owner = openings.owner) AS files FROM openings) AS counted
ORDER BY entity;

DROP TABLE openings;
`;
