import type { Chunk } from "../../../state/chunks.js";
import type { Segment } from "../../../state/segments.js";
import type { ChunkUse, TrimReason } from "../../../state/trims.js";
import { storedNamesIn } from "../../domain/contents.js";
import { EVERY_COLUMN, hasName, selector, selectsAll, widestSelection } from "../../domain/entitlement.js";
import type { Column } from "../../domain/type-model.js";
import { POSITION } from "../../workbench/rows/archived-rows.js";
import { CHUNK, isOwn, NEED, NEEDS, trimmed } from "../../workbench/rows/segment-rows.js";
import { parquet } from "../../workbench/sql/sql.js";
import { GenerationNeeds } from "./needs.js";
import { type ArchiveKeeper, mergeSegments, rewriteSegments, type SegmentPart } from "./rewrite.js";

/** The chunks that are due, and what their entries need of them. */
interface TrimPlan {
  /** Each chunk's entries, by the chunk's id. */
  readonly uses: ReadonlyMap<number, readonly ChunkUse[]>;
  /** What each of those entries' generations needs, by the generation's id. */
  readonly needs: ReadonlyMap<string, GenerationNeeds>;
  /** How often each of those generations' entities had been run when the plan was made. */
  readonly leaseCounts: ReadonlyMap<number, string | undefined>;
}

/** The rows that the entries need. */
interface RowNeeds {
  /** A table of `CHUNK`, `POSITION` and `NEED`. */
  readonly table: string;
  /** The chunks that lose rows or values, each with whether some entry has one of those rows. */
  readonly shrinking: ReadonlyMap<number, boolean>;
}

const NO_ROWS = `(SELECT 0 AS ${CHUNK}, 0 AS ${POSITION}, 0 AS ${NEED} WHERE false)`;

/**
 * Trims the chunks that are due to the rows and columns that some entry needs, and removes the rows of those that have
 * been swept. A chunk that another run is using stays due, for the end of that run.
 */
export async function trimDueChunks(job: ArchiveKeeper): Promise<void> {
  const { state } = job;
  const due = state.trims.ready(otherRuns(job));
  if (due.size === 0) return;
  const missing = await job.archive.files.missing();
  const chunks = state.chunks.get(due.keys());
  const swept = [...due].filter(([id]) => !chunks.has(id));
  // Which rows win can't be told while a segment is missing.
  const isTold = ({ id, segment }: Chunk): boolean =>
    !missing.has(segment) && (missing.size === 0 || due.get(id) !== "unused");
  const present = [...chunks.values()].filter(isTold);
  const plan = planFor(job, new Map(present.map(({ id }) => [id, due.get(id) ?? "unused"])));
  const rows = await rowNeeds(job, plan, present);
  for (const id of new Set(present.map(({ segment }) => segment))) {
    const [segment, own] = [state.segments.get(id), state.chunks.inSegment(id)];
    if (segment?.status === "ready" && (await trimSegment(job, segment, own, { plan, rows })))
      state.trims.finish(own.flatMap(({ id }) => (plan.uses.has(id) ? [[id, due.get(id) ?? "unused"] as const] : [])));
  }
  if (swept.length > 0 && (await removeSweptRows(job))) state.trims.finish(swept);
}

/** Rewrites the segments that still have the rows of swept chunks. Gives false if another run got in the way. */
export async function removeSweptRows(job: ArchiveKeeper): Promise<boolean> {
  let isDone = true;
  for (const segment of job.state.segments.withSweptRows()) {
    if (!(await job.archive.files.missing()).has(segment.id) && !(await mergeSegments(job, [segment], segment.columns)))
      isDone = false;
  }
  return isDone;
}

function otherRuns({ state, id }: ArchiveKeeper): number[] {
  return state.leases.subjects().filter((entity) => entity !== id);
}

function planFor(job: ArchiveKeeper, due: ReadonlyMap<number, TrimReason>): TrimPlan {
  const { state } = job;
  return state.transaction(() => {
    const ready = state.trims.ready(otherRuns(job), [...due.keys()]);
    const uses = usesByChunk(job, [...ready.keys()]);
    const owners = new Set([...uses.values()].flatMap((some) => some.map(({ owner }) => owner)));
    const generations = [...owners].map((id) => state.generations.get(id));
    const reasons = new Map([...due].filter(([id]) => ready.has(id)));
    return {
      uses,
      needs: new Map(generations.map((generation) => [generation.id, new GenerationNeeds(job, generation, reasons)])),
      leaseCounts: new Map(generations.map(({ entity }) => [entity, state.entities.note(entity, "leaseCount")])),
    };
  });
}

function usesByChunk({ state }: ArchiveKeeper, chunks: readonly number[]): Map<number, ChunkUse[]> {
  const uses = new Map<number, ChunkUse[]>(chunks.map((id) => [id, []]));
  for (const use of state.trims.usesOf(chunks)) uses.get(use.chunk)?.push(use);
  return uses;
}

