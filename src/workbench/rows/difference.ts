import { ADDED_PREFIX } from "../../domain/added-columns.js";
import { widen } from "../../domain/column-type.js";
import { columnNamed } from "../../domain/schema.js";
import { type Column, TEXT } from "../../domain/type-model.js";
import type { Workbench } from "../session/workbench.js";
import { without } from "./pairing.js";
import { kept, type Rows, type SavedRows, under } from "./rows.js";

/** The rows that a customer had, and has. Each side has only the columns that the customer got, and the two may differ in those. */
export interface Sides {
  readonly had: Rows;
  readonly has: Rows;
}

type SideColumns = Readonly<Record<keyof Sides, Pick<Rows, "columns">>>;

/** What has changed for a customer. `added` and `changed` have the columns of `has`, and the others those of `had`. */
export interface RowDifference {
  readonly added: Rows;
  readonly changed: Rows;
  /** The changed rows, as they were. */
  readonly replaced: Rows;
  readonly removed: Rows;
  readonly counts: Readonly<Record<"added" | "changed" | "removed", number>>;
}

/**
 * Tells which rows were added, changed and removed. Rows that are equal in the `comparedColumns` cancel, one for one. Of
 * the rest, a row that was had and one that is had now are one changed row if they have the same `keys`. Without keys, or if
 * either side lacks one of them, no row is changed: one is removed, and another added.
 */
export async function differenceBetween(
  bench: Workbench,
  sides: Sides,
  keys: readonly string[],
  selected: readonly string[] = [],
): Promise<RowDifference> {
  const compared = comparedColumns(sides, selected);
  const lacking = (rows: Rows, others: Rows): Promise<SavedRows> =>
    kept(bench, under(without(widened(rows, compared), widened(others, compared), compared, "once"), rows.columns));
  const [gone, come] = [await lacking(sides.had, sides.has), await lacking(sides.has, sides.had)];
  const on = sharedKeys(sides, keys);
  const none = (rows: Rows): Rows => ({ columns: rows.columns, from: `(FROM ${rows.from} WHERE false)` });
  if (on.length === 0 || gone.rows === 0 || come.rows === 0) {
    const counts = { added: come.rows, changed: 0, removed: gone.rows };
    return { added: come, changed: none(come), replaced: none(gone), removed: gone, counts };
  }
  // Which of a key's several rows are left over is arbitrary, so that is decided once and kept.
  const added = await kept(bench, without(come, gone, on, "once"));
  const removed = await kept(bench, without(gone, come, on, "once"));
  const rest = (rows: Rows, taken: Rows): Rows => without(rows, taken, rows.columns, "once");
  const counts = { added: added.rows, changed: come.rows - added.rows, removed: removed.rows };
  return { added, changed: rest(come, added), replaced: rest(gone, removed), removed, counts };
}

/**
 * The columns of either side that Freshet didn't add, or that are `selected`. A side that lacks one has NULL there. Each has a type that holds
 * both sides' values, or else is text.
 */
export function comparedColumns({ had, has }: SideColumns, selected: readonly string[] = []): Column[] {
  const all = [...has.columns, ...had.columns.filter(({ name }) => !columnNamed(has.columns, name))];
  return all
    .filter(({ name }) => !name.startsWith(ADDED_PREFIX) || selected.includes(name))
    .map(({ name, type }) => ({ name, type: widen(type, columnNamed(had.columns, name)?.type ?? type) ?? TEXT }));
}

/** The `keys` among the `comparedColumns`, or none unless both sides have them all. */
export function sharedKeys(sides: SideColumns, keys: readonly string[]): Column[] {
  const isShared = keys.every((name) => columnNamed(sides.had.columns, name) && columnNamed(sides.has.columns, name));
  const found = keys.flatMap((name) => columnNamed(comparedColumns(sides), name) ?? []);
  return isShared && found.length === keys.length ? found : [];
}

/** Rows with every compared column. Those that they have already stay as they are, since `without` casts them. */
function widened(rows: Rows, compared: readonly Column[]): Rows {
  return under(rows, [...rows.columns, ...compared.filter(({ name }) => !columnNamed(rows.columns, name))]);
}
