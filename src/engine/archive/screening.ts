import { createHash } from "node:crypto";
import { rm } from "node:fs/promises";
import { FILE, ROW } from "../../domain/added-columns.js";
import { type Entry, storedNamesIn } from "../../domain/contents.js";
import { type Screen, screenedAs, screenForFiles, screenUnder } from "../../domain/screen.js";
import type { Column } from "../../domain/type-model.js";
import { isScreened, screened, screenedWhere } from "../../workbench/rows/erased-rows.js";
import { CHUNK, chunkRows, listedRows, withOwnSlots } from "../../workbench/rows/segment-rows.js";
import type { Workbench } from "../../workbench/session/workbench.js";
import { parquet } from "../../workbench/sql/sql.js";
import type { ArchiveAccess, Screening, SegmentDraft, StoredChunk } from "./archive.js";

// Applies a screen to chunks. Entities outside an erasure's scope may share a chunk, so none is ever changed: the entity
// gets a *screened copy*, and the original goes when nothing uses it.

export function screeningFor(job: ArchiveAccess, screen: Screening["screen"]): Screening {
  return {
    screen,
    screened: async (given, draft) =>
      screenedDraft(
        await job.bench(),
        draft.chunks.some(({ source }) => source) ? screenForFiles(given) : given,
        draft,
      ),
    matching: (given, chunks) => matchingRows(job, given, chunks),
  };
}

/** How many rows a screen changes in each slot of a segment's file that has any. */
async function matchesIn(bench: Workbench, test: string, path: string): Promise<Map<string, number>> {
  return rowsBySlot(bench, `${parquet([path])} WHERE ${test}`);
}

async function rowsBySlot(bench: Workbench, from: string): Promise<Map<string, number>> {
  const counts = await bench.query<{ slot: string; n: bigint }>(
    `SELECT ${FILE} AS slot, count(*) AS n FROM ${from} GROUP BY 1`,
  );
  return new Map(counts.map(({ slot, n }) => [slot, Number(n)]));
}

/** How many rows a screen would change in each of some chunks that has any, by the chunk's id. `entries` are those that use them. */
export async function matchingRows(
  job: ArchiveAccess,
  screen: Screen,
  chunks: Iterable<StoredChunk>,
  entries: readonly Entry[] = [],
): Promise<Map<number, number>> {
  const filled = [...chunks].filter(({ rows }) => rows > 0);
  const segments = bySegment(screen, filled, entries).flatMap(({ id, own, named }) => {
    const test = isScreened(named, own[0]?.stored ?? []);
    return test ? { id, own, test } : [];
  });
  const paths = await job.archive.files.fetch(
    new Set(segments.flatMap(({ id, own }) => (own.some((one) => one.id > 0) ? id : []))),
  );
  const matches = new Map<number, number>();
  for (const { id, own, test } of segments) {
    const found = await matchesIn(await job.bench(), test, paths.get(id) ?? id);
    for (const chunk of own) if (found.has(chunk.slot)) matches.set(chunk.id, Number(found.get(chunk.slot)));
  }
  return matches;
}

/** A draft without its erased rows. The draft's file is used up, if it had any. */
async function screenedDraft(bench: Workbench, screen: Screen, draft: SegmentDraft): Promise<SegmentDraft> {
  const test = isScreened(screen, draft.columns);
  const matches = test && (await matchesIn(bench, test, draft.path));
  if (!matches || matches.size === 0) return draft;
  const { path, counts } = await written(
    bench,
    screened(screen, { columns: draft.columns, from: `(FROM ${parquet([draft.path])})` }),
  );
  await rm(draft.path);
  const chunks = draft.chunks.map((chunk) => {
    if (!matches.has(chunk.slot)) return chunk;
    const { source, digest } = chunk;
    // A file's digest is that of its bytes, from which row ids are derived.
    const identity = source
      ? { source: { ...source, reading: screenedAs(source.reading, screen) } }
      : { digest: digest && screenedAs(digest, screen) };
    return { ...chunk, ...identity, rows: counts.get(chunk.slot) ?? 0 };
  });
  return { ...draft, path, chunks };
}

/**
 * The id of a screened copy of each of some chunks, by the chunk's id. Entities with the same screen share a copy.
 * `positions` are those of further rows that match, by chunk.
 */
