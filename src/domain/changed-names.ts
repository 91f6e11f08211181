import {
  definitionUnder,
  givenName,
  keyedBy,
  type Naming,
  nameUnder,
  type Renames,
  sourceNames,
} from "./column-renames.js";
import { canonicalValue, type Definition } from "./definition.js";
import { hasName } from "./entitlement.js";
import type { Column } from "./type-model.js";

// After an edit of `rename`, a generation and the config call some columns by different names.

/** A generation, as far as its names go. */
interface Named {
  readonly definition: Definition;
  readonly columns: readonly Column[];
}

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
  const names = columns.map(({ name }) => name);
  const lacked = (name: string): string[] => [`${name} (after rename)`];
  const naming: Naming = (name) => {
    const held = candidates.filter(({ next }) => hasName(next, name)).map((one) => one.name);
    return held.length > 0 ? held : hasName(names, name) ? lacked(name) : [name];
  };
  // No one column decides a condition on two that are to become one.
  const where = keyedBy((name) => (naming(name).length > 1 ? lacked(name) : naming(name)), current.where);
  return { ...definitionUnder(naming, current), where, rename: definition.rename };
}
