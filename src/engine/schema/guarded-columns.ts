import type { Route } from "../../config/config.js";
import { FILE, FILE_DETAILS } from "../../domain/added-columns.js";
import { nameUnder, renamedColumns, renamesAny, sourceNames } from "../../domain/column-renames.js";
import { hasName, isSelected, namesMissing } from "../../domain/entitlement.js";
import { FreshetError } from "../../domain/errors.js";
import { partitionValues } from "../../domain/partition-folders.js";
import { listed, quoted } from "../../domain/phrases.js";
import { renamedGeneration } from "../../domain/renamed-generation.js";
import { columnNamed, isAdded } from "../../domain/schema.js";
import { type Column, foldName } from "../../domain/type-model.js";
import { suggestion } from "../../ports/settings.js";
import type { Job } from "../entity/job.js";

// A *guarded* column is one that `exclude` or `mask` names. The setting keeps back only a column of just that name, so a typo, or a
// new name in the source, would let its values through.

type GuardedJob = Pick<Job, "id" | "lease" | "route" | "state" | "generation" | "archive">;

/** The columns that a source table has, or one file with rows. */
export interface SourceColumns {
  readonly file?: string;
  readonly columns: readonly Column[];
}

interface Guarded {
  readonly setting: "exclude" | "mask" | "rename";
  readonly name: string;
}

function guardedBy({ definition, reading }: Route): Guarded[] {
  return [
    ...namesMissing(reading.exclude ?? definition.exclude, FILE_DETAILS).map(
      (name): Guarded => ({ setting: "exclude", name }),
    ),
    ...Object.keys(definition.mask).map((name): Guarded => ({ setting: "mask", name })),
  ];
}

/** The guarded and the renamed columns that runs have found in the source. */
export function columnsSeenEarlier({ id, state }: Pick<Job, "id" | "state">): string[] {
  return JSON.parse(state.entities.note(id, "knownColumns") ?? "[]") as string[];
}

/** The guarded and the renamed columns that are neither among `columns`, nor were seen earlier. A job with a lease records the others. */
export function unseenColumns({ id, lease, route, state }: GuardedJob, columns: readonly Column[]): Guarded[] {
  const renamed = Object.values(route.definition.rename).map((name): Guarded => ({ setting: "rename", name }));
  const named = [...renamed, ...guardedBy(route)];
  if (named.length === 0) return [];
  const noted = columnsSeenEarlier({ id, state });
  const unnoted = new Set(
    namesMissing(
      named.map(({ name }) => name),
      noted,
    ),
  );
  const seen = [...unnoted].filter((name) => columnNamed(columns, name));
  if (lease && seen.length > 0) state.entities.setNote(id, "knownColumns", JSON.stringify([...noted, ...seen]));
  return named.filter(({ name }) => unnoted.has(name) && !columnNamed(columns, name));
}

/** Whether `exclude` or `mask` has a name that may be a typo, as far as the state and the archive's records show. */
export function mayBeMisspelt(job: GuardedJob): boolean {
  return unseenAmong(job, []).unseen.some(({ setting }) => setting !== "rename");
}

/** `unseenColumns`, given also the columns of the live table and of its files. `all` are those that were looked at. */
function unseenAmong(
  job: GuardedJob,
  found: readonly Column[],
): { readonly unseen: Guarded[]; readonly all: Column[] } {
  const { rename } = job.route.definition;
  const live = job.generation("live");
  const held = live ? renamedGeneration(live, rename).columns : [];
  const all = [...held, ...found].filter((column) => !isAdded(column));
  const unseen = unseenColumns(job, all);
  if (unseen.length === 0 || !live) return { unseen, all };
  const chunks = job.archive.chunksOf(job.state.contents(live.id).list()).values();
  const ofFiles = [...chunks].flatMap(({ source }) => renamedColumns(rename, source?.profile.columns ?? []));
  const whole = [...all, ...ofFiles];
  return { unseen: unseenColumns(job, whole), all: whole };
}

/** Fails if a guarded or a renamed column isn't known to have existed, or if one of `sources` may have a guarded one under another name. */
export function checkGuardedColumns(job: GuardedJob, sources: readonly SourceColumns[]): void {
  const guarded = guardedBy(job.route);
  const { rename } = job.route.definition;
  if (guarded.length === 0 && !renamesAny(rename)) return;
  const namesIn = ({ columns }: SourceColumns): string => JSON.stringify(columns.map(({ name }) => name));
  const layouts = [...new Map(sources.map((one) => [namesIn(one), one])).values()];
  const {
    unseen: [unseen],
    all,
  } = unseenAmong(
    job,
    layouts.flatMap(({ columns }) => columns),
  );
  if (unseen && all.length > 0) {
    const [written = unseen.name] = unseen.setting === "rename" ? sourceNames(rename, unseen.name) : [];
    throw noSuchColumn({ ...unseen, name: written }, all);
  }
  checkFolderNames(job, guarded, sources);
  const held = job.generation("live")?.columns ?? [];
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

/** Fails if `_freshet_file` would show a guarded column's values, as the names of `name=value` folders. */
function checkFolderNames(job: GuardedJob, guarded: readonly Guarded[], sources: readonly SourceColumns[]): void {
  const { source, definition } = job.route;
  if (guarded.length === 0 || source.holds !== "files" || !isSelected(definition, FILE)) return;
  const live = job.generation("live");
  for (const { file } of [...sources, ...(live ? job.state.contents(live.id).list() : [])]) {
    const names = partitionValues(file ?? "").map(({ name }) => nameUnder(definition.rename, name));
    const shown = guarded.find(({ name }) => hasName(names, name));
    if (!shown) continue;
    const problem = `${shown.setting} names the column ${quoted(shown.name)}, whose values are in the names of the source's folders, and ${FILE} shows those.`;
    throw new FreshetError("schema", problem, `Nothing was delivered. Add ${FILE} to exclude.`, { dataFree: true });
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