async function rowNeeds(job: ArchiveKeeper, { uses, needs }: TrimPlan, chunks: readonly Chunk[]): Promise<RowNeeds> {
  const whole = new Set([...needs.values()].flatMap((one) => one.wholeChunks()));
  const doubtful = chunks.filter(({ id, rows }) => rows > 0 && uses.get(id)?.length && !whole.has(id));
  if (doubtful.length === 0) return { table: NO_ROWS, shrinking: new Map() };
  const bench = await job.bench();
  const ids = new Set(doubtful.map(({ id }) => id));
  const highest = (from: string): string =>
    `SELECT ${CHUNK}, ${POSITION}, max(${NEED}) AS ${NEED} FROM ${from} GROUP BY 1, 2`;
  let table = NO_ROWS;
  // One generation at a time, so that the scratch files don't grow with the number of customers.
  for (const one of needs.values()) {
    const queries = await one.queries(ids);
    if (queries.length === 0) continue;
    const path = bench.scratchPath("parquet");
    await bench.write(highest(`(${[`FROM ${table}`, ...queries].join(" UNION ALL ")})`), path);
    table = parquet([path]);
  }
  const isLost = `${NEED} = ${NEEDS.nothing} OR (${NEED} = ${NEEDS.rank} AND ${POSITION} > 0)`;
  const counts = await bench.query<{ id: bigint; held: bigint; loses: boolean }>(
    `SELECT ${CHUNK} AS id, count(*) AS held, bool_or(${isLost}) AS loses FROM ${table} GROUP BY 1`,
  );
  const byId = new Map(counts.map((row) => [Number(row.id), row]));
  const shrinking = doubtful.flatMap(({ id, rows }) => {
    const { held = 0, loses = false } = byId.get(id) ?? {};
    return loses || Number(held) < rows ? [[id, loses] as const] : [];
  });
  return { table, shrinking: new Map(shrinking) };
}

/** Gives false if the segment has to be trimmed again, since another run has used its chunks meanwhile. */
async function trimSegment(
  job: ArchiveKeeper,
  segment: Segment,
  chunks: readonly Chunk[],
  { plan, rows }: { readonly plan: TrimPlan; readonly rows: RowNeeds },
): Promise<boolean> {
  const { state } = job;
  const sets = new Map<string, { columns: readonly Column[]; chunks: Chunk[] }>();
  for (const chunk of chunks) {
    const columns = keptColumns(segment, plan, chunk);
    const key = JSON.stringify(columns.map(({ name }) => name));
    if (!sets.get(key)?.chunks.push(chunk)) sets.set(key, { columns, chunks: [chunk] });
  }
  const idsOf = (some: readonly Chunk[]): number[] => some.map(({ id }) => id);
  const narrowed = [...sets.values()].flatMap((set) => (set.columns.length < segment.columns.length ? set.chunks : []));
  const shrinking = idsOf(chunks).filter((id) => rows.shrinking.has(id));
  const changed = [...new Set([...idsOf(narrowed), ...shrinking])];
  if (changed.length === 0) return true;

  const parts = [...sets.values()].map(({ columns, chunks: members }): SegmentPart => {
    const ids = idsOf(members).filter((id) => rows.shrinking.has(id));
    const kept = columns.map(({ name }) => name);
    const ranking = [
      ...new Set(ids.flatMap((id) => plan.uses.get(id) ?? []).flatMap((use) => rankingColumns(plan, use))),
    ];
    const isKept = (name: string): boolean => hasName(kept, name);
    const isRanking = (name: string): boolean => hasName(ranking, name);
    const trim = { needs: rows.table, chunks: ids, isKept, isRanking };
    return { chunks: members, columns, trim: (from, names) => trimmed(from, names, trim) };
  });
  const confirm = (): boolean => {
    if (!isCurrent(job, plan, changed)) return false;
    // A file's chunk that has lost only columns still stands in for the file, for entities that don't need those.
    state.chunks.forgetSources([...shrinking, ...idsOf(narrowed.filter(({ source }) => !source))]);
    state.chunks.noteLostRows(shrinking.filter((id) => rows.shrinking.get(id)));
    return true;
  };
  return rewriteSegments(job, { segments: [segment], parts, confirm });
}

function keptColumns({ columns }: Segment, { uses, needs }: TrimPlan, { id }: Chunk): readonly Column[] {
  const own = uses.get(id) ?? [];
  const demands = own.map(({ owner }) => needs.get(owner)?.demanded ?? EVERY_COLUMN);
  if (own.length === 0 || demands.some(selectsAll)) return columns;
  const shown = own.flatMap((use) => storedNames(use, use.terms.columns));
  const isKept = selector(widestSelection([{ select: [...new Set(shown)], exclude: [] }, ...demands]));
  return columns.filter(({ name }) => !isOwn(name) || isKept(name));
}

function rankingColumns({ needs }: TrimPlan, use: ChunkUse): string[] {
  return storedNames(use, needs.get(use.owner)?.ranking ?? []);
}

/** The names under which a chunk has some columns, and those by which ranges were cut out of it. */
function storedNames({ terms }: ChunkUse, names: readonly string[]): string[] {
  const cut = terms.except?.map(({ from }) => from.column.name) ?? [];
  return [...names, ...cut].flatMap((name) => storedNamesIn(terms, name));
}

/** Whether some chunks have the entries that they had in the plan, and none of those entries' entities has run since. */
function isCurrent(job: ArchiveKeeper, { uses, leaseCounts }: TrimPlan, chunks: readonly number[]): boolean {
  const { state } = job;
  if (state.trims.ready(otherRuns(job), chunks).size < chunks.length) return false;
  const now = usesByChunk(job, chunks);
  if (chunks.some((id) => JSON.stringify(now.get(id)) !== JSON.stringify(uses.get(id)))) return false;
  const owners = new Set([...now.values()].flatMap((some) => some.map(({ owner }) => owner)));
  return [...owners].every((owner) => {
    const { entity } = state.generations.get(owner);
    return state.entities.note(entity, "leaseCount") === leaseCounts.get(entity);
  });
}
