import type { Pages } from "../../../../../state/pages.js";
import { type Definition, isKeyed } from "../../../../domain/definition.js";
import type { Generation } from "../../../../domain/generation.js";
import { isSameFile, type LedgerRecord, UNKNOWN_VERSION } from "../../../../domain/ledger.js";
import { FILE_COLUMNS } from "../../../../domain/schema.js";
import type { Column } from "../../../../domain/type-model.js";
import { fileMatch, type Rekeyed } from "../../../../workbench/rows/file-match.js";
import type { Rows } from "../../../../workbench/rows/rows.js";
import { byFile, type Labeller } from "../../../../workbench/rows/slice-rows.js";
import { parquet } from "../../../../workbench/sql/sql.js";
import type { EntityRecords, Workspace } from "../../../entity/job-parts.js";
import type { Load } from "../../../pipeline/worklist.js";
import { labellerFor } from "../../../schema/slice-columns.js";
import type { SourceFolder } from "../source-folder.js";
import { type FileReadRun, type ParsedFiles, readFiles } from "./read.js";

/** The rows that were read from some files, with each file's outcome. */
export interface RowsRead {
  readonly parts: readonly Rows[];
  readonly files: ParsedFiles["files"];
  readonly spellings: ParsedFiles["spellings"];
  readonly bytes: number;
}

/** Reads files with the sync's own code. A bad file fails the read, unless `skip` is set here or by `onBadFile`. */
export async function readLoads(
  run: FileReadRun,
  pages: Pages<Load>,
  columns: readonly Column[],
  skip?: true,
): Promise<RowsRead> {
  const loads = run.job.spillMap<Load>();
  let bytes = 0;
  for await (const page of pages) {
    for (const load of page) {
      loads.add(load);
      bytes += load.size;
    }
  }
  const { parts, files, spellings } = await readFiles(run, { loads, bytes }, columns, skip);
  const rowsOf = ({ path, columns: own }: ParsedFiles["parts"][number]): Rows => ({
    columns: [...own, ...FILE_COLUMNS],
    from: `(FROM ${parquet([path])})`,
  });
  return { parts: parts.map(rowsOf), files, spellings, bytes };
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
  // Under primary keys, a record with rows would make the next sync report the file as rewritten.
  return { ...record, version: UNKNOWN_VERSION, rows: isKeyed(pattern) ? 0 : record.rows };
}
