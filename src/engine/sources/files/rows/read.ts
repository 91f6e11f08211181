import { randomUUID } from "node:crypto";
import type { SpillMap } from "../../../../../state/spill-map.js";
import { fallback } from "../../../../domain/column-type.js";
import { counted } from "../../../../domain/phrases.js";
import { type Conflict, columnNamed, isAdded, unify } from "../../../../domain/schema.js";
import { bareFile, type SourceFile } from "../../../../domain/source-file.js";
import { widenSpelled } from "../../../../domain/spelling.js";
import { type Column, UNKNOWN } from "../../../../domain/type-model.js";
import type { Part } from "../../../../workbench/read/request.js";
import { describeWarnings } from "../../../../workbench/read/warnings.js";
import { inParallel } from "../../../connections/parallel.js";
import type { Job } from "../../../entity/job.js";
import type { Workspace } from "../../../entity/job-parts.js";
import type { Attempt } from "../../../pipeline/attempt.js";
import type { Worklist } from "../../../pipeline/worklist.js";
import { groupsOf, type UnitSize } from "../../../tasks/pool.js";
import type { ReadFile, ReadUnit, ReadUnitResult } from "../../../tasks/read.js";

const MOST_SKIPS_SAID = 20;

/** One unit's result, as the state keeps it. */
export interface UnitResult extends ReadUnitResult {
  readonly id: string;
}

/** What it takes to read files. */
export interface FileReadRun {
  readonly job: Job;
  readonly attempt: Pick<Attempt, "id" | "spec" | "executor" | "warn">;
}

/** The planned files as typed Parquet. */
export interface ParsedFiles {
  /** The Parquet files that have rows. */
  readonly parts: readonly Part[];
  /** The source's columns, after any that the table has already. */
  readonly columns: readonly Column[];
  /** Columns of the table that can't hold what was read. */
  readonly conflicts: readonly Conflict<Part>[];
  readonly files: SpillMap<ReadFile>;
  /** Only under `select`: all the columns that the files have. For JSON, which may omit a column, also the table's. */
  readonly found: readonly Column[];
  /** The identifying columns with their values as the files spell them, for spelling-check.ts. */
  readonly spellings: readonly Part[];
}

export type FilesToRead = Pick<Worklist, "loads" | "bytes">;

/** Reads files into typed Parquet. `existing` are the table's columns, if it has any yet. */
export async function readFiles(
  run: FileReadRun,
  work: FilesToRead,
  existing: readonly Column[],
  skipBadFiles?: true,
): Promise<ParsedFiles> {
  const { folder } = await run.job.bench();
  const reading = new UnitReader(run, work, { existing, folder, skipBadFiles });
  return reading.combine(await inParallel(reading.groups(), reading.atOnce, (files) => reading.read(files)));
}

interface ReadOptions {
  readonly existing: readonly Column[];
  /** Where the Parquet goes. */
  readonly folder: string;
  /** Skips bad files whatever `onBadFile` says. */
  readonly skipBadFiles?: true;
}

/** Reads one list of files unit by unit, and then makes one schema of the units' results. It starts the progress bar. */
export class UnitReader {
  readonly #run: FileReadRun;
  readonly #work: FilesToRead;
  readonly #options: ReadOptions;
  readonly #base: readonly Column[];
  readonly #size: UnitSize;

  constructor(run: FileReadRun, work: FilesToRead, options: ReadOptions) {
    const { job, attempt } = run;
    this.#run = run;
    this.#work = work;
    this.#options = options;
    this.#base = options.existing.filter((column) => !isAdded(column));
    this.#size = attempt.executor.pool.unitSize(job, "read");
    job.progress.start(job.label, { files: work.loads.size, bytes: work.bytes });
  }

  get atOnce(): number {
    return this.#size.atOnce;
  }

