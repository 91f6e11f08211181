import { Mutex } from "async-mutex";
import type { Staging } from "../../../../state/slices.js";
import { advice } from "../../../domain/advice.js";
import { type Entry, withOnlyColumns, withTerms } from "../../../domain/contents.js";
import { isKeyed } from "../../../domain/definition.js";
import { isWhereWithin } from "../../../domain/entitlement.js";
import { FreshetError } from "../../../domain/errors.js";
import type { Generation } from "../../../domain/generation.js";
import { NEWLY_READ } from "../../../domain/improvements.js";
import { FULL_BACKFILL } from "../../../domain/next-step.js";
import { withoutPartitions } from "../../../domain/partition-folders.js";
import { listed } from "../../../domain/phrases.js";
import { Blocked } from "../../../domain/plan.js";
import { layoutOf, sharedColumns } from "../../../domain/retention.js";
import { columnNamed, FILE_COLUMN, unify } from "../../../domain/schema.js";
import { guardShrink, rowShrinkage } from "../../../domain/shrink.js";
import type { Slice } from "../../../domain/slices.js";
import type { Column } from "../../../domain/type-model.js";
import { sqlType } from "../../../domain/type-sql.js";
import { widen } from "../../../domain/type-widening.js";
import { ADMITTED } from "../../../workbench/rows/archived-rows.js";
import { where } from "../../../workbench/rows/rows.js";
import { ownColumns } from "../../../workbench/rows/winners.js";
import { entryRows, rowsByEntry } from "../../archive/entry-rows.js";
import { commit } from "../../commit/commit.js";
import type { EntityRecords } from "../../entity/job-parts.js";
import type { ReadSlices, RowShadow, ShadowAgainstLive, ShadowRows, SliceRows } from "../../pipeline/rows.js";
import type { LeftAlone, StagedSlice, Stagings } from "../../pipeline/slices.js";
import { shownBlocker, undecidedBlocker } from "../../plan/excluded-rows.js";
import { columnsFor } from "../../schema/fit-columns.js";
import { checkNamedColumns, requireSelected } from "../../schema/named-columns.js";
import type { TableWrite } from "./checked.js";
import { buildShadow, storeShadow, switchCommit } from "./shadow.js";

/** Where a shadow's entries and columns are kept. */
interface ShadowRecords {
  columns(): readonly Column[];
  entries(): readonly Entry[];
  add(entries: readonly Entry[], columns: readonly Column[]): void;
}

/**
 * The slices that a range backfill has read. They are entries in the archive, and nothing of them is in the share. The
 * shadow only grows: each reading of a slice is known by a `loadedAt` of its own.
 */
export class SliceShadow implements RowShadow {
  readonly #write: TableWrite;
  readonly #records: ShadowRecords;
  readonly #additions = new Mutex();
  readonly #liveAtStart: string | undefined;
  #lastStamp: number;

  /** `generation` is absent in a dry run, which stores nothing. */
  constructor(write: TableWrite, generation?: string) {
    this.#write = write;
    this.#records = generation === undefined ? inMemory() : inState(write.job, generation);
    this.#liveAtStart = write.job.generation("live")?.id;
    this.#lastStamp = this.#records.entries().reduce((last, { loadedAt }) => Math.max(last, loadedAt ?? 0), 0);
  }

