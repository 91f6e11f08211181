import { FILE } from "../../domain/added-columns.js";
import type { Column, ColumnType } from "../../domain/type-model.js";
import { exactCast } from "../read/exact-cast.js";
import type { Workbench } from "../session/workbench.js";
import { identifier } from "../sql/sql.js";

export interface ValueSample {
  readonly value: string;
  readonly file: string | null;
}

/** Finds a value of `column` that `type` can't hold exactly. */
export function firstMisfit(
  bench: Workbench,
  rows: SampledRows,
  column: Column,
  type: ColumnType,
): Promise<ValueSample | undefined> {
  return first(bench, rows, column, `NOT (${exactCast(identifier(column.name), column.type, type).lossless})`);
}

export function firstValue(bench: Workbench, rows: SampledRows, column: Column): Promise<ValueSample | undefined> {
  return first(bench, rows, column, `${identifier(column.name)} IS NOT NULL`);
}

interface SampledRows {
  readonly from: string;
  /** Whether the rows have the column `_freshet_file`. */
  readonly hasFiles: boolean;
}

async function first(
  bench: Workbench,
  rows: SampledRows,
  { name }: Column,
  condition: string,
): Promise<ValueSample | undefined> {
  const [sample] = await bench.query<ValueSample>(
    `SELECT CAST(${identifier(name)} AS VARCHAR) AS value, ${rows.hasFiles ? FILE : "NULL"} AS file
     FROM ${rows.from} WHERE ${condition} LIMIT 1`,
  );
  return sample;
}
