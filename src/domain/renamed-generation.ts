import type { Bound } from "./bound.js";
import {
  definitionUnder,
  givenName,
  keyedBy,
  type Naming,
  nameUnder,
  type Renames,
  renamedColumns,
  sourceNames,
} from "./column-renames.js";
import { storedNamesIn, type Terms } from "./contents.js";
import { canonicalValue, type Definition } from "./definition.js";
import { hasName } from "./entitlement.js";
import type { ColumnValue, Generation } from "./generation.js";
import { standInFor } from "./masks.js";
import { columnNamed, unify } from "./schema.js";
import { type Column, foldName, TEXT } from "./type-model.js";

// After an edit of `rename`, a generation and the config call some columns by different names. These functions put the one
// into the other's names, so that no value is lost or let through for that.

type Named = Pick<Generation, "definition" | "columns">;

/** The columns of a generation that `rename` would call otherwise: the name that each would get, by the one that it has. */
export function changedNames({ definition, columns }: Named, rename: Renames): Renames {
  if (canonicalValue("rename", definition.rename) === canonicalValue("rename", rename)) return {};
  const nameOf = (name: string): string => {
    const sources = sourceNames(definition.rename, name);
    const given = sources.flatMap((source) => givenName(rename, source) ?? []);
    if (given.length > 0) return given.includes(name) ? name : (given[0] ?? name);
    return hasName(Object.values(rename), name) ? name : (sources[0] ?? name);
  };
  return Object.fromEntries(columns.map(({ name }) => [name, nameOf(name)]).filter(([name, next]) => name !== next));
}

export function changesNames(generation: Named, rename: Renames): boolean {
  return Object.keys(changedNames(generation, rename)).length > 0;
}

/** A definition in a generation's names. A setting applies to each column that may be the one which it names. */
export function asNamedIn(generation: Named, current: Definition): Definition {
  if (!changesNames(generation, current.rename)) return current;
  const { definition, columns } = generation;
  const candidates = columns.map(({ name }) => ({
    name,
    next: sourceNames(definition.rename, name).map((source) => nameUnder(current.rename, source)),
  }));
  const lacked = (name: string): string[] => [`${name} (after rename)`];
  const naming: Naming = (name) => {
    const held = candidates.filter(({ next }) => hasName(next, name)).map((one) => one.name);
    return held.length > 0 ? held : columnNamed(columns, name) ? lacked(name) : [name];
  };
  // No one column decides a condition on two that are to become one.
  const where = keyedBy((name) => (naming(name).length > 1 ? lacked(name) : naming(name)), current.where);
  return { ...definitionUnder(naming, current), where, rename: definition.rename };
}

/** A generation as if it had been built under `rename`. It is only for reading, and is never stored. */
export function renamedGeneration(generation: Generation, rename: Renames): Generation {
  const changed = changedNames(generation, rename);
  if (Object.keys(changed).length === 0) return generation;
  const naming: Naming = (name) => [nameUnder(changed, name)];
  const { definition, withheld, masked, position } = generation;
  const parts = renamedColumns(changed, generation.columns).map((column) => ({ columns: [column] }));
  const { columns, conflicts } = unify([], parts);
  const moved = (value: ColumnValue | undefined): ColumnValue | undefined =>
    value && { ...value, column: nameUnder(changed, value.column) };
  return {
    ...generation,
    definition: { ...definitionUnder(naming, definition), rename },
    columns: columns.map(({ name, type }) => ({
      name,
      type: conflicts.some((one) => one.name === name) ? TEXT : type,
    })),
    withheld: withheld.flatMap(naming),
    masked: keyedBy(naming, masked),
    position: {
      ...position,
      cursor: moved(position.cursor),
      outdatedUpTo: moved(position.outdatedUpTo),
      keptUpTo: moved(position.keptUpTo),
      partial: position.partial?.flatMap(naming),
      missing: position.missing && { ...position.missing, upTo: moved(position.missing.upTo) },
      reconciled: undefined,
    },
    withdrawal: null,
    storedAs: { columns: generation.columns, changed },
  };
}

/** One of a generation's stored terms, in the names that `renamedGeneration` has given it. */
export function renamedTerms({ storedAs: stored }: Pick<Generation, "storedAs">, terms: Terms): Terms {
  if (!stored) return terms;
  const { changed } = stored;
  const naming: Naming = (name) => [nameUnder(changed, name)];
  const storedAs = new Map(Object.entries(terms.storedAs ?? {}));
  const forms = [(name: string): string => name, ...(terms.hasHashes ? [hashedName] : [])];
  for (const name of Object.entries(changed).flat()) {
    const feeding = stored.columns.filter((one) => foldName(nameUnder(changed, one.name)) === foldName(name));
    for (const form of forms) {
      const names = feeding.flatMap((one) => storedNamesIn(terms, form(one.name)));
      storedAs.set(foldName(form(name)), names);
    }
  }
  const bound = (one: Bound): Bound => ({
    ...one,
    column: { ...one.column, name: nameUnder(changed, one.column.name) },
  });
  const { columns, where, asked, keysOnly, except, lost } = terms;
  return {
    ...terms,
    columns: [...new Set(columns.flatMap(naming))],
    where: keyedBy(naming, where),
    storedAs: Object.fromEntries(storedAs),
    ...(asked && { asked: asked.map((one) => keyedBy(naming, one)) }),
    ...(keysOnly && { keysOnly: keysOnly.flatMap(naming) }),
    ...(except && { except: except.map(({ from, below }) => ({ from: bound(from), below: bound(below) })) }),
    ...(lost && { lost: { ...lost, columns: lost.columns.flatMap(naming), where: keyedBy(naming, lost.where) } }),
  };
}

function hashedName(name: Column["name"]): string {
  return standInFor({ name, type: TEXT }, "hash").name;
}
