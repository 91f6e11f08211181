import { Readable } from "node:stream";
import type { SpillMap } from "../../../../../state/spill-map.js";
import { namesOf, select } from "../../../../config/config.js";
import { storedUnder } from "../../../../domain/column-renames.js";
import { type Entry, entriesByFile } from "../../../../domain/contents.js";
import { isKeyed } from "../../../../domain/definition.js";
import { filtersRows } from "../../../../domain/entitlement.js";
import { FreshetError } from "../../../../domain/errors.js";
import type { Generation } from "../../../../domain/generation.js";
import { isSameFile } from "../../../../domain/ledger.js";
import { counted } from "../../../../domain/phrases.js";
import { FILE_COLUMNS } from "../../../../domain/schema.js";
import { snapshotNames } from "../../../../domain/snapshots.js";
import type { Column } from "../../../../domain/type-model.js";
import type { Part } from "../../../../workbench/read/request.js";
import { ADMITTED } from "../../../../workbench/rows/archived-rows.js";
import { type Rows, where } from "../../../../workbench/rows/rows.js";
import { entryRows } from "../../../archive/entry-rows.js";
import { inParallel } from "../../../connections/parallel.js";
import type { Job } from "../../../entity/job.js";
import type { Attempt } from "../../../pipeline/attempt.js";
import type { EarlyShadow, FillEarly, RowSourceContext, TableRun } from "../../../pipeline/rows.js";
import type { Worklist } from "../../../pipeline/worklist.js";
import { rowsByFile } from "../../../schema/file-rows.js";
import { checkGuardedColumns } from "../../../schema/guarded-columns.js";
import type { ReadFile } from "../../../tasks/read.js";
import { done, type Stoppable } from "../../../tasks/stop.js";
import { FileReader, type SettledFiles } from "./file-reader.js";
import { guardLostDeletes } from "./lost-deletes.js";
import { type Arrival, refuseReplacedColumns } from "./replaced-columns.js";
import { checkLogOrder } from "./restarted-log.js";

const MOST_SKIPS_SAID = 20;

/** What it takes to read files. */
export interface FileReadRun extends RowSourceContext {
  readonly attempt: Pick<Attempt, "id" | "spec" | "executor" | "warn">;
}

/** Some files' rows, which are in the archive now. */
export interface ParsedFiles extends Pick<SettledFiles, "improvements" | "headerlessWidth"> {
  /** Whether some file has rows, admitted or not. */
  readonly hasRows: boolean;
  /** An entry for each file that has rows. */
  readonly entries: readonly Entry[];
  /** The columns that the files give the table, with the types that they have together. */
  readonly columns: readonly Column[];
  /** Each file's outcome. Without keys, `rows` counts only those that `where` admits. */
  readonly files: SpillMap<FileOutcome>;
  /** All the columns that the files have, selected or not. For JSON, which may omit a column, also the table's. */
  readonly found: readonly Column[];
  /** The identifying columns with their values as the files spell them, for spelling-check.ts. */
  readonly spellings: readonly Part[];
}

export type FileOutcome = Pick<ReadFile, "key" | "rows" | "skipped" | "alertText">;

export type FilesToRead = Pick<Worklist, "loads"> & Partial<Pick<Worklist, "carried">>;

export interface ReadOptions {
  /** The table's columns, if the rows are for a table that exists. */
  readonly existing?: readonly Column[];
  /** The generation whose files keep their ranks. */
  readonly live: Generation | undefined;
  /** Skips bad files whatever `onBadFile` says. */
  readonly skipBadFiles?: true;
  /** Reads the source even where the archive has a file's rows. */
  readonly bypassesArchive?: true;
}

/** Gets files' rows into the archive. It reads only the files that the archive lacks, or has under unsuitable types. */
export async function readFiles(run: FileReadRun, work: FilesToRead, options: ReadOptions): Promise<ParsedFiles> {
  const reader = new FileReader(run, options);
  await inParallel(await reader.unread(work), reader.atOnce, (files) => reader.read(files));
  return parsed(run, work, options, await reader.settle());
}

/**
 * `readFiles` for a full backfill, which may stop between two units. The archive keeps the finished ones. If several
 * units hold all the files between them, each unit's segments go to `fillEarly`.
 */
export async function readFilesUntilStopped(
  run: TableRun,
  work: FilesToRead,
  options: ReadOptions,
  fillEarly: FillEarly | undefined,
): Promise<Stoppable<ParsedFiles & { readonly earlyShadow?: EarlyShadow }>> {
  const reader = new FileReader(run, options);
  const pending = await reader.unread(work);
  const segments = new Readable({ objectMode: true, read(): void {} });
  const filling = reader.hasFiles ? undefined : fillEarly?.(run.attempt, segments);
  try {
    const stop = await run.attempt.executor.run({
      pending,
      atOnce: reader.atOnce,
      run: (files) => reader.read(files),
      checkpoint(added, files): void {
        if (files.length < work.loads.size) for (const segment of added) segments.push(segment);
      },
    });
    if (stop) return stop;
    segments.push(null);
    const earlyShadow = await filling;
    return done({ ...(await parsed(run, work, options, await reader.settle())), earlyShadow });
  } finally {
    segments.destroy();
    await filling;
  }
}

/** The rows of some files that have been read, under their own columns. */
export function parsedRows(
  { job }: Pick<FileReadRun, "job">,
  { entries, columns }: Pick<ParsedFiles, "entries" | "columns">,
): Promise<Rows> {
  return entryRows(job, entries, [...columns, ...FILE_COLUMNS]);
}

