import type { Pages } from "../../../../../state/pages.js";
import { FILE, ROW } from "../../../../domain/added-columns.js";
import { type ContentsChange, lacksLosers, NO_CHANGE } from "../../../../domain/contents.js";
import { type Definition, isKeyed } from "../../../../domain/definition.js";
import type { Generation } from "../../../../domain/generation.js";
import { isSameFile, type LedgerRecord, UNKNOWN_VERSION } from "../../../../domain/ledger.js";
import type { RunSpec } from "../../../../domain/run-spec.js";
import { FILE_COLUMNS } from "../../../../domain/schema.js";
import type { Column } from "../../../../domain/type-model.js";
import { fileMatch, type Rekeyed } from "../../../../workbench/rows/file-match.js";
import { without } from "../../../../workbench/rows/pairing.js";
import { where, within } from "../../../../workbench/rows/rows.js";
import { byFile, type Labeller } from "../../../../workbench/rows/slice-rows.js";
import { entryRows, rewritten } from "../../../archive/entry-rows.js";
import type { Job } from "../../../entity/job.js";
import type { EntityRecords, Workspace } from "../../../entity/job-parts.js";
import type { TableRun } from "../../../pipeline/rows.js";
import type { Load } from "../../../pipeline/worklist.js";
import { requireFit } from "../../../schema/fit-columns.js";
import { labellerFor } from "../../../schema/slice-columns.js";
import { Executor } from "../../../tasks/executor.js";
import type { KeySearch } from "../../rows/revise.js";
import type { SourceFolder } from "../source-folder.js";
import { FileReader } from "./file-reader.js";
import { type FileReadRun, type ParsedFiles, parsedRows, type ReadOptions, readFiles } from "./read.js";

/** Reads files with the sync's own code. A bad file fails the read, unless `skipBadFiles` or `onBadFile` says otherwise. */
export async function readLoads(run: FileReadRun, pages: Pages<Load>, options: ReadOptions): Promise<ParsedFiles> {
  const loads = run.job.spillMap<Load>();
  for await (const page of pages) for (const load of page) loads.add(load);
  return readFiles(run, { loads }, options);
}

/** How many of some files the archive lacks, for adding to `live` if that is given. Undefined if it can't be asked. */
export function countUnarchived(
  job: Job,
  spec: RunSpec,
  loads: Pages<Load>,
  live?: Generation,
): Promise<number | undefined> {
  const reader = new FileReader(
    { job, attempt: { spec, executor: new Executor() } },
    { existing: live?.columns, live },
  );
  return reader.countUnarchived(loads).catch(() => undefined);
}

/**
 * For contents that lack the rows which have lost their keys: adds the rows that the source's other files have for some
 * keys. `wanted` tells those files, and `isOutside` is a condition for their rows that aren't being replaced.
 */
export async function losersFromSource(
  run: TableRun,
  { source, live, columns, entries, keys }: KeySearch & { readonly source: SourceFolder },
  wanted: (record: LedgerRecord) => boolean,
  isOutside: string = "true",
): Promise<ContentsChange> {
  const { job } = run;
  if (!lacksLosers(await run.table.entries(live))) return NO_CHANGE;
  const parsed = await readLoads(run, unchangedFiles(job, source, live, wanted), {
    existing: columns,
    live,
    skipBadFiles: true,
  });
  await requireFit(run, await parsedRows(run, parsed), columns);
  const rows = where(within(await entryRows(job, parsed.entries, columns), keys), isOutside);
  const known = within(await entryRows(job, entries, columns), keys);
  const place = FILE_COLUMNS.filter(({ name }) => name === FILE || name === ROW);
  return { add: await rewritten(job, parsed.entries, without(rows, known, place, "all")), remove: [] };
}

/** The delivered files that the source still has as they were, and that `wanted` accepts. */
export async function* unchangedFiles(
  job: EntityRecords,
  source: SourceFolder,
  live: Generation,
  wanted: (record: LedgerRecord) => boolean,
): AsyncIterable<Load[]> {
  const { files } = await source.listingToReread();
  for await (const page of job.state.ledger(live.id).pages()) {
    yield page.flatMap((before) => {
      const file = files.get(before.key);
      const counts = file && isSameFile(file, before) && before.skipped === null && wanted(before);
      return counts ? { ...file, slice: before.slice, before } : [];
    });
  }
}

/** Labels rows with their slice: by `partition.column`, or else by the slice that `known` gives each row's file. */
export async function fileLabeller(
  job: Workspace,
  columns: readonly Column[],
  ...known: readonly { pages(): AsyncIterable<readonly Pick<LedgerRecord, "key" | "slice" | "modified">[]> }[]
): Promise<Labeller> {
  const name = job.route.reading.partition?.column;
  if (name !== undefined) return labellerFor(job, name, columns);
  async function* slices(): AsyncIterable<Rekeyed[]> {
    for (const files of known) {
      for await (const page of files.pages()) {
        yield page.flatMap((file) => {
          const slice = job.slicing.ofFile(file);
          return slice === undefined ? [] : { key: slice, from: file.key };
        });
      }
    }
  }
  return byFile(await fileMatch(await job.bench(), slices()));
}

/** The record of a file that has been delivered only in part, so that the next sync delivers it whole. */
export function asPartlyDelivered(record: LedgerRecord, { pattern }: Definition): LedgerRecord {
  // Under primary keys, a record with rows could make the next sync report the file as rewritten.
  return { ...record, version: UNKNOWN_VERSION, rows: isKeyed(pattern) ? 0 : record.rows };
}
