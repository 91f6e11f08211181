import type { TimeHistogram } from "../../domain/bound.js";
import { sqlType } from "../../domain/column-type.js";
import type { Span } from "../../domain/contents.js";
import type { Column, ColumnType } from "../../domain/type-model.js";
import type { Workbench } from "../session/workbench.js";
import { bounded, compared } from "../sql/conditions.js";
import { floorDivided, identifier } from "../sql/sql.js";

export const QUARTER_SECONDS = 900;

/** The histogram of a date or timestamp column. `from` is a table, or a query in brackets. */
export async function histogramOf(
  bench: Workbench,
  from: string,
  { name, type }: Column,
  span?: Span,
): Promise<TimeHistogram> {
  return asHistogram(
    await bench.query<Quarter>(
      `SELECT ${quarterOf("moment", type)} AS start, count(*) AS n
       FROM (SELECT CAST(${identifier(name)} AS ${sqlType(type)}) AS moment FROM ${from} WHERE ${bounded(span ?? {}, compared)})
       WHERE start IS NOT NULL GROUP BY 1 ORDER BY 1`,
    ),
  );
}

/** SQL for the start of a date's or a timestamp's quarter of an hour, in seconds since 1970. NULL for an infinite value. */
export function quarterOf(moment: string, type: ColumnType): string {
  const [ticks, perQuarter]: [string, number] =
    type.kind === "date"
      ? [`CAST(epoch(${moment}) AS BIGINT)`, QUARTER_SECONDS]
      : type.kind === "timestamp" && type.unit === "ns"
        ? [`epoch_ns(${moment})`, QUARTER_SECONDS * 1e9]
        : [`epoch_us(${moment})`, QUARTER_SECONDS * 1e6];
  return `${floorDivided(ticks, perQuarter)} * ${QUARTER_SECONDS}`;
}

/** A quarter of an hour's start in seconds since 1970, and its count of rows, as a database's client gives them. */
export interface Quarter {
  readonly start: bigint | string;
  readonly n: bigint | string;
}

export function asHistogram(quarters: readonly Quarter[]): TimeHistogram {
  return new Map(quarters.map(({ start, n }) => [Number(start) * 1000, Number(n)]));
}
