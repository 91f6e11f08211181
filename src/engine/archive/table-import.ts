import { FILE, FILE_MODIFIED, LOADED_AT, ROW, ROW_ID } from "../../domain/added-columns.js";
import type { Entry, Terms } from "../../domain/contents.js";
import { isHashed } from "../../domain/masks.js";
import { columnNamed, FILE_COLUMNS, ID_COLUMN } from "../../domain/schema.js";
import { CURSOR_FLOOR } from "../../workbench/rows/archived-rows.js";
import { columnNames } from "../../workbench/rows/conform.js";
import { noRows, type Rows, under } from "../../workbench/rows/rows.js";
import { ownColumns } from "../../workbench/rows/winners.js";
import type { ArchiveAccess } from "./archive.js";
import { addSegment } from "./entry-rows.js";

/** A table's rows as the share has them, with any withheld values joined in. */
export interface ImportedTable {
  readonly rows: Rows;
  readonly tombstones?: Rows;
}

const IS_HIDDEN = "_freshet_hidden";

/**
 * Archives a table whose winners have been picked already, as settled entries that give just that table. Rows that
 * agree in their file and their times make one entry.
 */
export async function importTable(
  job: ArchiveAccess,
  table: ImportedTable,
  terms: Partial<Terms> = {},
): Promise<Entry[]> {
  const own = ownColumns(table.rows.columns);
  const hasIds = columnNamed(table.rows.columns, ROW_ID) !== undefined;
  const hashed = table.rows.columns.filter(isHashed);
  const stored = [...own, ...hashed, ...table.rows.columns.filter((column) => column === CURSOR_FLOOR)];
  const marked = (rows: Rows, isHidden: boolean): string =>
    `SELECT *, ${isHidden} AS ${IS_HIDDEN} FROM ${under(rows, [...stored, ...FILE_COLUMNS, ID_COLUMN]).from}`;
  const all = `(${marked(table.rows, false)} UNION ALL ${marked(table.tombstones ?? noRows(table.rows), true)})`;
  const slot = `CAST(json_array(${FILE}, epoch_us(${FILE_MODIFIED}), epoch_us(${LOADED_AT}), ${IS_HIDDEN}, ${hasIds} AND ${ROW_ID} IS NULL) AS VARCHAR)`;
  // A row that was copied by hand has the same `_freshet_row` as its original, which does no harm.
  const position = `coalesce(${ROW}, row_number() OVER ())`;
  const columns = [...stored, ID_COLUMN];
  const from = `(SELECT ${columnNames(columns)}, ${slot} AS ${FILE}, ${position} AS ${ROW} FROM ${all})`;
  const settled: Terms = {
    where: {},
    columns: own.map(({ name }) => name),
    settled: true,
    ...(hashed.length > 0 && { hasHashes: true }),
    ...terms,
  };
  const chunks = [...(await addSegment(job, { columns, from }, "live")).values()];
  const groups = chunks.map(({ id, slot }) => {
    const [file, modified, loadedAt, hidden, withoutId] = JSON.parse(slot) as Slot;
    const flags = { ...(hidden && { hidden }), ...(withoutId && { withoutId }) };
    const times = { modified: millisecondsOf(modified), loadedAt: millisecondsOf(loadedAt) };
    return { chunk: id, file, ...times, terms: hidden || withoutId ? { ...settled, ...flags } : settled };
  });
  // The rows of one version of a file rank alike, whenever they were delivered.
  const sequences = new Map<string, number>();
  return groups
    .sort((a, b) => (a.loadedAt ?? 0) - (b.loadedAt ?? 0))
    .map((fields) => {
      const entry = job.archive.newEntry(fields);
      const version = `${entry.file ?? entry.id} ${entry.modified}`;
      sequences.set(version, sequences.get(version) ?? entry.sequence);
      return { ...entry, sequence: Number(sequences.get(version)) };
    });
}

type Slot = [
  file: string | null,
  modified: number | null,
  loadedAt: number | null,
  hidden: boolean,
  withoutId: boolean,
];

function millisecondsOf(microseconds: number | null): number | null {
  return microseconds === null ? null : microseconds / 1000;
}
