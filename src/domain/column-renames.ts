import type { Definition } from "./definition.js";
import type { ColumnSelection } from "./entitlement.js";
import { type Column, foldName } from "./type-model.js";

// `rename` gives a source's columns the names that every other setting uses. The archive has a file's rows under the
// *source names*, so that entities share them whatever they call the columns.

/** Each column's name, by its source name. */
export type Renames = Readonly<Record<string, string>>;

/** Some `Renames` in both directions, by folded name. */
interface Index {
  readonly names: Map<string, string>;
  readonly sources: Map<string, string[]>;
}

const indexes = new WeakMap<Renames, Index>();

function indexOf(renames: Renames): Index {
  const known = indexes.get(renames);
  if (known) return known;
  const index: Index = { names: new Map(), sources: new Map() };
  for (const [source, name] of Object.entries(renames)) {
    index.names.set(foldName(source), name);
    if (!index.sources.get(foldName(name))?.push(source)) index.sources.set(foldName(name), [source]);
  }
  indexes.set(renames, index);
  return index;
}

export function renamesAny(renames: Renames): boolean {
  return Object.keys(renames).length > 0;
}

/** The name that `renames` gives a source name, if it has one for it. */
export function givenName(renames: Renames, source: string): string | undefined {
  return indexOf(renames).names.get(foldName(source));
}

export function nameUnder(renames: Renames, source: string): string {
  return givenName(renames, source) ?? source;
}

export function renamedColumns<Named extends Pick<Column, "name">>(
  renames: Renames,
  columns: readonly Named[],
): Named[] {
  return columns.map((column) => ({ ...column, name: nameUnder(renames, column.name) }));
}

/** The source names that feed a column: those that `renames` gives its name, and then that name, unless it gives it another. */
export function sourceNames(renames: Renames, name: string): string[] {
  const given = indexOf(renames).sources.get(foldName(name)) ?? [];
  return givenName(renames, name) === undefined ? [...given, name] : [...given];
}

/** Each column once under each of its source names. */
export function underSourceNames(renames: Renames, columns: readonly Column[]): Column[] {
  return columns.flatMap(({ name, type }) => sourceNames(renames, name).map((source) => ({ name: source, type })));
}

/** What the terms of a file's chunk must say for its columns to get their names. See `Terms.storedAs`. */
export function storedUnder(renames: Renames): { readonly storedAs?: Record<string, string[]> } {
  const names = Object.entries(renames).flat();
  return names.length > 0
    ? { storedAs: Object.fromEntries(names.map((name) => [foldName(name), sourceNames(renames, name)])) }
    : {};
}

/** The first two of some source columns that would get one name, and that name. */
export function collisionIn(
  renames: Renames,
  columns: readonly Column[],
): readonly [string, string, string] | undefined {
  const taken = new Map<string, string>();
  for (const { name: source } of columns) {
    const name = nameUnder(renames, source);
    const first = taken.get(foldName(name));
    if (first !== undefined && foldName(first) !== foldName(source)) return [first, source, name];
    taken.set(foldName(name), source);
  }
  return undefined;
}

/** Gives the names that are to stand in the place of one. */
export type Naming = (name: string) => readonly string[];

export function keyedBy<Value>(naming: Naming, byName: Readonly<Record<string, Value>>): Record<string, Value> {
  return Object.fromEntries(Object.entries(byName).flatMap(([name, value]) => naming(name).map((one) => [one, value])));
}

export function selectionUnder(naming: Naming, { select, exclude }: ColumnSelection): ColumnSelection {
  return { select: select && [...new Set(select.flatMap(naming))], exclude: [...new Set(exclude.flatMap(naming))] };
}

/** A definition whose settings name their columns otherwise. Its `rename` stays as it is. */
export function definitionUnder(naming: Naming, definition: Definition): Definition {
  const { primaryKeys, cursor, deleteFlags, columns, where, mask } = definition;
  return {
    ...definition,
    ...selectionUnder(naming, definition),
    primaryKeys: primaryKeys.flatMap(naming),
    cursor: cursor && (naming(cursor)[0] ?? cursor),
    deleteFlags: deleteFlags.flatMap((flag) => naming(flag.column).map((column) => ({ ...flag, column }))),
    columns: keyedBy(naming, columns),
    where: keyedBy(naming, where),
    mask: keyedBy(naming, mask),
  };
}

/** A definition that names each column by all of its source names. */
export function inSourceNames(definition: Definition): Definition {
  const { rename } = definition;
  return renamesAny(rename) ? definitionUnder((name) => sourceNames(rename, name), definition) : definition;
}
