import type { Definition } from "../../domain/definition.js";
import { hasName } from "../../domain/entitlement.js";
import { foldName } from "../../domain/type-model.js";

/**
 * A definition whose `select`, `exclude`, `mask` and `where` name the source's columns. After an edit of `rename`, one
 * name may stand for other data than it does in `other`, and only the source's names can be compared.
 */
export function comparableWith(definition: Definition, other: Definition): Definition {
  const { select, exclude, mask, where } = definition;
  const namedInOther = [...(other.select ?? []), ...other.exclude, ...Object.keys({ ...other.mask, ...other.where })];
  const sourcesOf = (name: string): string[] => {
    const [own, others] = [renamedTo(definition, name), renamedTo(other, name)];
    // A source may have a column under its new name already, unless that one is renamed in turn.
    const isAlsoOwn =
      others.length === 0 && hasName(namedInOther, name) && !hasName(Object.keys(definition.rename), name);
    if (own.length === others.length && own.every((one) => hasName(others, one))) return [name];
    return own.length === 0 || isAlsoOwn ? [...own, name] : own;
  };
  const rekeyed = <Value>(values: Readonly<Record<string, Value>>): Record<string, Value> =>
    Object.fromEntries(Object.entries(values).flatMap(([name, value]) => sourcesOf(name).map((one) => [one, value])));
  return {
    ...definition,
    select: select?.flatMap(sourcesOf) ?? null,
    exclude: exclude.flatMap(sourcesOf),
    mask: rekeyed(mask),
    where: rekeyed(where),
  };
}

function renamedTo({ rename }: Definition, name: string): string[] {
  return Object.entries(rename).flatMap(([source, own]) => (foldName(own) === foldName(name) ? [source] : []));
}
