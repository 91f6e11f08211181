import { FILE_DETAILS } from "./added-columns.js";
import { bothCriteria, type Criterion, isCriterionWithin } from "./criteria.js";
import { foldName } from "./type-model.js";

/** A row filter. For each column, what its values must meet. */
export type Where = Readonly<Record<string, Criterion>>;

/** Some columns: those of `select`, or without that all but those of `exclude`. */
export interface ColumnSelection {
  readonly select: readonly string[] | null;
  readonly exclude: readonly string[];
}

export const EVERY_COLUMN: ColumnSelection = { select: null, exclude: [] };

/** The columns and the rows that a share may have. */
export interface Entitlement extends ColumnSelection {
  readonly where: Where;
}

/** Under `snapshots` a row outlasts the file that brought it, so the columns that describe its file must be asked for. */
export function isSelected(
  { select, exclude, snapshots = [] }: ColumnSelection & { readonly snapshots?: readonly string[] },
  name: string,
): boolean {
  if (select) return hasName(select, name);
  return !hasName(exclude, name) && (snapshots.length === 0 || !hasName(FILE_DETAILS, name));
}

export function selectsAll({ select, exclude }: ColumnSelection): boolean {
  return select === null && exclude.length === 0;
}

/** A test for a selection's columns, which suits many names. */
export function selector({ select, exclude }: ColumnSelection): (name: string) => boolean {
  const names = new Set((select ?? exclude).map(foldName));
  return (name) => names.has(foldName(name)) === (select !== null);
}

/** The `ColumnSelection` alone, of something that has one. */
export function columnSelection({ select, exclude }: ColumnSelection): ColumnSelection {
  return { select, exclude };
}

/** The columns that any of some selections has. */
export function widestSelection(selections: readonly ColumnSelection[]): ColumnSelection {
  const open = selections.find(({ select }) => select === null);
  if (open)
    return { select: null, exclude: open.exclude.filter((name) => !selections.some((one) => selector(one)(name))) };
  const select: string[] = [];
  for (const one of selections) select.push(...namesMissing(one.select ?? [], select));
  return { select, exclude: [] };
}

/** The columns that both selections have. Where both name one, `b`'s spelling and order are kept. */
export function narrowestSelection(a: ColumnSelection, b: ColumnSelection): ColumnSelection {
  const select = b.select?.filter((name) => isSelected(a, name)) ?? a.select?.filter(selector(b)) ?? null;
  return { select, exclude: select ? [] : [...b.exclude, ...namesMissing(a.exclude, b.exclude)] };
}

export function filtersRows({ where }: Pick<Entitlement, "where">): boolean {
  return Object.keys(where).length > 0;
}

/** Whether `outer` selects every column that `inner` does. */
export function isSelectWithin(inner: ColumnSelection, outer: ColumnSelection): boolean {
  if (inner.select) return inner.select.every(selector(outer));
  return outer.select === null && namesMissing(outer.exclude, inner.exclude).length === 0;
}

/** Whether `outer` admits every row that `inner` does, whatever the data. */
export function isWhereWithin(inner: Where, outer: Where): boolean {
  const columns = new Map(Object.entries(inner).map(([name, criterion]) => [foldName(name), criterion]));
  return Object.entries(outer).every(([name, criterion]) => {
    const own = columns.get(foldName(name));
    return own !== undefined && isCriterionWithin(own, criterion);
  });
}

export function isWithin(inner: Entitlement, outer: Entitlement): boolean {
  return isSelectWithin(inner, outer) && isWhereWithin(inner.where, outer.where);
}

/** The columns and rows that both allow. Where both name something, `b`'s spelling and order are kept. */
export function narrowest(a: Entitlement, b: Entitlement): Entitlement {
  const shared = Object.entries(b.where).map(
    ([name, criterion]) => [name, bothCriteria(criterionOf(a.where, name) ?? criterion, criterion)] as const,
  );
  const rest = Object.entries(a.where).filter(([name]) => !criterionOf(b.where, name));
  return {
    ...narrowestSelection(a, b),
    where: Object.fromEntries([...shared, ...rest]),
  };
}

export function hasName(names: readonly string[], name: string): boolean {
  return names.some((one) => foldName(one) === foldName(name));
}

/** Those of `names` that `others` lacks. */
export function namesMissing(names: readonly string[], others: readonly string[]): string[] {
  const known = new Set(others.map(foldName));
  return names.filter((name) => !known.has(foldName(name)));
}

export function criterionOf(where: Where, name: string): Criterion | undefined {
  return Object.entries(where).find(([one]) => foldName(one) === foldName(name))?.[1];
}