async function parsed(
  run: FileReadRun,
  work: FilesToRead,
  options: ReadOptions,
  read: SettledFiles,
): Promise<ParsedFiles> {
  const { job, attempt } = run;
  const { definition } = attempt.spec;
  const { columns, spellings, improvements, headerlessWidth } = read;
  for (const warning of read.warnings) attempt.warn(warning);
  const skipped = read.files.flatMap((file) => file.skipped ?? []);
  for (const fault of skipped.slice(0, MOST_SKIPS_SAID)) attempt.warn(`Skipped: ${fault}`);
  if (skipped.length > MOST_SKIPS_SAID) attempt.warn(`${counted(skipped.length, "file")} were skipped in all.`);

  const snapshotOf = snapshotNames(definition.snapshots);
  const torn = options.skipBadFiles
    ? undefined
    : read.files.find((file) => file.skipped !== null && snapshotOf(file.key) !== undefined);
  if (torn) {
    const nextStep =
      "A snapshot must be whole, so it isn't skipped. Correct the file, or remove the snapshot from the source.";
    throw new FreshetError("badFile", String(torn.skipped), nextStep, { alertText: torn.alertText });
  }

  checkGuardedColumns(
    job,
    read.files.flatMap(({ key, rows, profile }) =>
      profile && (rows > 0 || !options.live) ? { file: key, columns: profile.columns } : [],
    ),
  );
  const rankOf = await ranks(run, work, options.live);
  const common = {
    terms: { where: definition.where, columns: columns.map(({ name }) => name), ...storedUnder(definition.rename) },
    loadedAt: read.loadedAt,
    addedBy: attempt.id,
  };
  const ofSnapshot = { terms: { ...common.terms, snapshot: true } } as const;
  const asRead = read.files.flatMap((file) =>
    file.chunk
      ? job.archive.newEntry({
          ...common,
          ...(snapshotOf(file.key) !== undefined && ofSnapshot),
          chunk: file.chunk.id,
          file: file.key,
          origin: file.digest,
          modified: rankOf(file),
        })
      : [],
  );
  const arrival = { definition, columns, ...newAndStaying(run, work, options, asRead) };
  const order = await checkLogOrder(job, arrival, read.files);
  const withRaised = (entry: Entry): Entry => {
    const raised = order.raised.get(entry.file ?? "");
    return raised ? { ...entry, terms: { ...entry.terms, raised } } : entry;
  };
  const entries = asRead.map(withRaised);
  const { kind, trigger } = attempt.spec;
  const backfill = kind === "backfill" && !options.existing ? { trigger } : undefined;
  const replaced = await refuseReplacedColumns(job, { ...arrival, backfill });
  if (replaced) attempt.warn(replaced);
  if (backfill || options.existing)
    await guardLostDeletes(job, { ...arrival, entries: arrival.entries.map(withRaised), backfill }, order.marks);
  const isFiltered = filtersRows(definition) && !isKeyed(definition.pattern);
  const admitted = isFiltered
    ? await rowsByFile(job, where(await parsedRows(run, { entries, columns }), ADMITTED))
    : undefined;
  const files = job.spillMap<FileOutcome>();
  for (const { key, rows, skipped, alertText } of read.files)
    files.add({ key, rows: admitted ? (admitted.get(key) ?? 0) : rows, skipped, alertText });
  const hasRows = read.files.some(({ rows }) => rows > 0);
  return { hasRows, entries, columns, files, found: read.found, spellings, improvements, headerlessWidth };
}

/** Of the entries that were read, those that are new to their table, and a way to get those that it has besides. */
function newAndStaying(
  { table }: FileReadRun,
  { loads, carried }: FilesToRead,
  { existing, live }: ReadOptions,
  entries: readonly Entry[],
): Pick<Arrival, "live" | "entries" | "delivered"> {
  const isNew = ({ file }: Entry): boolean => {
    const load = loads.get(file ?? "");
    return !load?.before || load.before.skipped !== null || !isSameFile(load.before, load);
  };
  const kept = (): string[] | undefined => (existing ? undefined : [...(carried ?? [])].map(({ from }) => from));
  return {
    live,
    entries: existing ? entries.filter(isNew) : entries,
    delivered: async () => (live ? table.entries(live, kept()) : []),
  };
}

/**
 * Gives each file's `_freshet_file_modified`. A file that was only copied, moved or touched keeps the one that it was
 * delivered with, by this entity or else by another from the same location.
 */
async function ranks(
  { job, table, attempt }: FileReadRun,
  { loads }: FilesToRead,
  live: Generation | undefined,
): Promise<(file: ReadFile) => number> {
  const keys = [...loads].flatMap(({ before }) => before?.key ?? []);
  const delivered = entriesByFile(live && keys.length > 0 ? await table.entries(live, keys) : []);
  const locations = formerLocations(job, attempt.spec.definition.sourceLocation);
  return (file) => {
    const { before } = loads.get(file.key) ?? {};
    if (!before) return job.state.chunks.rankOf(locations, file.key, file.digest) ?? file.modified;
    const isUnchanged = isSameFile(before, file) && before.skipped === null;
    const same = (delivered.get(before.key) ?? []).filter(({ origin }) => isUnchanged || origin === file.digest);
    return same.length > 0 ? Math.max(...same.map(({ modified }) => modified ?? 0)) : file.modified;
  };
}

/** A source location, and those that entities were built from before the config moved them there. */
function formerLocations({ state, context }: Job, location: string): string[] {
  const moved = select(context.config, {})
    .filter(({ entity: { route } }) => !(route instanceof FreshetError) && route.definition.sourceLocation === location)
    .map((one) => state.entities.find(namesOf(one)));
  return [...new Set([location, ...state.generations.sourceLocationsOf(moved)])];
}
