import { FILE_DETAILS, LOADED_AT } from "./added-columns.js";
import { type Definition, isKeyed } from "./definition.js";
import { type ColumnSelection, hasName, isSelected, type Where, widestSelection } from "./entitlement.js";
import type { Generation } from "./generation.js";
import { columnNamed, ID_COLUMN, isAdded } from "./schema.js";
import { ambiguousFilters } from "./spelling.js";
import type { Column } from "./type-model.js";

/**
 * The columns that a table holds: the selected ones in their order, and then any others that rank, delete, filter or
 * slice its rows. `also` names more such columns. Freshet's added columns always stay, and come last.
 */
export function retained(
  definition: Definition,
  columns: readonly Column[],
  ...also: (string | undefined)[]
): Column[] {
  const { select: names, exclude } = retainedSelection(definition, ...also);
  if (names === null) return columns.filter((column) => isAdded(column) || !hasName(exclude, column.name));
  const named = names.flatMap((name) => columnNamed(columns, name) ?? []);
  return [...new Set([...named.filter((column) => !isAdded(column)), ...columns.filter(isAdded)])];
}

/**
 * The names of a table's columns that its consumers don't get. A column that it had `before` stays shown or withheld,
 * as it was.
 */
export function withheldOf(
  definition: Definition,
  columns: readonly Column[],
  before: Layout = { columns: [], withheld: [] },
): string[] {
  const isWithheld = (column: Column): boolean =>
    columnNamed(before.columns, column.name)
      ? hasName(before.withheld, column.name)
      : !hasName([LOADED_AT], column.name) && !isSelected(definition, column.name);
  return columns.filter(isWithheld).map(({ name }) => name);
}

/** The `retained` columns, whether the source has them or not. */
export function retainedSelection(definition: Definition, ...also: (string | undefined)[]): ColumnSelection {
  return widestSelection([definition, { select: workingNames(definition, ...also), exclude: [] }]);
}

/** The names of the columns that rank, delete or filter a table's rows, and then `also`. */
export function workingNames(definition: Definition, ...also: (string | undefined)[]): string[] {
  const { pattern, primaryKeys, cursor, deleteFlags, where } = definition;
  const keyed = isKeyed(pattern) ? [...primaryKeys, ...deleteFlags.map(({ column }) => column)] : [];
  return [...keyed, cursor, ...Object.keys(where), ...also].flatMap((name) => name || []);
}

/** A table's columns, and which of them are withheld. */
export type Layout = Pick<Generation, "columns" | "withheld">;

/** The columns that the share has: those that aren't withheld, and then `_freshet_id` if any is. */
export function sharedColumns(layout: Layout): Column[] {
  return wholeColumns(layout).filter(({ name }) => !hasName(layout.withheld, name));
}

/** The columns that the share has, with the withheld ones in their places. */
export function wholeColumns({ columns, withheld }: Layout): Column[] {
  return withheld.length > 0 ? [...columns, ID_COLUMN] : [...columns];
}

/** A generation's layout once its table has `columns`. */
export function layoutAfter(before: Layout, definition: Definition, columns: readonly Column[]): Layout {
  return { columns, withheld: withheldOf(definition, columns, before) };
}

/**
 * The definition under which a sync reads. While a withdrawal can be reverted, it still reads the withdrawn columns, so
 * that they come back whole.
 */
export function withWithdrawnColumns(
  definition: Definition,
  { withdrawal }: Pick<Generation, "withdrawal">,
): Definition {
  return withdrawal ? { ...definition, ...widestSelection([definition, withdrawal]) } : definition;
}

/** The columns that a generation shows to consumers, and that one built under `definition` wouldn't show. */
export function unselectedColumns({ columns, withheld }: Generation, definition: Definition): string[] {
  return withheldOf(definition, columns).filter((name) => !hasName(withheld, name));
}

/**
 * The `unselectedColumns` that must be removed before syncs deliver more. `FILE_DETAILS` that the generation's own
 * `select` didn't name aren't among them, and stay until it is rebuilt.
 */
export function excludedColumns(generation: Generation, definition: Definition): string[] {
  const named = generation.definition.select ?? [];
  return unselectedColumns(generation, definition).filter(
    (name) => !hasName(FILE_DETAILS, name) || hasName([...named, ...definition.exclude], name),
  );
}

/** The `FILE_DETAILS` that a generation shows, and that an edit of `select` has since left out. */
export function deselectedDetails(generation: Generation, definition: Definition): string[] {
  return unselectedColumns(generation, definition).filter(
    (name) => hasName(FILE_DETAILS, name) && isSelected(generation.definition, name),
  );
}

/** The columns of `where` that a generation doesn't hold, so that their conditions can't be applied to its rows. */
export function undecidable(
  { definition, columns }: Pick<Generation, "definition" | "columns">,
  where: Where,
): string[] {
  const held = retained(definition, columns);
  return Object.keys(where).filter((name) => !columnNamed(held, name));
}

/** As much of `where` as can be applied to a generation's rows. */
export function decidable(held: Pick<Generation, "definition" | "columns">, where: Where): Where {
  const unread = [...undecidable(held, where), ...ambiguousFilters(held, where)];
  return Object.fromEntries(Object.entries(where).filter(([name]) => !unread.includes(name)));
}

/** The key columns of a definition that a table lacks. */
export function missingKeys({ pattern, primaryKeys }: Definition, columns: readonly Column[]): string[] {
  return isKeyed(pattern) ? primaryKeys.filter((key) => !columnNamed(columns, key)) : [];
}
