import { advice, offering } from "../../domain/advice.js";
import { sqlType } from "../../domain/column-type.js";
import { describeDateOrder } from "../../domain/conventions.js";
import { changedFields } from "../../domain/definition.js";
import { FreshetError } from "../../domain/errors.js";
import type { Generation } from "../../domain/generation.js";
import { FULL_BACKFILL } from "../../domain/next-step.js";
import { quoted } from "../../domain/phrases.js";
import { type Evidence, isRefusedFile } from "../../domain/reasons.js";
import { type Conflict, columnNamed } from "../../domain/schema.js";
import { type Column, type ColumnType, isMoment } from "../../domain/type-model.js";
import { excerpt } from "../../workbench/read/bad-file.js";
import { firstMisfit, firstValue } from "../../workbench/rows/misfit.js";
import type { Attempt } from "../pipeline/attempt.js";
import type { TableRun } from "../pipeline/rows.js";

interface HasColumns {
  readonly columns: readonly Column[];
}

/** Fails a sync whose data the table's columns can't hold, and recommends the backfill that would reset them. */
export async function refuseConflicts<Part extends HasColumns>(
  run: TableRun,
  live: Generation,
  conflicts: readonly Conflict<Part>[],
  rowsOf: (part: Part) => string,
): Promise<void> {
  if (conflicts.length === 0) return;
  const { error, evidence } = await explainConflicts(run, conflicts, rowsOf);
  // If an edit caused the conflict, no evidence is stored, so that reverting the edit ends the recommendation.
  const edited = changedFields(live.definition, run.attempt.spec.definition).some((field) => field !== "version");
  if (!edited) recordRefusal(run, live, evidence);
  throw error;
}

/** Records why a sync is refused, in place of the files that earlier ones refused. With no `evidence`, it refuses none. */
export function recordRefusal({ job }: TableRun, live: Generation, evidence: readonly Evidence[]): void {
  if (!job.lease) return;
  const { generations } = job.state;
  const stored = generations.evidence(live.id);
  const others = stored.filter((one) => !isRefusedFile(one, live.definition));
  if (evidence.length > 0 || others.length < stored.length) generations.setEvidence(live.id, [...others, ...evidence]);
}

/** The error and the evidence for columns whose types conflict, each with a sample value and its file. */
export async function explainConflicts<Part extends HasColumns>(
  { job, attempt }: Pick<TableRun, "job"> & { readonly attempt: Pick<Attempt, "spec"> },
  conflicts: readonly Conflict<Part>[],
  rowsOf: (part: Part) => string,
): Promise<{ readonly error: FreshetError; readonly evidence: Evidence[] }> {
  const bench = await job.bench();
  const problems: string[] = [];
  const withoutValues: string[] = [];
  const evidence: Evidence[] = [];
  for (const { name, before, after, part } of conflicts) {
    const column = columnNamed(part.columns, name) ?? { name, type: after };
    const rows = { from: rowsOf(part), hasFiles: job.route.source.holds === "files" };
    const sample = (await firstMisfit(bench, rows, column, before)) ?? (await firstValue(bench, rows, column));
    const file = sample?.file ?? attempt.spec.definition.sourceLocation;
    const types = { before: typeName(before), after: typeName(after) };
    evidence.push({ code: "schema", column: name, ...types, file });
    const value = sample ? `, which has ${excerpt(sample.value)}` : "";
    const problem = `Column ${quoted(name)} is ${types.before} in the share, but ${types.after} in ${quoted(file)}`;
    problems.push(`${problem}${value}.`);
    withoutValues.push(`${problem}.`);
  }
  const byValue = conflicts.some(({ before }) => before.spelling !== undefined)
    ? " To compare a column by value, however it is written, set its type in `columns`."
    : "";
  const skip = offering("leave it out with `globs`", job.step({ action: "edit", setting: "globs" }));
  const mend = job.route.source.holds === "files" ? advice`correct the file, or ${skip}` : "correct it in the source";
  const settings = new Set(conflicts.flatMap(settingFor));
  const nextStep = advice`Nothing was changed. If the value is a mistake, ${mend}. To take the types from the source as it is now, run ${job.step(FULL_BACKFILL)}.${byValue}${[...settings].join("")}`;
  const alertText = advice`${withoutValues.join(" ")} ${nextStep}`;
  return { error: new FreshetError("schema", problems.join(" "), nextStep, { alertText }), evidence };
}

/** The setting that decides how a value is read, where a conflict comes of there being two ways. */
function settingFor({ before, after }: Conflict<unknown>): string[] {
  if (!after.undecided && !(isMoment(before) && before.conventions)) return [];
  return isMoment(before)
    ? [" To say whether the day or the month comes first, set `fileOptions.dateFormat` before that."]
    : [" To say whether a point or a comma marks decimals, set `fileOptions.decimalSeparator` before that."];
}

function typeName(type: ColumnType): string {
  return type.spelling === undefined
    ? sqlType(type) + describeDateOrder(type)
    : `${sqlType(type)} written like ${type.spelling}`;
}
