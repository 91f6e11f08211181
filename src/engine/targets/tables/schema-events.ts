import { sqlType } from "../../../domain/column-type.js";
import { quoted } from "../../../domain/phrases.js";
import type { Occurrence } from "../../../domain/run.js";
import { changesBetween, columnNamed } from "../../../domain/schema.js";
import type { Column } from "../../../domain/type-model.js";

/** The entry for the history, if a table's columns change. */
export function schemaEvents(before: readonly Column[], after: readonly Column[]): Occurrence[] {
  const changes = [
    ...changesBetween(before, after).map((change) => ({
      column: change.name,
      before: change.before ? sqlType(change.before) : null,
      after: sqlType(change.after),
    })),
    ...before
      .filter(({ name }) => !columnNamed(after, name))
      .map(({ name, type }) => ({ column: name, before: sqlType(type), after: null })),
  ];
  if (before.length === 0 || changes.length === 0) return [];
  const sentences = changes.map((change) => {
    if (change.before === null) return `Added ${quoted(change.column)} (${change.after}).`;
    if (change.after === null) return `Dropped ${quoted(change.column)}.`;
    return `Changed ${quoted(change.column)} from ${change.before} to ${change.after}.`;
  });
  return [{ event: "schema.changed", message: sentences.join(" "), details: { changes } }];
}
