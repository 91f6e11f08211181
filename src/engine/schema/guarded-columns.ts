import { FILE_DETAILS } from "../../domain/added-columns.js";
import { renamesAny } from "../../domain/column-renames.js";
import type { Definition } from "../../domain/definition.js";
import { hasName, namesMissing } from "../../domain/entitlement.js";
import { FreshetError } from "../../domain/errors.js";
import { listed, quoted } from "../../domain/phrases.js";
import { columnNamed, isAdded } from "../../domain/schema.js";
import { type Column, foldName } from "../../domain/type-model.js";
import { suggestion } from "../../ports/settings.js";
import type { Job } from "../entity/job.js";

// A *guarded* column is one that `exclude` or `mask` names. The setting keeps back only a column of just that name, so a typo, or a
// new name in the source, would let its values through.

type GuardedJob = Pick<Job, "id" | "lease" | "route" | "state" | "generation">;

/** The columns that a source table has, or one file with rows. */
export interface SourceColumns {
  readonly file?: string;
  readonly columns: readonly Column[];
}

interface Guarded {
  readonly setting: "exclude" | "mask" | "rename";
  readonly name: string;
}

function guardedBy({ exclude, mask }: Definition): Guarded[] {
  return [
    ...namesMissing(exclude, FILE_DETAILS).map((name): Guarded => ({ setting: "exclude", name })),
    ...Object.keys(mask).map((name): Guarded => ({ setting: "mask", name })),
  ];
}

/** Gives the guarded and the renamed names that are among `columns`, or were seen earlier. A job with a lease records them. */
export function noteKnownColumns({ id, lease, route, state }: GuardedJob, columns: readonly Column[]): string[] {
  const names = [...guardedBy(route.definition).map(({ name }) => name), ...Object.values(route.definition.rename)];
  if (names.length === 0) return [];
  const noted = JSON.parse(state.entities.note(id, "knownColumns") ?? "[]") as string[];
  const seen = namesMissing(names, noted).filter((name) => columnNamed(columns, name));
  if (lease && seen.length > 0) state.entities.setNote(id, "knownColumns", JSON.stringify([...noted, ...seen]));
  return [...noted, ...seen];
}

/** Fails if a guarded or a renamed column isn't known to have existed, or if one of `sources` may have a guarded one under another name. */
export function checkGuardedColumns(job: GuardedJob, sources: readonly SourceColumns[]): void {
  const guarded = guardedBy(job.route.definition);
  const { rename } = job.route.definition;
  if (guarded.length === 0 && !renamesAny(rename)) return;
  const held = job.generation("live")?.columns ?? [];
  const layouts = [
    ...new Map(sources.map((one) => [JSON.stringify(one.columns.map(({ name }) => name)), one])).values(),
  ];
  const all = [...held, ...layouts.flatMap(({ columns }) => columns)].filter((column) => !isAdded(column));
  if (all.length === 0) return;
  const known = noteKnownColumns(job, all);
  const [unrenamed] = Object.entries(rename).find(([, name]) => !hasName(known, name)) ?? [];
  if (unrenamed !== undefined) throw noSuchColumn({ setting: "rename", name: unrenamed }, all);
  const unknown = guarded.find(({ name }) => !hasName(known, name));
  if (unknown) throw noSuchColumn(unknown, all);
  // Under `select`, no column arrives unless the config names it.
  if (job.route.definition.select) return;
  const harmless = [...guarded, ...held].map(({ name }) => name).concat(job.route.reading.optionalColumns ?? []);
  for (const one of guarded) {
    const beside = layouts.flatMap(({ columns }) => (columnNamed(columns, one.name) ? columns : []));
    const others = [...harmless, ...beside.map(({ name }) => name)];
    for (const { file, columns } of layouts.filter(({ columns }) => !columnNamed(columns, one.name))) {
      const come = namesMissing(
        columns.map(({ name }) => name),
        others,
      );
      if (come.length > 0) throw perhapsRenamed(one, come, file);
    }
  }
}

function noSuchColumn({ setting, name }: Guarded, columns: readonly Column[]): FreshetError {
  const names = [...new Map(columns.map((column) => [foldName(column.name), column.name])).values()];
  const problem = `${setting} names the column ${quoted(name)}, which the source has never been seen to have.`;
  // In a file without a header, what is taken for the columns' names is a row.
  return new FreshetError("schema", problem, `${suggestion(name, names)} Nothing was delivered.`, {
    alertText: `${problem} Correct ${setting}.`,
  });
}

function perhapsRenamed({ setting, name }: Guarded, come: readonly string[], file: string | undefined): FreshetError {
  const lacks = `lacks the column ${quoted(name)}, which ${setting} names`;
  const risk = "If that is the same column, the share would get its values.";
  const otherwise = file === undefined ? `take ${quoted(name)} out of ${setting}` : "add it to optionalColumns";
  const nextStep = `Nothing was delivered. If it is, give it the old name with rename. If it isn't, ${otherwise}.`;
  const subject = file === undefined ? "The source" : `The file ${quoted(file)}`;
  return new FreshetError("schema", `${subject} ${lacks}, and has the new ${listed(come)}. ${risk}`, nextStep, {
    alertText: `The source ${lacks}, and has a new one. ${risk} ${nextStep}`,
  });
}
