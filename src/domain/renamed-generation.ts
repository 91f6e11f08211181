import type { Bound } from "./bound.js";
import { changedNames } from "./changed-names.js";
import { definitionUnder, keyedBy, type Naming, nameUnder, type Renames, renamedColumns } from "./column-renames.js";
import { storedNamesIn, type Terms } from "./contents.js";
import type { ColumnValue, Generation } from "./generation.js";
import { standInFor } from "./masks.js";
import { unify } from "./schema.js";
import { type Column, foldName, TEXT } from "./type-model.js";

// Puts a generation into the names of an edited `rename`, so that its rows keep their values.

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
