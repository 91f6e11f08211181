import { renamedColumns } from "../../domain/column-renames.js";
import { type Entry, storedNamesIn } from "../../domain/contents.js";
import { hasName, isSelected } from "../../domain/entitlement.js";
import type { Erasure } from "../../domain/erasure.js";
import type { Generation } from "../../domain/generation.js";
import { groupBy } from "../../domain/grouping.js";
import { columnNamed } from "../../domain/schema.js";
import { byValueAlone, type Screen, testedColumns } from "../../domain/screen.js";
import type { Column } from "../../domain/type-model.js";
import { ADMITTED, ENTRY, POSITION, ROW_IDENTITY } from "../../workbench/rows/archived-rows.js";
import { onlyErased, withoutErased } from "../../workbench/rows/erased-rows.js";
import { commonColumns, without } from "../../workbench/rows/pairing.js";
import { both, kept, type Rows, under, unionOf, where } from "../../workbench/rows/rows.js";
import { listedRows } from "../../workbench/rows/segment-rows.js";
import { ownColumns, shown } from "../../workbench/rows/winners.js";
import type { StoredChunk } from "../archive/archive.js";
import { entryRows, winnersAmong } from "../archive/entry-rows.js";
import type { Job } from "../entity/job.js";
import { hasLinkedKey, hasLinks, linkedPositions, unwitnessed } from "./linked-rows.js";
import { positionsInFiles, tableColumns, tableRows, withSource } from "./source-reads.js";
import { canJudge, type Witness, witnessesOf } from "./witnesses.js";

// An entry is *unjudged* if its chunk lacks a column that an erasure names, and that its source may have. The source
// and the erasure's links then say which of its rows match.

/** One generation's entries whose chunks the archive has. */
export interface Judging {
  readonly erasure: Erasure;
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
  /** Whether nothing has the value, and some rows may have had it before the source blanked them. */
  hasNoMatch: boolean;
}

/** What has been found of some unjudged entries. */
interface Verdict {
  /** The rows that nothing says anything of. */
  readonly unmatched: Rows;
  /** Whether the source has the value, in these entries' rows or others. */
  readonly isInSource: boolean;
}

/** Finds the matching rows of the unjudged entries. It contacts no source if there are none. */
export async function matchInSource(job: Job, all: readonly Judging[]): Promise<SourceMatches> {
  const matches: SourceMatches = {
    positions: new Map(),
    unmatched: { inShare: 0, inArchive: 0 },
    hasColumns: false,
    hasNoMatch: false,
  };
  const isLive = ({ generation }: Judging): number => Number(generation.status === "live");
  const open = all
    .toSorted((a, b) => isLive(b) - isLive(a))
    .map((judging) => ({ judging, unjudged: unjudgedEntries(job, judging) }))
    .filter(({ unjudged }) => unjudged.length > 0);
  if (open.length === 0) return matches;
  await withSource(job.context, job.names, job.lease, async (source) => {
    // Generations share chunks, and of two equal rows each might pick another.
    const done = new Set<number>();
    const reading = source ?? job;
    const witnesses = new Map<string, Witness[]>();
    const unknownAmong = async (judging: Judging, rows: Rows): Promise<Rows> => {
      const { sourceLocation } = judging.generation.definition;
      if ((await (await reading.bench()).count(rows.from)) === 0) return rows;
      const own = witnesses.get(sourceLocation) ?? (await witnessesOf(reading, judging.erasure, sourceLocation));
      witnesses.set(sourceLocation, own);
      return unwitnessed(reading, judging.erasure, own, judging, rows);
    };
    let isFound = false;
    for (const { judging, unjudged } of open) {
      const fresh = unjudged.filter(({ chunk }) => !done.has(chunk));
      if (fresh.length === 0) continue;
      const verdict = await matchEntries(reading, source !== undefined, judging, fresh, matches);
      for (const { chunk, terms } of fresh) if (!terms.except) done.add(chunk);
      if (!verdict) continue;
      await countUnmatched(reading, judging, await unknownAmong(judging, verdict.unmatched), matches);
      isFound ||= verdict.isInSource || hasLinks(judging.erasure, judging.generation);
      if (isFound || matches.hasNoMatch) continue;
      const unknown = await unknownAmong(judging, await rowsOf(reading, judging.generation, fresh));
      matches.hasNoMatch = (await (await reading.bench()).count(unknown.from)) > 0;
    }
    matches.hasNoMatch &&= !isFound;
  });
  return matches;
}

