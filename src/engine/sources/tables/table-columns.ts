// What an entity's definition makes of a source table's columns, and which bounds on them the source can apply.

import { ADDED_PREFIX } from "../../../domain/added-columns.js";
import type { Bound } from "../../../domain/bound.js";
import { inSourceNames, underSourceNames } from "../../../domain/column-renames.js";
import { widen } from "../../../domain/column-type.js";
import type { Definition } from "../../../domain/definition.js";
import { FreshetError } from "../../../domain/errors.js";
import { quoted } from "../../../domain/phrases.js";
import { columnNamed, overridesOf } from "../../../domain/schema.js";
import { type Column, foldName } from "../../../domain/type-model.js";
import type { Description } from "../../../ports/table-source.js";
import type { Bounds } from "../../../workbench/sql/conditions.js";
import { renamedTable } from "./table-naming.js";
import { askedColumns } from "./text-columns.js";

/**
 * A table's columns under a definition's names, less any `_freshet_` ones, which a source that is itself a share has from
 * another delivery. `held` are the delivered columns whose types are to stay.
 */
export function tableColumnsUnder(
  definition: Definition,
  table: string,
  description: Description,
  held: readonly Column[],
): Column[] {
  const asked = askedColumns(description, inSourceNames(definition), underSourceNames(definition.rename, held));
  const columns = asked.filter(({ name }) => !foldName(name).startsWith(ADDED_PREFIX));
  const twin = columns.find((column) => columnNamed(columns, column.name) !== column);
  if (columns.length > 0 && !twin) return renamedTable(table, definition.rename, columns);
  const fault = twin ? `two columns named ${quoted(twin.name)}, but for case or spaces` : "no columns";
  throw new FreshetError("schema", `${table} has ${fault}.`, "Deliver a view that gives each a name of its own.", {
    dataFree: true,
  });
}

export function isOverridden(definition: Definition, { name }: Column): boolean {
  return columnNamed(overridesOf(definition), name) !== undefined;
}

/** The bounds that the source can apply. It can't apply one to a column whose order an override changes. */
export function pushedBounds(definition: Definition, all: readonly Column[], { from, below }: Bounds): Bounds {
  const pushed = (bound: Bound | undefined): Bound | undefined => {
    const own = bound && !isOverridden(definition, bound.column) ? columnNamed(all, bound.column.name) : undefined;
    const type = bound && own && widen(own.type, bound.column.type);
    return type && { column: { name: own.name, type }, value: bound.value };
  };
  return { from: pushed(from), below: pushed(below) };
}