export async function screenedCopies(
  job: ArchiveAccess,
  screen: Screen,
  chunks: readonly StoredChunk[],
  entries: readonly Entry[],
  positions: ReadonlyMap<number, ReadonlySet<number>> = new Map(),
): Promise<Map<number, number>> {
  const { archive } = job;
  const listed = (id: number): number[] => [...(positions.get(id) ?? [])].sort((a, b) => a - b);
  const also = (id: number): string =>
    positions.has(id) ? ` ${createHash("sha256").update(listed(id).join()).digest("hex")}` : "";
  const digestOf = ({ id, digest }: StoredChunk): string | null =>
    digest && screenedAs(`${digest} ${id}${also(id)}`, screen);
  const known = await archive.find((all) =>
    chunks.flatMap((chunk) => all.withDigest(digestOf(chunk) ?? "").slice(0, 1)),
  );
  const byDigest = new Map(known.map(({ digest, id }) => [digest, id]));
  const copies = new Map(
    chunks.flatMap((chunk) =>
      byDigest.has(digestOf(chunk)) ? [[chunk.id, Number(byDigest.get(digestOf(chunk)))]] : [],
    ),
  );
  const uncopied = chunks.filter(({ id }) => !copies.has(id));
  for (const { id: segment, own, named } of bySegment(screen, uncopied, entries)) {
    const bench = await job.bench();
    const columns: readonly Column[] = own[0]?.stored ?? [];
    const source = own.some(({ id }) => id < 0)
      ? segment
      : String((await archive.files.fetch(new Set([segment]))).get(segment));
    const from = await chunkRows(
      bench,
      own.map(({ id, slot }) => ({ id, slot, path: source })),
    );
    const places = own.flatMap(({ id }) => listed(id).map((position) => ({ id, position })));
    const table = places.length > 0 && (await listedRows(bench, places, { id: "BIGINT", position: "BIGINT" }));
    const rows = table
      ? screenedWhere(named, { columns, from }, `((${CHUNK}, ${ROW}) IN (SELECT (id, position) FROM ${table}))`)
      : { columns, from };
    const { path, counts } = await written(bench, withOwnSlots(screened(named, rows)));
    const drafts = own.map((chunk) => ({
      slot: String(chunk.id),
      rows: counts.get(String(chunk.id)) ?? 0,
      digest: digestOf(chunk),
    }));
    for (const { slot, id } of await archive.addScreened({ path, columns, chunks: drafts }))
      copies.set(Number(slot), id);
  }
  archive.inheritLostRows([...copies]);
  return copies;
}

/** Entries that haven't passed the job's screen, such as another entity's, as they are once they have. */
export async function screenedEntries(job: ArchiveAccess, entries: readonly Entry[]): Promise<readonly Entry[]> {
  const { screen } = job.archive;
  if (!screen) return entries;
  const chunks = [...job.archive.chunksOf(entries).values()];
  const matches = await matchingRows(job, screen, chunks, entries);
  const copies = await screenedCopies(
    job,
    screen,
    chunks.filter(({ id }) => matches.has(id)),
    entries,
  );
  return entries.map((entry) => ({ ...entry, chunk: copies.get(entry.chunk) ?? entry.chunk }));
}

async function written(bench: Workbench, from: string): Promise<{ path: string; counts: Map<string, number> }> {
  const path = bench.scratchPath("parquet");
  await bench.write(`FROM ${from}`, path);
  return { path, counts: await rowsBySlot(bench, parquet([path])) };
}

/** Some chunks of one segment, and a screen under the names that they have for the entity's columns. */
interface SegmentScreen {
  readonly id: string;
  readonly own: StoredChunk[];
  readonly named: Screen;
}

function bySegment(screen: Screen, chunks: readonly StoredChunk[], entries: readonly Entry[]): SegmentScreen[] {
  const terms = new Map(entries.map((entry) => [entry.chunk, entry.terms]));
  const segments = new Map<string, SegmentScreen>();
  for (const chunk of chunks) {
    const { storedAs } = terms.get(chunk.id) ?? {};
    const kind = JSON.stringify([chunk.segment, chunk.source ? "file" : storedAs]);
    if (segments.get(kind)?.own.push(chunk)) continue;
    const named = chunk.source
      ? screenForFiles(screen)
      : screenUnder((name) => storedNamesIn({ storedAs }, name), screen);
    segments.set(kind, { id: chunk.segment, own: [chunk], named });
  }
  return [...segments.values()];
}
