import { writeFile } from "node:fs/promises";
import { FILE, FILE_MODIFIED, LOADED_AT, ROW, ROW_ID } from "../../domain/added-columns.js";
import { LOG_POSITION } from "../../domain/change-events.js";
import { type Entry, storedNamesIn, type Terms } from "../../domain/contents.js";
import type { Criterion } from "../../domain/criteria.js";
import { hasName, isWhereWithin, type Where } from "../../domain/entitlement.js";
import { writingTo } from "../../domain/errors.js";
import { isAtLeast } from "../../domain/file-profile.js";
import { behindStandIn, isStandIn } from "../../domain/masks.js";
import { columnNamed, isAdded } from "../../domain/schema.js";
import { type Column, foldName, isMoment, isShaped, UNKNOWN } from "../../domain/type-model.js";
import { sqlType, typeOfSql } from "../../domain/type-sql.js";
import type { Workbench } from "../session/workbench.js";
import { inSpans } from "../sql/conditions.js";
import { identifier, literal, microseconds, parquet, pathList } from "../sql/sql.js";
import { isAdmitted } from "./admission.js";
import { hashSql } from "./masking.js";
import { type Rows, rowsIn } from "./rows.js";

/** The id of a row's entry. With `POSITION`, it identifies the row. */
export const ENTRY = "_freshet_entry";
/** A row's place in its chunk, from 1. It is negated in a blank row, which has only its key and rank left. */
export const POSITION = "_freshet_position";
export const SEQUENCE = "_freshet_sequence";
export const SETTLED = "_freshet_settled";
/** Whether the entry's terms let the row be shown. */
export const ADMITTED = "_freshet_admitted";
/** Whether the values of the row's key have been lost. */
export const KEYLESS = "_freshet_keyless";
/** Whether the row only says that the source has deleted its key. */
export const DELETED = "_freshet_deleted";
/** Whether the row is a snapshot's. */
export const OF_SNAPSHOT = "_freshet_of_snapshot";
/** The `_freshet_id` that a row had in the share that it was taken over from. */
export const STORED_ID = "_freshet_stored_id";

const typed = (sql: string, ...names: string[]): Column[] => names.map((name) => ({ name, type: typeOfSql(sql) }));

/**
 * For a row whose cursor was lost: as text, the highest cursor that it is known to have beaten. The row ranks just above
 * that. A segment has this column only if it has such rows.
 */
export const CURSOR_FLOOR: Column = { name: "_freshet_cursor_floor", type: typeOfSql("VARCHAR") };

export const ROW_IDENTITY: readonly Column[] = typed("BIGINT", ENTRY, POSITION);

/** The columns that `archivedRows` adds. */
export const PROVENANCE: readonly Column[] = [
  ...ROW_IDENTITY,
  ...typed("BIGINT", SEQUENCE),
  ...typed("BOOLEAN", SETTLED, ADMITTED, KEYLESS, DELETED, OF_SNAPSHOT),
  ...typed("UUID", STORED_ID),
  CURSOR_FLOOR,
];

/** An entry, and where its chunk lies. In a segment, `_freshet_file` holds each row's `slot`. */
export interface LocatedEntry {
  readonly entry: Entry;
  readonly path: string;
  readonly slot: string;
  readonly rows: number;
  /** The segment's columns. Entries of one segment have the same object here. */
  readonly stored: readonly Column[];
}

export interface RowShape {
  readonly columns: readonly Column[];
  readonly keys: readonly string[];
  /** The secret that keeps a consumer from working out a row's file or place from its `_freshet_id`. */
  readonly idKey: string;
  /** The instant that the terms' windows count back from. */
  readonly windowsAt: number;
  /** The share's secret. It is needed if one of `columns` is hashed. */
  readonly maskKey?: Uint8Array;
}

/** Entries that one scan reads, since they have the same terms and their segments the same columns. */
interface Scan {
  readonly number: number;
  readonly terms: Terms;
  readonly stored: readonly Column[];
  readonly paths: Set<string>;
}

/** Every row of some entries, losers and excluded rows too, under `columns` and then those of `PROVENANCE`. */
export async function archivedRows(bench: Workbench, located: readonly LocatedEntry[], shape: RowShape): Promise<Rows> {
  const columns = [...shape.columns, ...PROVENANCE];
  const scans = new Map<string, Scan>();
  const kindOf = numbering();
  const lines = located.flatMap(({ entry, path, slot, rows, stored }) => {
    if (rows === 0) return [];
    const kind = `${kindOf(entry.terms)} ${kindOf(stored)}`;
    const scan = scans.get(kind) ?? { number: scans.size, terms: entry.terms, stored, paths: new Set<string>() };
    scans.set(kind, scan);
    scan.paths.add(path);
    const { id, file, origin, sequence } = entry;
    const [modified, loaded] = [entry.modified, entry.loadedAt].map((at) => (at === null ? null : microseconds(at)));
    return `${JSON.stringify({ scan: scan.number, path, slot, id, file, origin, sequence, modified, loaded })}\n`;
  });
  if (lines.length === 0) return rowsIn(bench, [], columns);
  const entries = await entryTable(bench, lines);
  return { columns, from: `(${[...scans.values()].map((scan) => scanSql(scan, entries, shape)).join(" UNION ALL ")})` };
}

