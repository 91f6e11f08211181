import { FILE } from "../../domain/added-columns.js";
import type { Span } from "../../domain/contents.js";
import type { Comparison, SliceContents } from "../../domain/slice-state.js";
import { rangesOf, type Slice } from "../../domain/slices.js";
import { isZoned, type Slicing } from "../../domain/slicing.js";
import { type Column, TEXT } from "../../domain/type-model.js";
import type { Match } from "../../ports/table-share.js";
import type { Workbench } from "../session/workbench.js";
import { inSpans } from "../sql/conditions.js";
import { floorDivided, identifier, literal, parquet } from "../sql/sql.js";
import { NEW_KEY } from "./file-match.js";
import { hashOf } from "./measures.js";
import type { Rows } from "./rows.js";
import { ownColumns } from "./winners.js";

export const SLICE = "_freshet_slice";

/** Adds the column `SLICE` to rows. It is NULL for a row that is in no slice. */
export type Labeller = (rows: Rows) => Rows;

const FORMATS = { hour: "%Y-%m-%dT%H", day: "%Y-%m-%d", month: "%Y-%m" } as const;

function labelled({ columns }: Rows, query: string): Rows {
  return { columns: [...columns, { name: SLICE, type: TEXT }], from: `(${query})` };
}

export const UNLABELLED: Labeller = (rows) =>
  labelled(rows, `SELECT *, CAST(NULL AS VARCHAR) AS ${SLICE} FROM ${rows.from}`);

export function byColumn(slicing: Slicing, column: Column): Labeller {
  const name = identifier(column.name);
  // A cast would round the last nanoseconds of a slice into the next.
  const isFine = column.type.kind === "timestamp" && column.type.unit === "ns";
  const micros = floorDivided(`epoch_ns(${name})`, 1000);
  const instant = isFine ? `make_timestamptz(${micros})` : name;
  const wall = isZoned(column)
    ? `timezone(${literal(slicing.clock.zone)}, ${instant})`
    : isFine
      ? `make_timestamp(${micros})`
      : name;
  const label = `CASE WHEN isfinite(${wall}) THEN strftime(${wall}, '${FORMATS[slicing.grain]}') END`;
  return (rows) => labelled(rows, `SELECT *, ${label} AS ${SLICE} FROM ${rows.from}`);
}

/** Labels rows with the first slice whose SQL condition they meet, and leaves out those that meet none. */
export function byConditions(conditions: ReadonlyMap<Slice, string>): Labeller {
  const cases = [...conditions].map(([slice, condition]) => `WHEN ${condition} THEN ${literal(slice)}`);
  return (rows) =>
    labelled(
      rows,
      `FROM (SELECT *, CASE ${cases.join(" ")} END AS ${SLICE} FROM ${rows.from}) WHERE ${SLICE} IS NOT NULL`,
    );
}

/** How many of some labelled rows each slice has. */
export async function countsBySlice(bench: Workbench, { from }: Rows): Promise<Map<Slice, number>> {
  const counts = await bench.query<{ slice: Slice; n: bigint }>(
    `SELECT ${SLICE} AS slice, count(*) AS n FROM ${from} GROUP BY 1`,
  );
  return new Map(counts.map(({ slice, n }) => [slice, Number(n)]));
}

/** Labels rows by their file. `slices` is a `fileMatch` that has each file's slice in place of its new key. */
export function byFile(slices: Match): Labeller {
  const names = `(SELECT ${FILE}, any_value(${NEW_KEY}) AS ${SLICE} FROM ${parquet([slices.path])} GROUP BY 1)`;
  return (rows) => labelled(rows, `SELECT own.*, ${SLICE} FROM ${rows.from} AS own LEFT JOIN ${names} USING (${FILE})`);
}

/** A condition, never NULL, for the rows that a column puts in some slices. */
export function inSlices(slicing: Slicing, column: Column, slices: Iterable<Slice>): string {
  return inSpans(spansOf(slicing, column, slices));
}

export function spansOf(slicing: Slicing, column: Column, slices: Iterable<Slice>): Span[] {
  return rangesOf(slices).map((range) => slicing.span(range, column));
}

/**
 * A count of rows and the sum of their hashes. The sum doesn't depend on order, and can be added to and subtracted
 * from.
 */
export interface Sum {
  readonly rows: number;
  readonly hash: bigint;
}

/** Counts and hashes each slice's rows, over the source's own columns. */
export async function sumsBySlice(bench: Workbench, rows: Rows, label: Labeller): Promise<Map<Slice | null, Sum>> {
  const hash = hashOf(ownColumns(rows.columns));
  const sums = await bench.query<{ slice: Slice | null; n: bigint; hash: string }>(
    `SELECT ${SLICE} AS slice, count(*) AS n, CAST(sum(${hash}) AS VARCHAR) AS hash FROM ${label(rows).from} GROUP BY 1`,
  );
  return new Map(sums.map(({ slice, n, hash }) => [slice, { rows: Number(n), hash: BigInt(hash) }]));
}

const NONE: Sum = { rows: 0, hash: 0n };

export function compareSums(before: Sum = NONE, gone: Sum = NONE, come: Sum = NONE): Comparison {
  const contents = (rows: number, hash: bigint): SliceContents => ({
    rows,
    checksum: BigInt.asUintN(64, hash).toString(16).padStart(16, "0"),
  });
  return {
    before: contents(before.rows, before.hash),
    after: contents(before.rows - gone.rows + come.rows, before.hash - gone.hash + come.hash),
    changed: gone.rows !== come.rows || gone.hash !== come.hash,
  };
}
