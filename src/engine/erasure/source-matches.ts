import { renamedColumns } from "../../domain/column-renames.js";
import { type Entry, storedNamesIn } from "../../domain/contents.js";
import { hasName, isSelected } from "../../domain/entitlement.js";
import type { Generation } from "../../domain/generation.js";
import { groupBy } from "../../domain/grouping.js";
import { columnNamed } from "../../domain/schema.js";
import { type Screen, testedColumns } from "../../domain/screen.js";
import type { Column } from "../../domain/type-model.js";
import { ADMITTED, ENTRY, POSITION, ROW_IDENTITY } from "../../workbench/rows/archived-rows.js";
import { onlyErased, withoutErased } from "../../workbench/rows/erased-rows.js";
import { commonColumns, without } from "../../workbench/rows/pairing.js";
import { kept, type Rows, under, unionOf, where } from "../../workbench/rows/rows.js";
import { ownColumns, shown } from "../../workbench/rows/winners.js";
import type { StoredChunk } from "../archive/archive.js";
import { entryRows, winnersAmong } from "../archive/entry-rows.js";
import type { Job } from "../entity/job.js";
import { positionsInFiles, tableColumns, tableRows, withSource } from "./source-reads.js";

// An entry is *unjudged* if its chunk lacks a column that an erasure names, and that its source may have. The source
// then says which of its rows match.

/** One generation's entries whose chunks the archive has. */
export interface Judging {
  readonly generation: Generation;
  readonly entries: readonly Entry[];
  readonly screen: Screen;
  /** The screen of this erasure and all the entity's others. */
  readonly standing: Screen;
}

export interface SourceMatches {
  /** The positions of the matching rows, by chunk. */
  readonly positions: Map<number, Set<number>>;
  /** How many rows the source no longer has as they were read, so that nothing says whether they match. */
  readonly unmatched: { inShare: number; inArchive: number };
  /** Whether the source has the columns, or may have had them. */
  hasColumns: boolean;
}

/** Finds the matching rows of the unjudged entries. It contacts no source if there are none. */
export async function matchInSource(job: Job, all: readonly Judging[]): Promise<SourceMatches> {
  const matches: SourceMatches = { positions: new Map(), unmatched: { inShare: 0, inArchive: 0 }, hasColumns: false };
  const isLive = ({ generation }: Judging): number => Number(generation.status === "live");
  const open = all
    .toSorted((a, b) => isLive(b) - isLive(a))
    .map((judging) => ({ judging, unjudged: unjudgedEntries(job, judging) }))
    .filter(({ unjudged }) => unjudged.length > 0);
  if (open.length === 0) return matches;
  await withSource(job.context, job.names, job.lease, async (source) => {
    // Generations share chunks, and of two equal rows each might pick another.
    const done = new Set<number>();
    for (const { judging, unjudged } of open) {
      const fresh = unjudged.filter(({ chunk }) => !done.has(chunk));
      if (fresh.length === 0) continue;
      const unmatched = await matchEntries(source ?? job, source !== undefined, judging, fresh, matches);
      if (unmatched) await countUnmatched(source ?? job, judging, unmatched, matches);
      for (const { chunk, terms } of fresh) if (!terms.except) done.add(chunk);
    }
  });
  return matches;
}

function unjudgedEntries(job: Job, { generation, entries, screen }: Judging): Entry[] {
  const { definition, columns } = generation;
  const chunks = job.archive.chunksOf(entries);
  const columnsOf = ({ source }: StoredChunk): Column[] | undefined =>
    source ? renamedColumns(definition.rename, source.profile.columns) : undefined;
  const files = [...chunks.values()].flatMap((chunk) => (chunk.source ? [columnsOf(chunk) ?? []] : []));
  const named = testedColumns(screen).filter(
    (name) => files.length === 0 || files.some((own) => columnNamed(own, name)) || columnNamed(columns, name),
  );
  return entries.filter(({ chunk: id, status, file, terms }) => {
    const chunk = chunks.get(id);
    if (!chunk || chunk.rows === 0 || status === "hashes" || terms.keysOnly) return false;
    const inFile = columnsOf(chunk);
    return named.some((name) => {
      if (hasName(terms.lost?.columns ?? [], name)) return true;
      const isStored = storedNamesIn(terms, name).some((one) => columnNamed(chunk.stored, one));
      // A chunk that was made from others has NULL in a column that their table didn't hold.
      if (isStored && (chunk.digest !== null || hasName(terms.columns, name))) return false;
      if (inFile) return columnNamed(inFile, name) !== undefined;
      return !isSelected(definition, name) || (file === null && columnNamed(columns, name) !== undefined);
    });
  });
}

