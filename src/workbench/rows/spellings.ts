import { FILE } from "../../domain/added-columns.js";
import { columnNamed } from "../../domain/schema.js";
import type { Column, ColumnType } from "../../domain/type-model.js";
import { spellingColumn } from "../read/write-part.js";
import type { Workbench } from "../session/workbench.js";
import { identifier, literal } from "../sql/sql.js";
import { isAmong } from "./admission.js";
import { columnNames } from "./conform.js";
import type { Rows } from "./rows.js";

// These checks look for one value that is spelled in two ways. They read the rows that `writeSpellings` wrote.

/** Two ways to write one value of a column, and a file that has the first. */
export interface SpellingClash {
  readonly column: Column;
  readonly spelled: string;
  readonly other: string;
  readonly file: string;
}

type Found = Omit<SpellingClash, "column">;

export function isNumber({ kind }: ColumnType): boolean {
  return kind === "decimal" || kind === "float";
}

/** Finds rows with the same `keys` that spell `column` differently. */
export async function clashAmongKeys(
  bench: Workbench,
  { from }: Rows,
  column: Column,
  keys: readonly Column[],
): Promise<SpellingClash | undefined> {
  const text = identifier(spellingColumn(column.name));
  const [found] = await bench.query<Found>(
    `SELECT max(${text}) AS spelled, min(${text}) AS other, arg_max(${FILE}, ${text}) AS file
     FROM ${from} AS own GROUP BY ${columnNames(keys)} HAVING min(${text}) <> max(${text}) LIMIT 1`,
  );
  return found && { ...found, column };
}

/**
 * Finds a number that equals one of `values` but is spelled otherwise. For other types, finds one of `values` that the
 * rows spell in two ways.
 */
export async function clashWithValues(
  bench: Workbench,
  rows: Rows,
  column: Column,
  values: readonly string[],
): Promise<SpellingClash | undefined> {
  const typed = columnNamed(rows.columns, column.name) ?? column;
  const from = `(FROM ${rows.from} WHERE ${isAmong(typed, values)})`;
  if (!isNumber(column.type)) return clashAmongKeys(bench, { ...rows, from }, column, [typed]);
  const text = identifier(spellingColumn(column.name));
  const [found] = await bench.query<Omit<Found, "other">>(
    `SELECT ${text} AS spelled, ${FILE} AS file FROM ${from} WHERE ${text} NOT IN (${values.map(literal).join(", ")}) LIMIT 1`,
  );
  const number = Number(found?.spelled.replace(",", "."));
  return found && { ...found, column, other: values.find((one) => Number(one) === number) ?? values.join(", ") };
}

/**
 * Finds a key of `held` that arrives again with more decimal places than `column` has ever had, and so in a new
 * spelling.
 */
export async function clashWithHeld(
  bench: Workbench,
  { from }: Rows,
  held: Rows,
  column: Column,
): Promise<SpellingClash | undefined> {
  if (column.type.kind !== "decimal") return undefined;
  const text = identifier(spellingColumn(column.name));
  const equal = held.columns.map(
    ({ name }) => `fresh.${identifier(name)} IS NOT DISTINCT FROM old.${identifier(name)}`,
  );
  const [found] = await bench.query<Found>(
    String.raw`SELECT ${text} AS spelled, CAST(old.${identifier(column.name)} AS VARCHAR) AS other, fresh.${FILE} AS file
     FROM ${from} AS fresh JOIN (SELECT ${columnNames(held.columns)} FROM ${held.from}) AS old ON ${equal.join(" AND ")}
     WHERE length(regexp_extract(${text}, '^-?\d*[.,](\d+)$', 1)) > ${column.type.scale} LIMIT 1`,
  );
  return found && { ...found, column };
}
