import type { Column } from "../../src/domain/type-model.js";
import { identifier } from "../../src/workbench/sql/sql.js";
import type { Relation } from "./catalog.js";
import { sqlState } from "./failures.js";
import type { Session } from "./session.js";
import { pgType } from "./share-types.js";

/** A smaller table is scanned in a few milliseconds. */
const FEWEST_ROWS = 100_000;
/** A change to more than this part of the table gains little from an index. */
const LARGEST_PART = 0.01;
const MOST_ROWS_PER_VALUE = 1000;
const NOT_PERMITTED = "42501";

/**
 * Indexes the most selective of a large table's key columns, unless an index starts with one of them. It is called
 * before `count` keys are removed, so that a table that never gets a small change never pays for the index.
 */
export async function indexKeys(
  session: Session,
  table: Relation,
  keys: readonly Column[],
  count: number,
): Promise<void> {
  const names = keys.filter(({ type }) => !/^json|\[\]$/.test(pgType(type))).map(({ name }) => name);
  await indexBest(session, table, { kind: "key", names, count, mostRowsPerValue: MOST_ROWS_PER_VALUE });
}

/** As `indexKeys`, for the date or timestamp column by which a range backfill has read `count` rows. */
export function indexSlices(session: Session, table: Relation, column: string, count: number): Promise<void> {
  return indexBest(session, table, { kind: "slice", names: [column], count, mostRowsPerValue: Infinity });
}

interface WantedIndex {
  readonly kind: "key" | "slice";
  /** The columns, of which any one will do. */
  readonly names: readonly string[];
  readonly count: number;
  readonly mostRowsPerValue: number;
}

async function indexBest(session: Session, table: Relation, wanted: WantedIndex): Promise<void> {
  const { kind, names, count, mostRowsPerValue } = wanted;
  const [best] = await session.query<{ name: string; number: number; isUnbounded: boolean }>(
    `SELECT a.attname AS name, attnum AS number, atttypid IN ('text'::regtype, 'bytea'::regtype) AS "isUnbounded"
     FROM pg_class c JOIN pg_attribute a ON attrelid = c.oid
     JOIN pg_stats s ON (schemaname, tablename, s.attname) = ($2::name, relname, a.attname),
     LATERAL (SELECT CASE WHEN n_distinct < 0 THEN -n_distinct * reltuples ELSE n_distinct END AS different) AS counted
     WHERE c.oid = $1 AND a.attname = ANY ($3) AND reltuples >= $4 AND different >= reltuples / CAST($5 AS float8)
       AND NOT EXISTS (
         SELECT FROM pg_index JOIN pg_attribute first ON (first.attrelid, first.attnum) = (indrelid, indkey[0])
         WHERE indrelid = c.oid AND indisvalid AND indpred IS NULL AND first.attname = ANY ($3))
     ORDER BY different DESC, attnum LIMIT 1`,
    table.oid,
    table.name.schema,
    names,
    Math.max(FEWEST_ROWS, count / LARGEST_PART),
    mostRowsPerValue,
  );
  if (!best) return;
  // A B-tree refuses a value of more than about 2,700 bytes.
  const method = `${best.isUnbounded ? "hash" : "btree"} (${identifier(best.name)})`;
  const create = `CREATE INDEX IF NOT EXISTS _freshet_${kind}_${table.oid}_${best.number} ON ${table.sql} USING ${method}`;
  await session.attempt(
    () => session.run(create),
    (error) => sqlState(error) === NOT_PERMITTED,
  );
}