/** Adds the matching rows of some entries to `matches`, and gives those that the source says nothing of. */
async function matchEntries(
  job: Job,
  hasSource: boolean,
  judging: Judging,
  entries: readonly Entry[],
  matches: SourceMatches,
): Promise<Rows | undefined> {
  const { generation, screen, standing } = judging;
  const add = (chunk: number, position: number): unknown =>
    matches.positions.get(chunk)?.add(position) ?? matches.positions.set(chunk, new Set([position]));
  const own = ownColumns(generation.columns);
  const rowsOf = async (some: readonly Entry[]): Promise<Rows> =>
    where(await entryRows(job, some, own), `${POSITION} > 0`);
  if (hasSource && job.route.source.holds === "tables") {
    const inSource = await tableColumns(job, generation.definition);
    const isSame = generation.definition.sourceLocation === job.route.definition.sourceLocation;
    if (isSame && !screen.rules.some(({ tests }) => tests.every(({ column }) => columnNamed(inSource, column))))
      return undefined;
  }
  matches.hasColumns = true;
  if (!hasSource) return rowsOf(entries);
  if (job.route.source.holds === "files") {
    const ofFiles = entries.filter(({ file }) => file !== null);
    const found = await positionsInFiles(job, generation, screen, ofFiles);
    for (const [{ chunk }, positions] of found) for (const position of positions) add(chunk, position);
    return rowsOf(entries.filter((entry) => !found.has(entry)));
  }
  const source = await tableRows(job, generation, [...own.map(({ name }) => name), ...testedColumns(standing)]);
  if (!source) return rowsOf(entries);
  const bench = await job.bench();
  const chunks = new Map(entries.map(({ id, chunk }) => [id, chunk]));
  const left: Rows[] = [];
  for (const [isLive, some] of groupBy(entries, ({ status }) => status === "live")) {
    const { gone, unmatched } = await pairWithTable(job, judging, await rowsOf(some), source, isLive);
    const sql = `SELECT ${ENTRY} AS entry, ${POSITION} AS "at" FROM ${gone.from}`;
    for (const { entry, at } of await bench.query<{ entry: bigint; at: bigint }>(sql))
      add(Number(chunks.get(Number(entry))), Number(at));
    left.push(unmatched);
  }
  return unionOf(bench, left, left[0]?.columns ?? []);
}

/**
 * Finds archived rows in their source table: by key under `merge`, and otherwise by all their values. Of equal rows, as
 * many stay as the source has that aren't erased.
 */
async function pairWithTable(
  job: Job,
  { generation, screen, standing }: Judging,
  rows: Rows,
  source: Rows,
  isLive: boolean,
): Promise<Record<"gone" | "unmatched", Rows>> {
  const { pattern, primaryKeys, cursor } = generation.definition;
  const bench = await job.bench();
  const common = commonColumns(ownColumns(generation.columns), source.columns);
  const among = (names: readonly string[]): Column[] => common.filter(({ name }) => hasName(names, name));
  const keys = among(primaryKeys);
  const byKey = pattern === "merge" && keys.length === primaryKeys.length;
  // The entries that aren't live may hold a row many times over.
  const cancels = isLive && !byKey ? "once" : "all";
  const [staying, erased] = [withoutErased(standing, source), onlyErased(screen, source)];
  const version = byKey ? among([...primaryKeys, cursor ?? ""]) : common;
  const surplus = await kept(bench, without(rows, staying, version, cancels));
  const rest = await kept(bench, without(surplus, erased, byKey ? keys : common, cancels));
  return {
    gone: without(surplus, rest, ROW_IDENTITY, "all"),
    unmatched: byKey ? without(rest, source, keys, "all") : rest,
  };
}

async function countUnmatched(
  job: Job,
  { generation, entries }: Judging,
  rows: Rows,
  { unmatched }: SourceMatches,
): Promise<void> {
  const bench = await job.bench();
  const unknown = await kept(bench, under(where(rows, ADMITTED), ROW_IDENTITY));
  unmatched.inArchive += unknown.rows;
  if (unknown.rows === 0 || generation.status !== "live") return;
  const live = entries.filter(({ status }) => status === "live");
  const inShare = shown(await winnersAmong(job, live, generation), generation.definition);
  unmatched.inShare += unknown.rows - (await bench.count(without(unknown, inShare, ROW_IDENTITY, "all").from));
}
