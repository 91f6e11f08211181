import { distance } from "fastest-levenshtein";
import { FILE } from "../../domain/added-columns.js";
import { type Definition, type DeleteFlag, isKeyed } from "../../domain/definition.js";
import { hasName } from "../../domain/entitlement.js";
import { FreshetError, valueError } from "../../domain/errors.js";
import { quoted } from "../../domain/phrases.js";
import { columnNamed } from "../../domain/schema.js";
import { type Column, foldName, isNested } from "../../domain/type-model.js";
import type { Workbench } from "../session/workbench.js";
import { jsonText } from "../sql/json-text.js";
import { identifier, literal } from "../sql/sql.js";
import { isAmong } from "./admission.js";

const NUMBERS = ["integer", "decimal", "float"];

/** A condition, never NULL, for the rows that any flag deletes. A flag whose column is absent deletes none. */
export function isDeletedByFlag(flags: readonly DeleteFlag[], columns: readonly Column[]): string {
  const tests = flags.flatMap(({ column: name, values }) => {
    const column = columnNamed(columns, name);
    if (!column) return [];
    if (!values) return truthOf(column);
    return isNested(column.type)
      ? values.map((value) => `${textOf(column)} = ${literal(value)}`)
      : isAmong(column, values);
  });
  return `coalesce(${[...tests, "false"].join(" OR ")}, false)`;
}

/**
 * Fails if a delete flag's column is absent and another column has almost its name. Absence alone is no fault, since
 * files may have the column only once something is deleted.
 */
export function refuseMisspeltFlags(definition: Definition, columns: readonly Column[]): void {
  const [first] = misspeltFlags(definition, columns);
  if (!first) return;
  const problem = `deleteFlags names the column ${quoted(first.flag)}, which the source lacks, and the source has ${quoted(first.like)}.`;
  const nextStep = "Nothing was changed, since deleted rows would be delivered. Correct deleteFlags, and backfill.";
  throw new FreshetError("schema", problem, nextStep, { dataFree: true });
}

/** The delete flags whose columns are absent, each with a column that has almost its name. */
export function misspeltFlags(
  { pattern, deleteFlags }: Definition,
  columns: readonly Column[],
): { flag: string; like: string }[] {
  const named = isKeyed(pattern) ? deleteFlags.map(({ column }) => column) : [];
  const others = columns.filter(({ name }) => !hasName(named, name));
  const plain = (name: string): string => foldName(name).replace(/[_\- ]/g, "");
  return named.flatMap((flag) => {
    const like = !columnNamed(columns, flag) && others.find(({ name }) => isTypoOf(plain(name), plain(flag)));
    return like ? { flag, like: like.name } : [];
  });
}

/**
 * Whether two names are one letter apart, or have two letters swapped. Names that are further apart, such as
 * `deleted_at` and `deleted_by`, differ on purpose.
 */
function isTypoOf(name: string, flag: string): boolean {
  if (flag.length < 4) return name === flag;
  const letters = (text: string): string => [...text].sort().join("");
  return distance(name, flag) <= (letters(name) === letters(flag) ? 2 : 1);
}

/** Fails where a flag that means "is true" meets a value that is neither true nor false. Guessing could lose a row. */
export async function checkFlags(
  bench: Workbench,
  flags: readonly DeleteFlag[],
  columns: readonly Column[],
  rows: string,
): Promise<void> {
  for (const flag of flags.filter(({ values }) => values === undefined)) {
    const column = columnNamed(columns, flag.column);
    if (!column || column.type.kind === "boolean" || NUMBERS.includes(column.type.kind)) continue;
    const [odd] = await bench.query<{ value: string; file: string | null }>(
      `SELECT ${textOf(column)} AS value, ${columnNamed(columns, FILE) ? FILE : "NULL"} AS file FROM ${rows}
       WHERE trim(${textOf(column)}) <> '' AND ${truthOf(column)} IS NULL LIMIT 1`,
    );
    if (!odd) continue;
    const place = odd.file === null ? "" : ` in ${quoted(odd.file)}`;
    throw valueError(
      "badFile",
      quoted(odd.value),
      (value) => `The delete flag ${quoted(column.name)} is ${value}${place}, which is neither true nor false.`,
      `List the values that mean deleted: deleteFlags: [{ column: ${quoted(column.name)}, values: [...] }].`,
    );
  }
}

/**
 * SQL for a column as text. A nested value goes as JSON, since DuckDB's own cast takes time that doubles with each
 * level.
 */
function textOf({ name, type }: Column): string {
  return isNested(type) ? jsonText(identifier(name), type) : `CAST(${identifier(name)} AS VARCHAR)`;
}

function truthOf(column: Column): string {
  const { kind } = column.type;
  if (kind === "boolean") return identifier(column.name);
  return NUMBERS.includes(kind) ? `${identifier(column.name)} <> 0` : `TRY_CAST(trim(${textOf(column)}) AS BOOLEAN)`;
}
