import { rm } from "node:fs/promises";
import { FILE } from "../../domain/added-columns.js";
import type { Entry } from "../../domain/contents.js";
import { type Screen, screenedAs } from "../../domain/screen.js";
import type { Column } from "../../domain/type-model.js";
import { isScreened, screened } from "../../workbench/rows/erased-rows.js";
import { chunkRows, withOwnSlots } from "../../workbench/rows/segment-rows.js";
import type { Workbench } from "../../workbench/session/workbench.js";
import { parquet } from "../../workbench/sql/sql.js";
import type { ArchiveAccess, Screening, SegmentDraft, StoredChunk } from "./archive.js";

// Applies a screen to chunks. Entities outside an erasure's scope may share a chunk, so none is ever changed: the entity
// gets a *screened copy*, and the original goes when nothing uses it.

export function screeningFor(job: ArchiveAccess, screen: Screening["screen"]): Screening {
  return {
    screen,
    screened: async (given, draft) => screenedDraft(await job.bench(), given, draft),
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

/** How many rows a screen would change in each of some chunks that has any, by the chunk's id. */
export async function matchingRows(
  job: ArchiveAccess,
  screen: Screen,
  chunks: Iterable<StoredChunk>,
): Promise<Map<number, number>> {
  const segments = [...bySegment([...chunks].filter(({ rows }) => rows > 0))].flatMap(([id, own]) => {
    const test = isScreened(screen, own[0]?.stored ?? []);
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

/** The id of a screened copy of each of some chunks, by the chunk's id. Entities with the same screen share a copy. */
export async function screenedCopies(
  job: ArchiveAccess,
  screen: Screen,
  chunks: readonly StoredChunk[],
): Promise<Map<number, number>> {
  const { archive } = job;
  const digestOf = ({ id, digest }: StoredChunk): string | null => digest && screenedAs(`${digest} ${id}`, screen);
  const known = await archive.find((all) =>
    chunks.flatMap((chunk) => all.withDigest(digestOf(chunk) ?? "").slice(0, 1)),
  );
  const byDigest = new Map(known.map(({ digest, id }) => [digest, id]));
  const copies = new Map(
    chunks.flatMap((chunk) =>
      byDigest.has(digestOf(chunk)) ? [[chunk.id, Number(byDigest.get(digestOf(chunk)))]] : [],
    ),
  );
  for (const [segment, own] of bySegment(chunks.filter(({ id }) => !copies.has(id)))) {
    const bench = await job.bench();
    const columns: readonly Column[] = own[0]?.stored ?? [];
    const source = own.some(({ id }) => id < 0)
      ? segment
      : String((await archive.files.fetch(new Set([segment]))).get(segment));
    const from = await chunkRows(
      bench,
      own.map(({ id, slot }) => ({ id, slot, path: source })),
    );
    const { path, counts } = await written(bench, withOwnSlots(screened(screen, { columns, from })));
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

/** Entries that another entity holds, as this one may have them. */
export async function screenedEntries(job: ArchiveAccess, entries: readonly Entry[]): Promise<readonly Entry[]> {
  const { screen } = job.archive;
  if (!screen) return entries;
  const chunks = [...job.archive.chunksOf(entries).values()];
  const matches = await matchingRows(job, screen, chunks);
  const copies = await screenedCopies(
    job,
    screen,
    chunks.filter(({ id }) => matches.has(id)),
  );
  return entries.map((entry) => ({ ...entry, chunk: copies.get(entry.chunk) ?? entry.chunk }));
}

async function written(bench: Workbench, from: string): Promise<{ path: string; counts: Map<string, number> }> {
  const path = bench.scratchPath("parquet");
  await bench.write(`FROM ${from}`, path);
  return { path, counts: await rowsBySlot(bench, parquet([path])) };
}

function bySegment(chunks: readonly StoredChunk[]): Map<string, StoredChunk[]> {
  const segments = new Map<string, StoredChunk[]>();
  for (const chunk of chunks) if (!segments.get(chunk.segment)?.push(chunk)) segments.set(chunk.segment, [chunk]);
  return segments;
}
