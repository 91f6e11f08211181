import { advice } from "../../../domain/advice.js";
import { sqlType } from "../../../domain/column-type.js";
import { canonicalValue, changedFields, type Definition, exportOptions } from "../../../domain/definition.js";
import { FreshetError } from "../../../domain/errors.js";
import type { FileOptions } from "../../../domain/file-options.js";
import { FULL_BACKFILL } from "../../../domain/next-step.js";
import { quoted } from "../../../domain/phrases.js";
import type { Evidence } from "../../../domain/reasons.js";
import { type ColumnChange, changesBetween } from "../../../domain/schema.js";
import type { ColumnType } from "../../../domain/type-model.js";
import type { Batch } from "../../../ports/table-share.js";
import type { EntityRecords } from "../../entity/job-parts.js";
import { exportedColumns } from "./exported-columns.js";
import type { Manifest } from "./manifest.js";

/**
 * Why a batch can't be written beside the folders that stay, if it can't. Readers take the schema and the format of all
 * folders from the first, and would fail on a later one, round its values or miss its new columns. It recommends the
 * backfill that writes them all alike.
 */
export function mismatchWith(
  job: EntityRecords,
  definition: Definition,
  live: Manifest,
  batch: Batch,
): FreshetError | undefined {
  const generation = job.generation("live");
  const baseline = generation?.definition ?? definition;
  const evidence = noticedChanges(definition, live, batch).map(({ name, before, after }) => {
    const types = { before: before ? sqlType(before) : "absent", after: sqlType(after) };
    return { code: "schema", column: name, ...types, file: definition.sourceLocation } satisfies Evidence;
  });
  const problems = evidence.map(
    ({ column, before, after }) => `Column ${quoted(column)} is ${before} in the delivered folders, but ${after} now.`,
  );
  if (hasOtherLayout(definition, live)) {
    problems.push("The delivered folders were written in another format.");
  }
  if (problems.length === 0) return undefined;

  // If an edit caused the mismatch, no evidence is stored, so that reverting the edit ends the recommendation.
  const edited = changedFields(baseline, definition).some((field) => field !== "version");
  if (generation && !edited && job.lease) job.state.generations.addEvidence(generation.id, evidence);
  const problem = `${problems.join(" ")} With a new folder beside them, they wouldn't read as one table.`;
  const nextStep = advice`Nothing was changed. To write them all alike, run ${job.step(FULL_BACKFILL)}.`;
  return new FreshetError("schema", problem, nextStep, { dataFree: true });
}

/** Whether a batch's folder would read as one table with those that are there. */
export function fitsBeside(definition: Definition, live: Manifest, batch: Batch): boolean {
  return noticedChanges(definition, live, batch).length === 0 && !hasOtherLayout(definition, live);
}

/** The changes of columns that readers would notice. */
function noticedChanges(definition: Definition, live: Manifest, batch: Batch): ColumnChange[] {
  const isText = (exportOptions(definition).format ?? "parquet") !== "parquet";
  return changesBetween(
    exportedColumns(live),
    exportedColumns({ columns: batch.columns, selected: live.selected }),
  ).filter(({ before, after }) => !(isText && before && isSameAsText(before, after)));
}

function hasOtherLayout(definition: Definition, { drops }: Manifest): boolean {
  const last = drops.at(-1);
  return last !== undefined && layoutOf(last.options) !== layoutOf(exportOptions(definition));
}

/** Whether folders that are written under one definition and under the other differ in more than their compression. */
export function changesLayout(before: Definition, after: Definition): boolean {
  return layoutOf(exportOptions(before)) !== layoutOf(exportOptions(after));
}

/**
 * Whether two number types read alike from CSV or JSON. Readers see only whether a number has a fraction, and take a
 * whole one to have 64 bits.
 */
function isSameAsText(before: ColumnType, after: ColumnType): boolean {
  if (before.kind === "decimal" && after.kind === "decimal") return before.scale > 0;
  return before.kind === "integer" && after.kind === "integer" && sqlType(after) !== "UBIGINT";
}

/** The file options that all folders must agree on. Compression isn't one, since readers detect it for each file. */
export function layoutOf({ format = "parquet", header = true, ...options }: FileOptions): string {
  return canonicalValue("fileOptions", { ...options, format, header, compression: undefined });
}
