import { edgeOf, isValues, isWindow, type Limits, partsOf, windowAt } from "./criteria.js";
import type { Where } from "./entitlement.js";
import { FreshetError } from "./errors.js";
import { quoted } from "./phrases.js";
import { columnNamed } from "./schema.js";
import { type Column, type ColumnType, isMoment } from "./type-model.js";
import { sqlType } from "./type-sql.js";
import { edgeValue, excludedValues } from "./where-values.js";

/** Limits as values of a column's type, each written as in a `Bound`. Every range includes its ends. */
export interface TypedLimits {
  readonly from?: string;
  readonly to?: string;
  /** The ranges that a value must be outside of. Most have one value. */
  readonly outside?: readonly (readonly [from: string, to: string])[];
}

/** One of a criterion's parts under a type, with a window as it is at the instant `at`. Undefined if it doesn't fit. */
export function typedLimits(part: Limits, type: ColumnType, at: number): TypedLimits | undefined {
  if (isWindow(part)) return isMoment(type) ? typedLimits(windowAt(part, at), type, at) : undefined;
  const edge = edgeOf(part, "from") ?? edgeOf(part, "to");
  if (edge) {
    const value = edgeValue(edge, type);
    return value === undefined ? undefined : { [edge.end]: value };
  }
  const outside = (part.not ?? []).map((value) => excludedValues(value, type, part.timezone));
  return outside.every((range) => range !== undefined) ? { outside } : undefined;
}

/** The error for a limit of `where` that doesn't fit its column. It passes over columns that are absent or have no type yet. */
export function misfitLimit(where: Where, columns: readonly Column[]): FreshetError | undefined {
  for (const [name, criterion] of Object.entries(where)) {
    const column = columnNamed(columns, name);
    if (!column || column.type.kind === "unknown") continue;
    const singles = partsOf(criterion).flatMap((part) =>
      isValues(part) ? [] : (part.not?.map((value) => ({ ...part, not: [value] })) ?? part),
    );
    const misfit = singles.find((part) => !typedLimits(part, column.type, 0));
    if (misfit) return misfitError(column, misfit);
  }
  return undefined;
}

function misfitError({ name, type }: Column, { timezone: _zone, ...limit }: Limits): FreshetError {
  const [setting, value] = Object.entries(limit).flat(2);
  const problem = `where has ${setting}: ${quoted(String(value))} for the column ${quoted(name)}, which is ${sqlType(type)}.`;
  return new FreshetError("schema", problem, `${adviceFor(type, limit)} Nothing was delivered.`, {
    alertText: `where has a ${setting} that doesn't fit the column ${quoted(name)}, which is ${sqlType(type)}.`,
  });
}

function adviceFor(type: ColumnType, { not, last }: Limits): string {
  if (type.kind === "text")
    return "As text, its numbers or dates would be compared wrongly. Give it a type with `columns`, and run a full backfill.";
  if (last !== undefined) return "Name a column of dates or timestamps.";
  if (isMoment(type))
    return `Write a date as 2026-09-01${type.kind === "date" ? "" : ", or a time as 2026-09-01 10:30:00"}.`;
  if (["integer", "decimal", "float"].includes(type.kind)) return "Write a plain number that this type can hold.";
  if (not && type.kind === "boolean") return "Write true or false.";
  if (not && type.kind === "uuid") return "Write a UUID, with its hyphens.";
  return "List the values to share instead.";
}