/** Gives a function that returns the same number for values with the same JSON. */
function numbering(): (value: object) => number {
  const [byObject, byText] = [new Map<object, number>(), new Map<string, number>()];
  return (value) => {
    if (!byObject.has(value)) {
      const text = JSON.stringify(value);
      if (!byText.has(text)) byText.set(text, byText.size);
      byObject.set(value, Number(byText.get(text)));
    }
    return Number(byObject.get(value));
  };
}

async function entryTable(bench: Workbench, lines: readonly string[]): Promise<string> {
  const [list, path] = [bench.scratchPath("jsonl"), bench.scratchPath("parquet")];
  await writingTo(bench.folder, writeFile(list, lines.join("")));
  const numbers = ["scan", "id", "sequence", "modified", "loaded", "rows"].map((name) => `${name}: 'BIGINT'`);
  const texts = ["path", "slot", "file", "origin"].map((name) => `${name}: 'VARCHAR'`);
  const columns = `{${[...numbers, ...texts].join(", ")}}`;
  await bench.write(`FROM read_ndjson(${pathList([list])}, columns = ${columns}, hive_partitioning = false)`, path);
  return parquet([path]);
}

function derivedId(idKey: string): string {
  return `CAST(md5(concat_ws(' ', ${literal(idKey)}, entry.origin, segment.${ROW}, entry.file)) AS UUID)`;
}

/** A query for the id, the file, its rank and the position of the first `rows` rows of each entry. It reads no segment. */
export async function rowPlaces(
  bench: Workbench,
  sized: readonly Pick<LocatedEntry, "entry" | "rows">[],
  idKey: string,
): Promise<string> {
  const lines = sized.map(({ entry: { file, origin, modified }, rows }) => {
    return `${JSON.stringify({ file, origin, rows, modified: modified === null ? null : microseconds(modified) })}\n`;
  });
  return `(SELECT ${derivedId(idKey)} AS ${ROW_ID}, entry.file AS ${FILE}, make_timestamptz(entry.modified) AS ${FILE_MODIFIED}, segment.${ROW}
    FROM ${await entryTable(bench, lines)} AS entry, generate_series(1, entry.rows) AS segment(${ROW}))`;
}

function scanSql(scan: Scan, entries: string, { columns, keys, idKey, maskKey, windowsAt }: RowShape): string {
  const { terms } = scan;
  const { columns: stored, from: segments } = segmentRows(scan, columns);
  const storedId = columnNamed(stored, ROW_ID) ? `segment.${ROW_ID}` : "CAST(NULL AS UUID)";
  const floor = columnNamed(stored, CURSOR_FLOOR.name) ? `segment.${CURSOR_FLOOR.name}` : "CAST(NULL AS VARCHAR)";
  const added: Readonly<Record<string, string>> = {
    [FILE]: "entry.file",
    [FILE_MODIFIED]: "make_timestamptz(entry.modified)",
    [ROW]: `abs(segment.${ROW})`,
    [LOADED_AT]: "make_timestamptz(entry.loaded)",
    [ROW_ID]: terms.withoutId ? "CAST(NULL AS UUID)" : `coalesce(${storedId}, ${derivedId(idKey)})`,
  };
  const visible = new Set(terms.columns.map(foldName));
  const visibleAs = (name: string): Column | undefined =>
    visible.has(foldName(name)) ? columnNamed(stored, name) : undefined;
  const standInSql = (standIn: Column): string => {
    const { name = "", mask } = behindStandIn(standIn) ?? {};
    if (mask !== "hash") return valueSql(undefined, standIn);
    if (!maskKey) throw new Error("A hashed column needs its share's key");
    const raw = columnNamed(columns, name) ?? visibleAs(name);
    const hashed = raw ? hashSql(valueSql(visibleAs(name), raw), raw, maskKey) : valueSql(undefined, standIn);
    const kept = terms.hasHashes && columnNamed(stored, standIn.name);
    return kept ? `coalesce(${hashed}, segment.${identifier(kept.name)})` : hashed;
  };
  const values = columns.map((column) => {
    if (isStandIn(column)) return `${standInSql(column)} AS ${identifier(column.name)}`;
    const name = foldName(column.name);
    const value = isAdded(column) || name === ROW_ID ? added[name] : valueSql(visibleAs(name), column);
    return `${name === LOG_POSITION ? raisedSql(value, terms) : value} AS ${identifier(column.name)}`;
  });
  const cut = terms.except?.filter(({ from }) => isMoment(columnNamed(stored, from.column.name)?.type ?? UNKNOWN));
  const isKept = cut ? `WHERE NOT ${inSpans(cut)}` : "";
  const isHidden = terms.hidden || terms.keysOnly;
  const admitted = isHidden ? "false" : `(${POSITION} > 0 AND ${isAdmitted(checkable(terms), columns, windowsAt)})`;
  const isKeyless = keys.some((key) => hasName(terms.lost?.columns ?? [], key));
  return `SELECT * EXCLUDE (${STORED_ID}, ${CURSOR_FLOOR.name}), ${terms.settled === true} AS ${SETTLED}, ${admitted} AS ${ADMITTED},
      ${isKeyless} AS ${KEYLESS}, ${terms.deleted === true} AS ${DELETED}, ${terms.snapshot === true} AS ${OF_SNAPSHOT},
      ${STORED_ID}, ${CURSOR_FLOOR.name}
    FROM (SELECT ${values.join(", ")}, entry.id AS ${ENTRY}, segment.${ROW} AS ${POSITION}, entry.sequence AS ${SEQUENCE},
        ${storedId} AS ${STORED_ID}, ${floor} AS ${CURSOR_FLOOR.name}
      FROM (FROM ${segments} ${isKept}) AS segment JOIN (FROM ${entries} WHERE scan = ${scan.number}) AS entry
      ON segment.${FILE} = entry.slot AND segment._freshet_path = entry.path)`;
}