  add(read: ReadSlices): Promise<Stagings> {
    const { job } = this.#write;
    // A dry run's rows stay on the run's own workbench.
    return job.lease
      ? job.fork((own) => this.#stage({ ...this.#write, job: own }, read))
      : this.#stage(this.#write, read);
  }

  rows(staged: readonly StagedSlice[]): ShadowRows {
    const byStamp = new Map(staged.map(({ staging }): [number | null | undefined, Entry[]] => [staging.stamp, []]));
    for (const entry of this.#records.entries()) byStamp.get(entry.loadedAt)?.push(entry);
    const bySlice = new Map(staged.map(({ slice, staging }) => [slice, byStamp.get(staging.stamp) ?? []]));
    return { columns: this.#records.columns(), bySlice };
  }

  async against(staged: readonly StagedSlice[]): Promise<ShadowAgainstLive | undefined> {
    const rows = this.rows(staged);
    const live = this.#live() ?? (this.#write.job.lease && (await createEmptyTable(this.#write, rows.columns)));
    return live && { ...rows, live, columns: unify(live.columns, [rows]).columns };
  }

  /** The state's live generation, but only if the share has it, or this attempt has published it. */
  #live(): Generation | undefined {
    const live = this.#write.job.generation("live");
    return this.#write.attempt.snapshot.live || live?.id !== this.#liveAtStart ? live : undefined;
  }

  /** Reads some slices and checks each. One reading at a time is then added. */
  async #stage(write: TableWrite, read: ReadSlices): Promise<Stagings> {
    const { job, attempt } = write;
    const { definition } = attempt.spec;
    const live = this.#live();
    const refusal = live && (undecidedBlocker(live, definition.where, "range") ?? shownBlocker(job, live, definition));
    if (refusal) throw new Blocked(refusal);
    const { columns: own, bySlice } = await read(job, live?.columns ?? []);
    const stagings = new Map<Slice, Staging | LeftAlone>();
    const results: [Slice, SliceRows][] = [];
    for (const [slice, result] of bySlice) {
      if ("status" in result) stagings.set(slice, result);
      else results.push([slice, result]);
    }
    if (results.length === 0) return stagings;
    const all = results.flatMap(([, { entries }]) => entries);
    const part = await entryRows(job, all, [...own, FILE_COLUMN]);
    const isFiltered = job.route.source.holds === "files" && !isKeyed(definition.pattern);
    const counts = await rowsByEntry(await job.bench(), where(part, isFiltered ? ADMITTED : "true"));
    const rowsOf = (entries: readonly Entry[]): number =>
      entries.reduce((sum, { id }) => sum + (counts.get(id) ?? 0), 0);
    // After `where` has narrowed, only the guard on the whole commit can tell excluded rows from lost ones.
    const isComparable = !live || isWhereWithin(live.definition.where, definition.where);
    for (const [, { before, entries }] of isComparable ? results : []) {
      const size = rowShrinkage({ of: "slice", before, after: rowsOf(entries) });
      const blocker = guardShrink([size], job.transfer.backfill, attempt.consent);
      if (blocker) throw new Blocked(blocker);
    }
    const isWider = live !== undefined && all.length > 0 && own.some(({ name }) => !columnNamed(live.columns, name));
    // A table's slices all have the same columns.
    if (isWider && results.length > 1 && job.route.source.holds === "files")
      throw new Error("Only reading each slice alone shows which of them have new columns");
    if (isWider) warnOfNewColumns(write, live, own, all);
    return this.#additions.runExclusive(async () => {
      const known = this.#records.columns();
      const columns = await columnsFor(write, known.length > 0 ? known : (live?.columns ?? []), [part], !live);
      checkNamedColumns(attempt, columns);
      const names = ownColumns(columns).map(({ name }) => name);
      const stamped = results.flatMap(([slice, { entries, before: _before, ...facts }]) => {
        const stamp = Math.max(Math.floor(job.now()), this.#lastStamp + 1);
        this.#lastStamp = stamp;
        stagings.set(slice, { ...facts, rows: rowsOf(entries), stamp, trimmed: isWider && entries.length > 0 });
        return entries.map((entry) => ({ ...entry, loadedAt: stamp }));
      });
      this.#records.add(
        withTerms(stamped, (terms) => withOnlyColumns(terms, names)),
        columns,
      );
      return stagings;
    });
  }
}

function inState({ state }: EntityRecords, generation: string): ShadowRecords {
  return {
    columns: () => state.generations.get(generation).columns,
    entries: () => state.contents(generation).list(),
    add(entries, columns): void {
      state.transaction(() => {
        state.contents(generation).put(entries);
        state.generations.update(generation, { columns });
      });
    },
  };
}

function inMemory(): ShadowRecords {
  const all: Entry[] = [];
  let known: readonly Column[] = [];
  return {
    columns: () => known,
    entries: () => all,
    add(entries, columns): void {
      for (const entry of entries) all.push(entry);
      known = columns;
    },
  };
}

/**
 * Warns of the source's columns that the table lacks, which a range backfill leaves out. It fails
 * if what was read has none of the table's columns, but for those that folders give.
 */
function warnOfNewColumns(
  { job, attempt }: TableWrite,
  live: Generation,
  read: readonly Column[],
  entries: readonly Entry[],
): void {
  const own = read.map(({ name }) => name);
  const lacked = own.filter((name) => !columnNamed(live.columns, name));
  const stored = withoutPartitions(own, entries);
  if (lacked.length === own.length || (stored.length > 0 && stored.every((name) => !columnNamed(live.columns, name)))) {
    const problem = `What was read has none of the table's columns, but ${listed(lacked)}.`;
    throw new FreshetError(
      "schema",
      problem,
      advice`Correct the source, or if that is meant, run ${job.step(FULL_BACKFILL)}.`,
      {
        alertText: "What was read has none of the table's columns.",
      },
    );
  }
  attempt.warn(`The table has no ${listed(lacked)}, and a range backfill adds no column. A sync does.`);
}

/** Whether a shadow's columns can still hold those of the live table, which a sync may have widened or added to. */
export function fitsLive({ columns }: Generation, live: Generation | undefined): boolean {
  const fits = ({ name, type }: Column): boolean => {
    const own = columnNamed(columns, name);
    return own !== undefined && sqlType(widen(own.type, type) ?? type) === sqlType(own.type);
  };
  return !live || columns.length === 0 || (live.columns.length === columns.length && live.columns.every(fits));
}

/** Publishes an empty table, for the slices of an entity's first backfill to go into. */
async function createEmptyTable({ job, table, attempt }: TableWrite, columns: readonly Column[]): Promise<Generation> {
  const { definition } = attempt.spec;
  requireSelected(definition, columns);
  const shadow = storeShadow(job, { definition, ...layoutOf(definition, columns), position: NEWLY_READ }, []);
  const batch = { columns: sharedColumns(shadow), changes: [], insert: [], rows: 0 };
  await buildShadow(table, shadow, batch);
  const publishes = { backfill: null, previous: null, flag: null, labels: [], suspends: null };
  await commit(job, table, switchCommit(table, { generation: shadow.id, publishes }, { batch }));
  return job.state.generations.get(shadow.id);
}
