import { FILE_DETAILS, LOADED_AT } from "./added-columns.js";
import { type Definition, isKeyed } from "./definition.js";
import { type ColumnSelection, hasName, isSelected, namesMissing, type Where, widestSelection } from "./entitlement.js";
import type { Generation } from "./generation.js";
import { type Masks, maskedBeyond, maskOf, standInFor } from "./masks.js";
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

/** The names of those of a table's columns that `select` or `exclude` leaves out. */
export function leftOutBy(definition: Definition, columns: readonly Column[]): string[] {
  return columns.map(({ name }) => name).filter((name) => !hasName([LOADED_AT], name) && !isSelected(definition, name));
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

/** A table's columns, and which of them are withheld or masked. */
export type Layout = Pick<Generation, "columns" | "withheld" | "masked">;

/** The layout of a table of which consumers don't get the columns `hidden`, and get the others under `masks`. */
export function layoutWith(columns: readonly Column[], hidden: readonly string[], masks: Masks): Layout {
  const masked = columns.flatMap(({ name }) => {
    const mask = maskOf(masks, name);
    return mask && !hasName(hidden, name) ? [[name, mask] as const] : [];
  });
  return { columns, withheld: [...hidden, ...masked.map(([name]) => name)], masked: Object.fromEntries(masked) };
}

/** The layout of a table that is built under a definition. */
export function layoutOf(definition: Definition, columns: readonly Column[]): Layout {
  return layoutWith(columns, leftOutBy(definition, columns), definition.mask);
}

/** A generation's layout once its table has `columns`. A column that it had `before` stays as it was. */
export function layoutAfter(before: Layout, definition: Definition, columns: readonly Column[]): Layout {
  const isNew = (name: string): boolean => !columnNamed(before.columns, name);
  const hidden = [...hiddenColumns(before), ...leftOutBy(definition, columns).filter(isNew)];
  const masks = Object.entries(definition.mask).filter(([name]) => isNew(name));
  const names = columns.map(({ name }) => name).filter((name) => hasName(hidden, name));
  return layoutWith(columns, names, { ...before.masked, ...Object.fromEntries(masks) });
}

/** The withheld columns that consumers don't get in any form. */
export function hiddenColumns({ withheld, masked }: Layout): string[] {
  return namesMissing(withheld, Object.keys(masked));
}

/** The stand-ins for those of a layout's columns that are masked. */
export function standIns({ columns, masked }: Pick<Layout, "columns" | "masked">): Column[] {
  return columns.flatMap((column) => standInOf(masked, column));
}

function standInOf(masked: Masks, column: Column): Column[] {
  const mask = maskOf(masked, column.name);
  return mask ? [standInFor(column, mask)] : [];
}

/** The columns that the share has: those that aren't withheld, the stand-ins, and then `_freshet_id` if any is withheld. */
export function sharedColumns({ columns, withheld, masked }: Layout): Column[] {
  const shown = columns.flatMap((column) => (hasName(withheld, column.name) ? standInOf(masked, column) : column));
  return withheld.length > 0 ? [...shown, ID_COLUMN] : shown;
}

/** The columns that the share has, and the withheld ones. */
export function wholeColumns(layout: Layout): Column[] {
  const { columns, withheld } = layout;
  return withheld.length > 0 ? [...columns, ID_COLUMN, ...standIns(layout)] : [...columns];
}

/** The selected columns of which a generation shows more than the masks of `definition` allow. */
export function unmaskedColumns(layout: Layout, definition: Definition): string[] {
  const hidden = hiddenColumns(layout);
  return maskedBeyond(definition.mask, layout.masked)
    .flatMap((name) => columnNamed(layout.columns, name)?.name ?? [])
    .filter((name) => isSelected(definition, name) && !hasName(hidden, name));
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
export function unselectedColumns(layout: Layout, definition: Definition): string[] {
  return namesMissing(leftOutBy(definition, layout.columns), hiddenColumns(layout));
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
