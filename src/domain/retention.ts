import { FILE_DETAILS, LOADED_AT } from "./added-columns.js";
import { type Definition, isKeyed } from "./definition.js";
import { hasName, isSelected, type Where } from "./entitlement.js";
import type { Generation } from "./generation.js";
import { columnNamed, isAdded } from "./schema.js";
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
  const { select, pattern, primaryKeys, cursor, deleteFlags, where } = definition;
  if (select === null) return [...columns];
  const keyed = isKeyed(pattern) ? [...primaryKeys, ...deleteFlags.map(({ column }) => column)] : [];
  const names = [...select, ...keyed, cursor, ...Object.keys(where), ...also];
  const named = names.flatMap((name) => (name ? (columnNamed(columns, name) ?? []) : []));
  return [...new Set([...named.filter((column) => !isAdded(column)), ...columns.filter(isAdded)])];
}

/**
 * The names of a table's columns that its consumers don't get. A column that it had `before` stays shown or withheld,
 * as it was.
 */
export function withheldOf(
  definition: Definition,
  columns: readonly Column[],
  before: Pick<Generation, "columns" | "withheld"> = { columns: [], withheld: [] },
): string[] {
  const isWithheld = (column: Column): boolean =>
    columnNamed(before.columns, column.name)
      ? hasName(before.withheld, column.name)
      : !hasName([LOADED_AT], column.name) && !isSelected(definition, column.name);
  return columns.filter(isWithheld).map(({ name }) => name);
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
    (name) => !hasName(FILE_DETAILS, name) || hasName(named, name),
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
