import { type Column, sqlType } from "../../domain/column-type.js";
import { changedFields } from "../../domain/definition.js";
import { FreshetError } from "../../domain/errors.js";
import type { Generation } from "../../domain/generation.js";
import { quoted } from "../../domain/phrases.js";
import { type Conflict, columnNamed, FILE_COLUMN } from "../../domain/schema.js";
import { firstMisfit, firstValue } from "../../workbench/misfit.js";
import { excerpt } from "../../workbench/read/bad-file.js";
import type { TableRun } from "./table-run.js";

/** Fails a sync whose data the table's columns can't hold, and recommends the backfill that would reset them. */
export async function refuseConflicts<Part extends { readonly columns: readonly Column[] }>(
  { job, attempt }: TableRun,
  live: Generation,
  conflicts: readonly Conflict<Part>[],
  rowsOf: (part: Part) => string,
): Promise<void> {
  if (conflicts.length === 0) return;
  const bench = await job.bench();
  // When an edit is the cause, its own reason says so, and reverting it must clear that.
  const edited = changedFields(live.definition, attempt.order.definition).some((field) => field !== "version");
  const problems: string[] = [];
  for (const { name, before, after, part } of conflicts) {
    const column = columnNamed(part.columns, name) ?? { name, type: after };
    const rows = { from: rowsOf(part), hasFiles: columnNamed(live.columns, FILE_COLUMN.name) !== undefined };
    const sample = (await firstMisfit(bench, rows, column, before)) ?? (await firstValue(bench, rows, column));
    const file = sample?.file ?? attempt.order.definition.sourceLocation;
    const types = { before: sqlType(before), after: sqlType(after) };
    if (!edited) job.state.generations.addEvidence(live.id, [{ code: "schema", column: name, ...types, file }]);
    const value = sample ? `, which has ${excerpt(sample.value)}` : "";
    problems.push(
      `Column ${quoted(name)} is ${types.before} in the share, but ${types.after} in ${quoted(file)}${value}.`,
    );
  }
  const nextStep = `Nothing was changed. To take the types from the source as it is now, run ${job.command("backfill", "--full")}.`;
  throw new FreshetError("schema", problems.join(" "), nextStep);
}
