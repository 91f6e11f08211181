// Comparing a table by its keys: one scan lists the keys that it has, at a bit for each, and which of their rows it has written.

import { KEY_RANGE, KEY_RANGE_BITS, KEYS_IN_RANGE, PRESENT_KEYS, WRITTEN_KEYS } from "../../src/domain/hashing.js";
import type { Workbench } from "../../src/workbench/session/workbench.js";
import { identifier, parquet } from "../../src/workbench/sql/sql.js";
import type { Relation } from "./catalog.js";
import { forGrouping, withMemoryFor } from "./grouping.js";
import { isInteger } from "./hashes.js";
import type { Session } from "./session.js";
import type { SourceColumn } from "./source-types.js";
import { unload } from "./unload.js";

export interface KeyedTable extends Relation {
  readonly session: Session;
  /** The columns that put a row in its bucket. */
  readonly key: readonly SourceColumn[];
  /** The table, for messages. */
  readonly place: string;
}

interface BitmapRequest {
  /** What follows FROM, up to the end of a WHERE clause. */
  readonly from: string;
  readonly key: SourceColumn;
  readonly isWritten: string;
  /** There are no more bitmaps than this. */
  readonly most: number;
}

/** The table's key, if it is one integer that every row has, that no two share, and that fits in `most` bitmaps. */
export async function denseUniqueKey(
  { session, oid, sql, key: [key, ...others] }: KeyedTable,
  most: number,
): Promise<SourceColumn | undefined> {
  if (!key || others.length > 0 || !isInteger(key)) return undefined;
  // A parent's index doesn't cover the tables that inherit from it, unless they are partitions.
  const indexes = await session.query(
    `SELECT FROM pg_index JOIN pg_class c ON c.oid = indrelid JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
     WHERE indrelid = $1 AND attname = $2 AND attnotnull AND indisunique AND indisvalid AND indnkeyatts = 1
       AND indpred IS NULL AND (relkind = 'p' OR NOT relhassubclass)`,
    oid,
    key.name,
  );
  if (indexes.length === 0) return undefined;
  const column = identifier(key.name);
  const [span] = await session.query<{ isDense: boolean | null }>(
    `SELECT ${rangeOf(`max(${column})`)} - ${rangeOf(`min(${column})`)} < ${most} AS "isDense" FROM ${sql}`,
  );
  return span?.isDense ? key : undefined;
}

/** Writes the Parquet files that `Comparison.pickWritten` takes. */
export async function readKeyBitmaps(
  { session, place }: KeyedTable,
  bench: Workbench,
  { from, key, isWritten, most }: BitmapRequest,
): Promise<readonly string[]> {
  const column = `CAST(held.${identifier(key.name)} AS int8)`;
  const bit = `1::int8 << CAST(${column} & ${KEYS_IN_RANGE - 1} AS int4)`;
  const keys = forGrouping({ range: rangeOf(column), bit, is_written: isWritten }, from);
  const computed = [
    { ...KEY_RANGE, sql: "range" },
    { ...PRESENT_KEYS, sql: "bit_or(bit)" },
    { ...WRITTEN_KEYS, sql: "coalesce(bit_or(bit) FILTER (WHERE is_written), 0)" },
  ];
  const request = { fields: [], computed, from: `${keys} GROUP BY range`, folder: bench.folder, place };
  return (await withMemoryFor(session, most, () => unload(session, bench, request))).parts;
}

/** A condition for the rows whose keys the bitmaps have as written. The server can find them by its index. */
export async function isAmongWritten(bench: Workbench, key: SourceColumn, bitmaps: readonly string[]): Promise<string> {
  if (bitmaps.length === 0) return "false";
  const [written] = await bench.query<{ list: string | null }>(
    `SELECT string_agg(${KEY_RANGE.name} * ${KEYS_IN_RANGE} + bit, ',') AS list
     FROM (FROM ${parquet(bitmaps)} WHERE ${WRITTEN_KEYS.name} <> 0), range(${KEYS_IN_RANGE}) AS bits(bit)
     WHERE (${WRITTEN_KEYS.name} >> bit) & 1 = 1`,
  );
  return written?.list ? `held.${identifier(key.name)} IN (SELECT unnest('{${written.list}}'::int8[]))` : "false";
}

function rangeOf(key: string): string {
  return `(CAST(${key} AS int8) >> ${KEY_RANGE_BITS})`;
}
