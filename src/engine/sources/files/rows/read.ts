import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import type { SpillMap } from "../../../../../state/spill-map.js";
import { fallback } from "../../../../domain/column-type.js";
import { isSameFile } from "../../../../domain/ledger.js";
import { counted } from "../../../../domain/phrases.js";
import { isRevision } from "../../../../domain/run-spec.js";
import { type Conflict, columnNamed, isAdded, unify } from "../../../../domain/schema.js";
import { bareFile, type SourceFile } from "../../../../domain/source-file.js";
import { widenSpelled } from "../../../../domain/spelling.js";
import { type Column, UNKNOWN } from "../../../../domain/type-model.js";
import type { Part } from "../../../../workbench/read/request.js";
import { describeWarnings } from "../../../../workbench/read/warnings.js";
import { flush, flushFolders } from "../../../../workbench/session/flush.js";
import { inParallel } from "../../../connections/parallel.js";
import type { Job } from "../../../entity/job.js";
import type { Attempt } from "../../../pipeline/delivery.js";
import type { Worklist } from "../../../pipeline/worklist.js";
import { groupsOf } from "../../../tasks/pool.js";
import type { ReadFile, ReadResult } from "../../../tasks/read.js";

const MOST_SKIPS_SAID = 20;

/** As the state keeps it. */
interface UnitResult extends ReadResult {
  readonly id: string;
}

/** As much of a run as reading takes. */
export interface Reader {
  readonly job: Job;
  readonly attempt: Pick<Attempt, "id" | "spec" | "dryRun" | "warn">;
}

/** The planned files as typed Parquet. */
export interface Staged {
  /** Those with rows. */
  readonly parts: readonly Part[];
  /** The source's columns, after any that the table has already. */
  readonly columns: readonly Column[];
  /** Columns of the table that can't hold what was read. */
  readonly conflicts: readonly Conflict<Part>[];
  readonly files: SpillMap<ReadFile>;
  /** Under `select`: the columns that the files have, and that JSON may have left out of those that the table has. */
  readonly found: readonly Column[];
  /** For spelling-check.ts. */
  readonly spellings: readonly Part[];
}

/**
 * Reads the files that a plan loads. A sync passes the table's columns; a backfill has none, and keeps each finished
 * unit so that another attempt needn't read it again.
 */
export async function stage(
  run: Reader,
  work: Pick<Worklist, "loads" | "bytes">,
  existing: readonly Column[],
  skipBadFiles: boolean = run.job.route.reading.onBadFile === "skip",
): Promise<Staged> {
  const { job, attempt } = run;
  const base = existing.filter((column) => !isAdded(column));
  const resumable = attempt.spec.kind === "backfill" && !isRevision(attempt.spec) && !attempt.dryRun;
  const folder = resumable ? join(job.workFolder, attempt.id) : (await job.bench()).folder;
  await mkdir(folder, { recursive: true });
  const unitSize = job.pool.unitSize(job, "read");
  const read = async (files: readonly SourceFile[], settled: readonly Column[] = []): Promise<UnitResult> => {
    const { definition } = attempt.spec;
    const sliceColumn = job.route.reading.partition?.column;
    const listed = files.map(bareFile);
    const unit = { kind: "read", files: listed, definition, held: base, settled, sliceColumn, skipBadFiles } as const;
    return { id: randomUUID(), ...(await job.pool.run(job, unit, folder)) };
  };

  job.context.progress.start(job.label, { files: work.loads.size, bytes: work.bytes });
  const drafts = resumable ? finishedUnits(run, work, skipBadFiles) : [];
  const finished = filesOf(job, drafts);
  for (const { size } of finished) job.context.progress.advance(size);
  const resumed = drafts.length;
  await inParallel(
    groupsOf(work.loads.pages(), unitSize, ({ size }) => size),
    unitSize.atOnce,
    async (group) => {
      const files = group.filter(({ key }) => !finished.has(key));
      if (files.length === 0) return;
      if (resumable && drafts.length > resumed) job.checkpoint("between");
      const unit = await read(files);
      if (resumable) await saveUnit(run, unit, folder);
      drafts.push(unit);
    },
  );
  // The columns come in the order of the files, whichever unit ended first.
  drafts.sort((a, b) => Buffer.compare(firstKey(a), firstKey(b)));

  const settled = disputes(base, drafts);
  const units = await inParallel(drafts, unitSize.atOnce, async (unit) =>
    differs(unit, settled) ? read(unit.files, settled) : unit,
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

function filesOf(job: Job, units: readonly UnitResult[]): Staged["files"] {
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
function disputes(base: readonly Column[], units: readonly UnitResult[]): Column[] {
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

/** A unit still counts if every one of its files is still to be loaded, and is as it was. */
function finishedUnits({ job, attempt }: Reader, { loads }: Pick<Worklist, "loads">, skips: boolean): UnitResult[] {
  const { backfills } = job.state;
  const isCurrent = (file: ReadFile): boolean => {
    const load = skips || file.skipped === null ? loads.get(file.key) : undefined;
    return load !== undefined && isSameFile(load, file) && load.modified === file.modified;
  };
  return backfills.units<UnitResult>(attempt.id).filter((unit) => {
    const counts = unit.files.every(isCurrent) && unit.parts.every(({ path }) => existsSync(path));
    if (!counts) backfills.deleteUnit(attempt.id, unit.id);
    return counts;
  });
}

async function saveUnit({ job, attempt }: Reader, unit: UnitResult, folder: string): Promise<void> {
  for (const { path } of unit.parts) await flush(path);
  await flushFolders([folder]);
  job.state.backfills.saveUnit(attempt.id, unit);
}
