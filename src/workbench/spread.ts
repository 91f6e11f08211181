import type { Spread } from "../domain/bound.js";
import { type Column, sqlType } from "../domain/column-type.js";
import { floorDivided, identifier } from "./sql.js";
import type { Workbench } from "./workbench.js";

export const QUARTER_SECONDS = 900;

/** Of a date or timestamp column of `from`: a table, or a query in brackets. */
export async function spreadOf(bench: Workbench, from: string, { name, type }: Column): Promise<Spread> {
  // Each of these is NULL for an infinite value.
  const [ticks, perQuarter]: [string, number] =
    type.kind === "date"
      ? ["CAST(epoch(moment) AS BIGINT)", QUARTER_SECONDS]
      : type.kind === "timestamp" && type.unit === "ns"
        ? ["epoch_ns(moment)", QUARTER_SECONDS * 1e9]
        : ["epoch_us(moment)", QUARTER_SECONDS * 1e6];
  return asSpread(
    await bench.query<Quarter>(
      `SELECT ${floorDivided(ticks, perQuarter)} * ${QUARTER_SECONDS} AS start, count(*) AS n
       FROM (SELECT CAST(${identifier(name)} AS ${sqlType(type)}) AS moment FROM ${from})
       WHERE ${ticks} IS NOT NULL GROUP BY 1 ORDER BY 1`,
    ),
  );
}

/** A quarter of an hour's start in seconds since 1970, and its count of rows, as a database's client gives them. */
export interface Quarter {
  readonly start: bigint | string;
  readonly n: bigint | string;
}

export function asSpread(quarters: readonly Quarter[]): Spread {
  return new Map(quarters.map(({ start, n }) => [Number(start) * 1000, Number(n)]));
}