  /** The files of each unit. */
  groups(): AsyncIterable<SourceFile[]> {
    return groupsOf(this.#work.loads.pages(), this.#size, ({ size }) => size);
  }

  /** Reads one unit of files. `settled` are the columns that must come out as a given type. */
  async read(files: readonly SourceFile[], settled: readonly Column[] = []): Promise<UnitResult> {
    const { job, attempt } = this.#run;
    const { partition, onBadFile } = job.route.reading;
    const unit: ReadUnit = {
      kind: "read",
      files: files.map(bareFile),
      definition: attempt.spec.definition,
      held: this.#base,
      settled,
      sliceColumn: partition?.column,
      skipBadFiles: this.#options.skipBadFiles ?? onBadFile === "skip",
    };
    return { id: randomUUID(), ...(await attempt.executor.pool.run(job, unit, this.#options.folder)) };
  }

  /** Reads again the units whose types disagree with the others', and gives the run its warnings. */
  async combine(results: readonly UnitResult[]): Promise<ParsedFiles> {
    const { job, attempt } = this.#run;
    const base = this.#base;
    // The columns come in the order of the files, whichever unit ended first.
    const drafts = results.toSorted((a, b) => Buffer.compare(firstKey(a), firstKey(b)));
    const settled = disputedColumns(base, drafts);
    const units = await inParallel(drafts, this.atOnce, async (unit) =>
      differs(unit, settled) ? this.read(unit.files, settled) : unit,
    );

    for (const warning of describeWarnings(units.flatMap(({ warnings }) => warnings))) attempt.warn(warning);
    const skipped = units.flatMap(({ files }) => files.flatMap((file) => file.skipped ?? []));
    for (const fault of skipped.slice(0, MOST_SKIPS_SAID)) attempt.warn(`Skipped: ${fault}`);
    if (skipped.length > MOST_SKIPS_SAID) attempt.warn(`${counted(skipped.length, "file")} were skipped in all.`);
    const parts = withRows(units);
    const typed = parts.length > 0 || base.length > 0 ? parts : units.flatMap((unit) => unit.parts);
    const seen = units.flatMap(({ found }) =>
      found?.columns.length ? [...found.columns, ...(found.sparse ? base : [])] : [],
    );
    const { columns, conflicts } = unify(base, typed);
    // As within one unit, a file without rows may be the first to spell a column's name.
    const names = unify(
      base,
      units.flatMap((unit) => unit.parts),
    ).columns;
    const spelled = columns.map(({ name, type }) => ({ name: columnNamed(names, name)?.name ?? name, type }));
    return {
      parts,
      columns: spelled,
      conflicts,
      files: filesOf(job, units),
      found: unify([], [{ columns: seen }]).columns,
      spellings: units.flatMap(({ spellings = [] }) => spellings),
    };
  }
}

/** Each file's outcome in some units, by its key. */
export function filesOf(job: Workspace, units: readonly UnitResult[]): ParsedFiles["files"] {
  const files = job.spillMap<ReadFile>();
  for (const unit of units) for (const file of unit.files) files.add(file);
  return files;
}

function withRows(units: readonly UnitResult[]): Part[] {
  return units.flatMap(({ parts }) => parts).filter(({ rows }) => rows > 0);
}

/**
 * The columns that units disagree on, each with the type that it would have had within one unit. A column of the table
 * keeps its type, so a disagreement with that stands, unless the type is JSON and the values are nested.
 */
function disputedColumns(base: readonly Column[], units: readonly UnitResult[]): Column[] {
  const parts = withRows(units);
  return unify(base, parts).conflicts.flatMap(({ name }) => {
    const held = columnNamed(base, name)?.type ?? UNKNOWN;
    const types = parts.flatMap(({ columns }) => columnNamed(columns, name)?.type ?? []);
    const type = types.reduce((all, one) => widenSpelled(all, one) ?? fallback(all, one), held);
    return held.kind === "unknown" || (held.kind === "json" && type.kind === "json") ? [{ name, type }] : [];
  });
}

function differs({ parts }: UnitResult, settled: readonly Column[]): boolean {
  const isOther = ({ name, type }: Column): boolean =>
    type.kind !== "unknown" && (columnNamed(settled, name)?.type ?? type).kind !== type.kind;
  return parts.some(({ columns }) => columns.some(isOther));
}

function firstKey({ files }: UnitResult): Buffer {
  return Buffer.from(files[0]?.key ?? "");
}