/** A scan's segments, with the columns that its terms' `storedAs` names put together from those that the segments have. */
function segmentRows({ terms, stored, paths }: Scan, wanted: readonly Column[]): Rows {
  const files = `read_parquet(${pathList([...paths])}, union_by_name = true, hive_partitioning = false, filename = '_freshet_path')`;
  if (!terms.storedAs) return { columns: stored, from: files };
  const mentioned = Object.keys(terms.storedAs);
  const renamed = mentioned.flatMap((name) => {
    const parts = storedNamesIn(terms, name).flatMap((one) => columnNamed(stored, one) ?? []);
    const [first, second] = parts;
    if (!first) return [];
    const column = {
      name: columnNamed(wanted, name)?.name ?? name,
      type: (second && columnNamed(wanted, name)?.type) ?? first.type,
    };
    return { column, value: `coalesce(${parts.map((part) => valueSql(part, column)).join(", ")})` };
  });
  const others = stored.filter(({ name }) => !hasName(mentioned, name));
  const values = [
    ...[...others.map(({ name }) => name), FILE, ROW, "_freshet_path"].map((name) => `segment.${identifier(name)}`),
    ...renamed.map(({ column, value }) => `${value} AS ${identifier(column.name)}`),
  ];
  const columns = [...others, ...renamed.map(({ column }) => column)];
  return { columns, from: `(SELECT ${values.join(", ")} FROM ${files} AS segment)` };
}

function raisedSql(position: string | undefined, { raised = {} }: Terms): string | undefined {
  const cases = Object.entries(raised).map(([from, to]) => `WHEN ${literal(from)} THEN ${literal(to)}`);
  return cases.length > 0 ? `CASE ${position} ${cases.join(" ")} ELSE ${position} END` : position;
}

/**
 * SQL for a stored column under the table's type. The stored type is the wider one only because of other chunks in the
 * segment, whose values a plain CAST might meet. If one of the two is nested, this chunk has only NULL there.
 */
function valueSql(stored: Column | undefined, { type }: Column): string {
  const isPlain = stored !== undefined && isAtLeast(type, stored.type);
  const hasValues = stored !== undefined && (isPlain || !(isShaped(type) || isShaped(stored.type)));
  return `${isPlain ? "CAST" : "TRY_CAST"}(${hasValues ? `segment.${identifier(stored.name)}` : "NULL"} AS ${sqlType(type)})`;
}

/** The conditions of some terms, less those that the rows are known to meet although their values are lost. */
export function checkable({ where, lost }: Pick<Terms, "where" | "lost">): Where {
  const isMet = (name: string, criterion: Criterion): boolean =>
    lost !== undefined && hasName(lost.columns, name) && isWhereWithin(lost.where, { [name]: criterion });
  return Object.fromEntries(Object.entries(where).filter(([name, criterion]) => !isMet(name, criterion)));
}
