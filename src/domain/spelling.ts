import { widen } from "./column-type.js";
import { joinConventions, withConventions } from "./conventions.js";
import { valuesIn } from "./criteria.js";
import { type Definition, isKeyed } from "./definition.js";
import { hasName, isWhereWithin, type Where } from "./entitlement.js";
import type { Generation } from "./generation.js";
import { type Column, type ColumnType, foldName } from "./type-model.js";

// In a column that identifies rows, two spellings are two values: as keys, or in `where`, `7.1` is not `7.10`. So from
// CSV and JSON, such a column gets a type only if its files can write each value of that type in just one way.

/**
 * A delete flag that lists only such values is compared by value. By spelling, `1.0` and `TRUE` would leave deleted
 * rows in the share.
 */
const WHOLE_OR_BOOLEAN = /^(0|-?[1-9]\d*|true|false)$/i;

const EXAMPLE_SEPARATOR = " or ";
const FRACTION = /\.(\d+)/;

/**
 * The columns whose spellings must stay distinct: the keys, and those that are compared with listed values. A column
 * whose type `columns` sets is left out.
 */
export function identifyingColumns({ pattern, primaryKeys, deleteFlags, where, columns }: Definition): string[] {
  const flags = deleteFlags.flatMap(({ column, values }) =>
    values?.some((value) => !WHOLE_OR_BOOLEAN.test(value)) ? [column] : [],
  );
  const listed = Object.entries(where).flatMap(([name, criterion]) => (valuesIn(criterion) ? [name] : []));
  const names = [...(isKeyed(pattern) ? [...primaryKeys, ...flags] : []), ...listed];
  return [...new Set(names.map(foldName))].filter((name) => !hasName(Object.keys(columns), name));
}

/** Whether a value of this type still shows how its file spelled it. Integers are assumed to be written plainly. */
export function keepsSpelling(type: ColumnType): boolean {
  const inner = (part: ColumnType): boolean => part.kind === "boolean" || keepsSpelling(part);
  if (type.kind === "list") return inner(type.element);
  if (type.kind === "struct") return type.fields.every((field) => inner(field.type));
  return type.kind === "unknown" || type.kind === "text" || isWhole(type) || type.spelling !== undefined;
}

export function isWhole(type: ColumnType): boolean {
  return type.kind === "integer" || (type.kind === "decimal" && type.scale === 0);
}

/**
 * The identifying columns that a table holds without their spelling: it was loaded before they identified, or from
 * Parquet, or by an earlier release. They keep their types, and are checked for two spellings of one value.
 */
export function unspelledColumns(definition: Definition, held: readonly Column[]): Column[] {
  const names = identifyingColumns(definition);
  return held.filter(({ name, type }) => hasName(names, name) && !keepsSpelling(type));
}

/**
 * Like `widen`, but keeps the types' `spelling` and `conventions`. Undefined if the two could write one value in two
 * ways, or two dates in one way.
 */
export function widenSpelled(a: ColumnType, b: ColumnType): ColumnType | undefined {
  const [wider, conventions] = [widen(a, b), joinConventions([a, b])];
  const type = wider && conventions && withConventions(wider, conventions);
  const examples = [a, b].flatMap(({ spelling }) => spelling?.split(EXAMPLE_SEPARATOR) ?? []);
  if (!type || examples.length === 0) return type;
  const spelling = spellingOf(examples);
  return spelling === undefined ? undefined : { ...type, spelling };
}

/**
 * A type's `spelling`, from examples that may differ only in their fractions of a second. Many writers leave out a
 * fraction's last zeros, so lengths may vary, as long as no fraction could be written at a shorter one of them too. For
 * each length it keeps the example with the most last zeros. Undefined if one value could be written in two ways.
 */
export function spellingOf(examples: readonly string[]): string | undefined {
  if (new Set(examples.map((example) => example.replace(FRACTION, ""))).size > 1) return undefined;
  const kept = examples
    .map((example) => ({ example, digits: FRACTION.exec(example)?.[1] ?? "" }))
    .map(({ example, digits }) => ({ example, length: digits.length, needed: digits.replace(/0+$/, "").length }))
    .sort((a, b) => a.length - b.length || a.needed - b.needed)
    .filter(({ length }, at, all) => length !== all[at - 1]?.length);
  if (kept.some(({ needed }, at) => needed <= (kept[at - 1]?.length ?? -1))) return undefined;
  return kept.map(({ example }) => example).join(EXAMPLE_SEPARATOR);
}

/**
 * The columns of `where` for which a table can't tell which of its rows match. In a decimal column with two places,
 * `7.1` may have been `7.10` in its file.
 */
export function ambiguousFilters(held: Pick<Generation, "definition" | "columns">, where: Where): string[] {
  return Object.entries(where).flatMap(([name, criterion]) => {
    const values = valuesIn(criterion) ?? [];
    const type = held.columns.find((column) => hasName([name], column.name))?.type;
    if (type?.kind !== "decimal" || !type.inferred || type.scale === 0) return [];
    const hasEveryPlace = (value: string): boolean => /\.(\d*[1-9])$/.exec(value)?.[1]?.length === type.scale;
    return values.every(hasEveryPlace) || isWhereWithin(held.definition.where, { [name]: values }) ? [] : [name];
  });
}
