import { rm } from "node:fs/promises";
import { deliversRows } from "../../config/config.js";
import { FILE, ROW } from "../../domain/added-columns.js";
import { renamedColumns } from "../../domain/column-renames.js";
import type { Entry } from "../../domain/contents.js";
import { DEFAULTS, type Definition } from "../../domain/definition.js";
import { EVERY_COLUMN } from "../../domain/entitlement.js";
import { FreshetError } from "../../domain/errors.js";
import type { Generation } from "../../domain/generation.js";
import { groupBy } from "../../domain/grouping.js";
import { relocation } from "../../domain/relocation.js";
import type { Names } from "../../domain/run.js";
import { type Screen, screenForFiles, testedColumns } from "../../domain/screen.js";
import type { SourceFile } from "../../domain/source-file.js";
import type { Column } from "../../domain/type-model.js";
import { onlyErased } from "../../workbench/rows/erased-rows.js";
import type { Rows } from "../../workbench/rows/rows.js";
import { parquet } from "../../workbench/sql/sql.js";
import { readingOf } from "../archive/demand.js";
import { inParallel } from "../connections/parallel.js";
import type { Context } from "../context/context.js";
import { configured } from "../context/known-entities.js";
import { Job } from "../entity/job.js";
import type { Lease } from "../entity/lease.js";
import { usedDefinitions } from "../sources/files/rows/recovery.js";
import { SourceFolder } from "../sources/files/source-folder.js";
import { SourceTable } from "../sources/tables/source-table.js";
import { groupsOf, LOCAL_POOL } from "../tasks/pool.js";

// What an erasure asks of an entity's source, where the archive lacks a column. None of it is archived.

/** Does `work` with a job that has an entity's source, or with none if the config gives it none. */
export function withSource<Result>(
  context: Context,
  names: Names,
  lease: Lease | undefined,
  work: (job: Job | undefined) => Promise<Result>,
): Promise<Result> {
  const selected = configured(context.config, names);
  if (!selected?.entity.enabled || selected.entity.route instanceof FreshetError) return work(undefined);
  return Job.with(context, selected, lease, work);
}

/** The columns of a job's source table, under its own names and the entity's. None for a source of files. */
export async function tableColumns(job: Job, { rename }: Definition = job.route.definition): Promise<Column[]> {
  if (job.route.source.holds !== "tables") return [];
  const { columns } = await (await SourceTable.open(job)).describe();
  return [...columns, ...renamedColumns(rename, columns)];
}

/** The columns of a job's source table, or if the state has read none of its files, those of the first and the last. */
export async function sourceColumns(job: Job, isUnread: boolean): Promise<Column[]> {
  const { source, definition } = job.route;
  if (source.holds !== "files") return tableColumns(job);
  if (!isUnread || !deliversRows(job.route)) return [];
  const { files } = await new SourceFolder(job, source, await job.sourceFiles()).listing();
  let ends: SourceFile[] = [];
  for await (const page of files.pages()) ends = [...new Set([ends[0] ?? page[0] ?? [], page.at(-1) ?? []].flat())];
  if (ends.length === 0) return [];
  const read = await LOCAL_POOL.run(job, {
    kind: "read",
    files: ends,
    definition,
    held: [],
    settled: [],
    columns: EVERY_COLUMN,
    loadedAt: job.now(),
    skipBadFiles: true,
  });
  const columns = read.files.flatMap(({ profile }) => profile?.columns ?? []).map(({ name, type }) => ({ name, type }));
  return [...columns, ...renamedColumns(definition.rename, columns)];
}

/** Some columns of every row of a generation's source table. Undefined if the entity has another source by now. */
export async function tableRows(job: Job, { definition }: Generation, select: string[]): Promise<Rows | undefined> {
  if (definition.sourceLocation !== job.route.definition.sourceLocation) return undefined;
  return (await SourceTable.open(job)).read({ ...definition, select, exclude: [] });
}

/** The positions of the matching rows, for each of some entries whose file the source still has, byte for byte. */
export async function positionsInFiles(
  job: Job,
  generation: Generation,
  screen: Screen,
  entries: readonly Entry[],
): Promise<Map<Entry, number[]>> {
  const { source, definition: current } = job.route;
  const found = new Map<Entry, number[]>();
  if (source.holds !== "files") return found;
  const [bench, folder] = [await job.bench(), new SourceFolder(job, source, await job.sourceFiles())];
  const { rekey } = relocation(generation.definition.sourceLocation, current.sourceLocation);
  const named = screenForFiles(screen);
  for (const [definition, own] of byDefinition(job, generation, entries)) {
    const byKey = groupBy(own, ({ file }) => rekey(String(file)) ?? String(file));
    const files = await inParallel([...byKey.keys()], job.transfer.concurrency, (key) => folder.stat(key));
    const present = files.flatMap((file) => file ?? []);
    for await (const unit of groupsOf([present], LOCAL_POOL.unitSize(job, "read"), ({ size }) => size)) {
      const read = await LOCAL_POOL.run(job, {
        kind: "read",
        files: unit,
        definition,
        held: generation.columns,
        settled: [],
        columns: { select: testedColumns(named), exclude: [] },
        loadedAt: job.now(),
        skipBadFiles: true,
      });
      const rows: { file: string; at: bigint }[][] = [];
      for (const { path, columns } of read.parts) {
        const { from } = onlyErased(named, { columns, from: parquet([path]) });
        rows.push(await bench.query(`SELECT ${FILE} AS file, ${ROW} AS "at" FROM ${from}`));
        await rm(path);
      }
      const matches = groupBy(rows.flat(), ({ file }) => file);
      for (const { key, digest, skipped } of read.files) {
        const positions = (matches.get(key) ?? []).map(({ at }) => Number(at));
        for (const entry of byKey.get(key) ?? [])
          if (skipped === null && entry.origin === digest) found.set(entry, positions);
      }
    }
  }
  return found;
}

/** For each entry of a file, by its id: a text that is equal for entries that have the same row at each position. */
export function fileVersions(job: Job, generation: Generation, entries: readonly Entry[]): Map<number, string> {
  const ofFiles = entries.filter(({ file }) => file !== null);
  return new Map(
    byDefinition(job, generation, ofFiles).flatMap(([definition, own]) => {
      const reading = readingOf({ ...definition, columns: DEFAULTS.columns, version: DEFAULTS.version });
      return own.map(({ id, origin }) => [id, `${origin} ${reading}`] as const);
    }),
  );
}

/** Some entries by the definition that their files were read under, which decides the positions. It leaves out those of which that is unknown. */
function byDefinition(job: Job, generation: Generation, entries: readonly Entry[]): [Definition, Entry[]][] {
  const chunks = job.archive.chunksOf(entries);
  const known = new Map(usedDefinitions(job, generation).map((one) => [readingOf(one), one]));
  const isMixed = job.state.generations.evidence(generation.id).some(({ code }) => code === "mixedData");
  const groups = groupBy(entries, ({ chunk }) => {
    const [reading = ""] = chunks.get(chunk)?.source?.reading.split(" ") ?? [];
    return known.get(reading) ?? (isMixed ? undefined : generation.definition);
  });
  return [...groups].flatMap(([definition, own]) => (definition ? [[definition, own] as [Definition, Entry[]]] : []));
}