function unjudgedEntries(job: Job, { generation, entries, screen }: Judging): Entry[] {
  const { definition, columns } = generation;
  const chunks = job.archive.chunksOf(entries);
  const columnsOf = ({ source }: StoredChunk): Column[] | undefined =>
    source ? renamedColumns(definition.rename, source.profile.columns) : undefined;
  const files = [...chunks.values()].flatMap((chunk) => (chunk.source ? [columnsOf(chunk) ?? []] : []));
  const named = testedColumns(byValueAlone(screen)).filter(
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

async function rowsOf(job: Job, { columns }: Generation, entries: readonly Entry[]): Promise<Rows> {
  return where(await entryRows(job, entries, ownColumns(columns)), `${POSITION} > 0`);
}

/** Adds the matching rows of some entries to `matches`. Undefined if nothing says that their source has had the columns. */
async function matchEntries(
  job: Job,
  hasSource: boolean,
  judging: Judging,
  entries: readonly Entry[],
  matches: SourceMatches,
): Promise<Verdict | undefined> {
  const { erasure, generation, screen, standing } = judging;
  const bench = await job.bench();
  const chunks = new Map(entries.map(({ id, chunk }) => [id, chunk]));
  const add = (entry: number, position: number): void => {
    const chunk = Number(chunks.get(entry));
    matches.positions.set(chunk, (matches.positions.get(chunk) ?? new Set<number>()).add(position));
  };
  const addRows = async ({ from }: Rows): Promise<void> => {
    const sql = `SELECT ${ENTRY} AS entry, ${POSITION} AS "at" FROM ${from}`;
    for (const { entry, at } of await bench.query<{ entry: bigint; at: bigint }>(sql)) add(Number(entry), Number(at));
  };
  const { holds } = job.route.source;
  const isTable =
    hasSource && holds === "tables" && generation.definition.sourceLocation === job.route.definition.sourceLocation;
  const isReadable = isTable && canJudge(screen, await tableColumns(job, generation.definition));
  if (isTable && !isReadable && !hasLinks(erasure, generation)) return undefined;
  matches.hasColumns = true;
  const ofFiles = entries.filter(({ file }) => file !== null);
  if (ofFiles.length > 0 || (hasSource && holds === "files")) {
    const found = hasSource ? await positionsInFiles(job, generation, screen, ofFiles) : new Map<Entry, number[]>();
    const unread = entries.filter((entry) => !found.has(entry));
    const linked = linkedPositions(job, erasure, generation, unread);
    for (const [{ id }, positions] of found) for (const position of positions) add(id, position);
    const places = [...linked].flatMap(([id, positions]) => positions.map((position) => ({ id, position })));
    const listed = await listedRows(bench, places, { id: "BIGINT", position: "BIGINT" });
    const isLinked = `((${ENTRY}, ${POSITION}) IN (SELECT (id, position) FROM ${listed}))`;
    const rows = await rowsOf(job, generation, unread);
    if (places.length > 0) await addRows(where(rows, isLinked));
    const isInSource = [...found.values()].some(({ length }) => length > 0);
    return { unmatched: where(rows, `NOT ${isLinked}`), isInSource };
  }
  const names = [...ownColumns(generation.columns).map(({ name }) => name), ...testedColumns(standing)];
  const source = isReadable ? await tableRows(job, generation, names) : undefined;
  if (!source) {
    const [rows, isLinked] = [await rowsOf(job, generation, entries), hasLinkedKey(erasure, generation, "only")];
    await addRows(where(rows, isLinked));
    return { unmatched: where(rows, `NOT ${isLinked}`), isInSource: false };
  }
  const left: Rows[] = [];
  for (const [isLive, some] of groupBy(entries, ({ status }) => status === "live")) {
    const { gone, unmatched } = await pairWithTable(job, judging, await rowsOf(job, generation, some), source, isLive);
    await addRows(gone);
    left.push(unmatched);
  }
  const isInSource = (await bench.count(onlyErased(screen, source).from)) > 0;
  return { unmatched: await unionOf(bench, left, left[0]?.columns ?? []), isInSource };
}

/**
 * Finds archived rows in their source table: by key under `merge`, and otherwise by all their values. Of equal rows, as
 * many stay as the source has that aren't erased. A row with a linked key goes, unless the source has it as another's.
 */
async function pairWithTable(
  job: Job,
  { erasure, generation, screen, standing }: Judging,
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
  const isLinked = hasLinkedKey(erasure, generation, "ever");
  const linked = byKey ? without(where(rows, isLinked), staying, common, "all") : where(rest, isLinked);
  return {
    gone: both(without(surplus, rest, ROW_IDENTITY, "all"), linked),
    unmatched: where(byKey ? without(rest, source, keys, "all") : rest, `NOT ${isLinked}`),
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
