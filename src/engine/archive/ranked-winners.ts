import { createHash, randomUUID } from "node:crypto";
import { join } from "node:path";
import { FILE, FILE_MODIFIED } from "../../domain/added-columns.js";
import { type Entry, withTerms } from "../../domain/contents.js";
import type { Definition } from "../../domain/definition.js";
import { FILE_COLUMNS } from "../../domain/schema.js";
import type { Column } from "../../domain/type-model.js";
import { PROVENANCE, ROW_IDENTITY } from "../../workbench/rows/archived-rows.js";
import { columnNames } from "../../workbench/rows/conform.js";
import { inRowSet, writeRowSet } from "../../workbench/rows/row-set.js";
import type { Rows } from "../../workbench/rows/rows.js";
import { keysOf, winnersOf } from "../../workbench/rows/winners.js";
import { microseconds } from "../../workbench/sql/sql.js";
import type { SourceReads } from "../context/source-reads.js";
import type { ArchiveAccess } from "./archive.js";
import { entryRows } from "./entry-rows.js";

interface Ranker extends ArchiveAccess {
  readonly context: { readonly sourceReads: SourceReads };
}

/** All that decides which rows win. It leaves out what customers of the same rows differ in. */
interface Ranking {
  readonly definition: Definition;
  readonly columns: readonly Column[];
  readonly entries: readonly Entry[];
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
  if (keysOf(definition, all.columns).length === 0 || (await repeatsPositions(job, entries)))
    return winnersOf(all, definition, entries);
  const sorted = entries.toSorted((a, b) => a.id - b.id);
  const ranking = rankingOf(definition, all.columns, sorted);
  const key = createHash("sha256").update(JSON.stringify(ranking)).digest("hex");
  const path = await job.context.sourceReads.once(`winners ${key}`, () => rank(job, ranking));
  return inRowSet(
    all,
    path,
    sorted.map(({ id }) => id),
  );
}

/** Rows that were taken over from a share, and copied by hand there, have the same position. No row set can part them. */
async function repeatsPositions(job: Ranker, entries: readonly Entry[]): Promise<boolean> {
  const chunks = job.archive.chunksOf(entries);
  const unread = entries.filter(({ chunk }) => !chunks.get(chunk)?.digest);
  if (unread.length === 0) return false;
  const { from } = await entryRows(job, unread, FILE_COLUMNS);
  const repeated = `(SELECT 1 FROM ${from} GROUP BY ${columnNames(ROW_IDENTITY)} HAVING count(*) > 1)`;
  return (await (await job.bench()).count(repeated)) > 0;
}

async function rank(job: Ranker, { definition, columns, entries }: Ranking): Promise<string> {
  const { sourceReads } = job.context;
  const rows = await entryRows(job, entries, columns, definition);
  const path = join(await sourceReads.once("winners folder", () => sourceReads.folder()), `${randomUUID()}.parquet`);
  await writeRowSet(await job.bench(), winnersOf(rows, definition, entries), path);
  return path;
}

/** Each entry's sequence stands in for its file's name and time too, since one number sorts much faster. */
function rankingOf(definition: Definition, columns: readonly Column[], entries: readonly Entry[]): Ranking {
  const sequences = readOrder(definition, entries);
  const blank = { file: null, origin: "", modified: null, loadedAt: null, addedBy: null, endedAt: null, endedBy: null };
  return {
    definition: { ...definition, shareLocation: "", select: null, where: {} },
    columns: columns.filter((column) => !PROVENANCE.includes(column) && ![FILE, FILE_MODIFIED].includes(column.name)),
    entries: withTerms(entries, (terms) => ({ ...terms, where: {} })).map(({ id, chunk, status, terms }, at) => ({
      ...blank,
      id: at + 1,
      sequence: Number(sequences.get(id)),
      chunk,
      status,
      terms,
    })),
  };
}

/** A number for each entry's id, which is higher for a later read, and equal for entries that rank alike. */
function readOrder({ fileOrder }: Definition, entries: readonly Entry[]): Map<number, number> {
  const places = entries.map(({ id, file, modified, sequence }) => ({
    id,
    time: fileOrder === "modified" && modified !== null ? microseconds(modified) : -Number.MAX_VALUE,
    name: Buffer.from(file ?? ""),
    sequence,
  }));
  type Place = (typeof places)[number];
  const compare = (a: Place, b: Place): number => a.time - b.time || a.name.compare(b.name) || a.sequence - b.sequence;
  const order = new Map<number, number>();
  let [last, number] = [undefined as Place | undefined, 0];
  for (const place of places.sort(compare)) {
    if (!last || compare(last, place) < 0) number++;
    order.set(place.id, number);
    last = place;
  }
  return order;
}
