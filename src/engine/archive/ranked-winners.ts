import { createHash, randomUUID } from "node:crypto";
import { join } from "node:path";
import { FILE, FILE_MODIFIED } from "../../domain/added-columns.js";
import { type Entry, type TypedEntries, withTerms } from "../../domain/contents.js";
import type { Definition } from "../../domain/definition.js";
import { EVERY_COLUMN } from "../../domain/entitlement.js";
import { FILE_COLUMNS } from "../../domain/schema.js";
import type { Column } from "../../domain/type-model.js";
import { PROVENANCE } from "../../workbench/rows/archived-rows.js";
import type { Rows } from "../../workbench/rows/rows.js";
import { havePlaces, inWinnerSet, writeWinnerSet } from "../../workbench/rows/winner-set.js";
import { keysOf, winnersOf } from "../../workbench/rows/winners.js";
import { microseconds } from "../../workbench/sql/sql.js";
import type { SourceReads } from "../context/source-reads.js";
import type { ArchiveAccess } from "./archive.js";
import { entryRows } from "./entry-rows.js";

interface Ranker extends ArchiveAccess {
  readonly context: { readonly sourceReads: SourceReads };
}

/** All that decides which rows win. It leaves out what customers of the same rows differ in. */
interface Ranking extends TypedEntries {
  readonly definition: Definition;
}

/**
 * `winnersOf` a whole table, where `all` are the rows of `entries`. It sorts only the columns that rank, once for all of
 * a command's entities that have the same rows and keys. Each use of the result then costs one scan.
 */
export async function rankedWinners(
  job: Ranker,
  all: Rows,
  definition: Definition,
  entries: readonly Entry[],
): Promise<Rows> {
  if (keysOf(definition, all.columns).length === 0) return all;
  const sequences = readOrder(definition, entries);
  const ranking = rankingOf(definition, all.columns, entries, sequences);
  if (!(await suitsWinnerSet(job, ranking.entries))) return winnersOf(all, definition, entries);
  // A chunk's id doesn't say which rows it has: a dry run numbers its own, and trimming moves it to another segment.
  const chunks = job.archive.chunksOf(entries);
  const segments = ranking.entries.map(({ chunk }) => chunks.get(chunk)?.segment);
  const key = createHash("sha256")
    .update(JSON.stringify([ranking, segments]))
    .digest("hex");
  return inWinnerSet(all, await job.context.sourceReads.once(`winners ${key}`, () => rank(job, ranking)), sequences);
}

async function rank(job: Ranker, { definition, columns, entries }: Ranking): Promise<string> {
  const { sourceReads } = job.context;
  const path = join(await sourceReads.once("winners folder", () => sourceReads.folder()), `${randomUUID()}.parquet`);
  await writeWinnerSet(
    await job.bench(),
    await entryRows(job, entries, columns, definition),
    definition,
    entries,
    path,
  );
  return path;
}

/** Positions can repeat in rows that were taken over from a share, and among entries that rank alike. */
async function suitsWinnerSet(job: Ranker, entries: readonly Entry[]): Promise<boolean> {
  const chunks = job.archive.chunksOf(entries);
  const lastOf = new Map(entries.map((entry) => [entry.sequence, entry]));
  const isDoubtful = (entry: Entry): boolean =>
    !chunks.get(entry.chunk)?.digest || lastOf.get(entry.sequence) !== entry;
  const sequences = new Set(entries.filter(isDoubtful).map(({ sequence }) => sequence));
  const doubtful = entries.filter(({ sequence }) => sequences.has(sequence));
  return doubtful.length === 0 || havePlaces(await job.bench(), await entryRows(job, doubtful, FILE_COLUMNS));
}

/** Each entry's new sequence stands in for its file's name and time too, since one number sorts much faster. */
function rankingOf(
  definition: Definition,
  columns: readonly Column[],
  entries: readonly Entry[],
  sequences: ReadonlyMap<number, number>,
): Ranking {
  const blank = { file: null, origin: "", modified: null, loadedAt: null, addedBy: null, endedAt: null, endedBy: null };
  const unfiltered = withTerms(entries, (terms) => ({ ...terms, where: {} })).sort((a, b) => a.id - b.id);
  return {
    definition: { ...definition, shareLocation: "", ...EVERY_COLUMN, mask: {}, where: {} },
    columns: columns.filter((column) => !PROVENANCE.includes(column) && ![FILE, FILE_MODIFIED].includes(column.name)),
    entries: unfiltered.map(({ id, chunk, status, terms }, at) => ({
      ...blank,
      id: at,
      sequence: Number(sequences.get(id)),
      chunk,
      status,
      terms,
    })),
  };
}

/** A number for each entry's id, from 1, which is higher for a later read, and equal for entries that rank alike. */
function readOrder({ fileOrder }: Definition, entries: readonly Entry[]): Map<number, number> {
  const reads = entries.map(({ id, file, modified, sequence }) => ({
    id,
    time: fileOrder === "modified" && modified !== null ? microseconds(modified) : -Number.MAX_VALUE,
    name: Buffer.from(file ?? ""),
    sequence,
  }));
  type Read = (typeof reads)[number];
  const compare = (a: Read, b: Read): number => a.time - b.time || a.name.compare(b.name) || a.sequence - b.sequence;
  const order = new Map<number, number>();
  let number = 0;
  for (const [at, read] of reads.sort(compare).entries()) {
    const before = reads[at - 1];
    if (!before || compare(before, read) < 0) number++;
    order.set(read.id, number);
  }
  return order;
}
