import { Mutex } from "async-mutex";
import type { Staging } from "../../../../state/slices.js";
import { isWhereWithin } from "../../../domain/entitlement.js";
import type { Generation } from "../../../domain/generation.js";
import { Blocked } from "../../../domain/plan.js";
import { columnNamed, unify } from "../../../domain/schema.js";
import { guardShrink, rowShrinkage } from "../../../domain/shrink.js";
import type { Slice } from "../../../domain/slices.js";
import type { Column } from "../../../domain/type-model.js";
import { sqlType } from "../../../domain/type-sql.js";
import { widen } from "../../../domain/type-widening.js";
import { type Rows, unionOf } from "../../../workbench/rows/rows.js";
import { commit } from "../../commit/commit.js";
import type { Job } from "../../entity/job.js";
import type { ReadSlice, RowShadow, ShadowAgainstLive } from "../../pipeline/rows.js";
import type { LeftAlone, StagedSlice } from "../../pipeline/slices.js";
import { shownBlocker, undecidedBlocker } from "../../plan/excluded-rows.js";
import { columnsFor } from "../../schema/fit-columns.js";
import { requireSelected } from "../../schema/named-columns.js";
import type { TableWrite } from "./checked.js";
import { buildShadow, switchCommit } from "./shadow.js";
import { type Addition, addToShadow, shadowParts, shadowRows, warnOfNewColumns } from "./slice-rows.js";

/** What the shadows of a real run and of a dry run have in common: each slice is read, checked and given a stamp. */
abstract class CheckedShadow {
  protected readonly write: TableWrite;
  readonly #additions = new Mutex();
  readonly #liveAtStart: string | undefined;
  #lastStamp = 0;

  constructor(write: TableWrite) {
    this.write = write;
    this.#liveAtStart = write.job.generation("live")?.id;
  }

  /** The state's live generation, but only if the share has it, or this attempt has published it. */
  protected live(): Generation | undefined {
    const live = this.write.job.generation("live");
    return this.write.attempt.snapshot.live || live?.id !== this.#liveAtStart ? live : undefined;
  }

  /** Reads a slice in `job`, checks it, and hands it to `keep`, one slice at a time. */
  protected async stage(
    job: Job,
    read: ReadSlice,
    keep: (write: TableWrite, addition: Addition) => Promise<void>,
  ): Promise<Staging | LeftAlone> {
    const write = { ...this.write, job };
    const { spec, consent } = write.attempt;
    const { where } = spec.definition;
    const live = this.live();
    const refusal = live && (undecidedBlocker(live, where, "range") ?? shownBlocker(job, live, spec.definition));
    if (refusal) throw new Blocked(refusal);
    const result = await read(job, live?.columns ?? []);
    if ("status" in result) return result;

    const { parts, before, ...facts } = result;
    const bench = await job.bench();
    let rows = 0;
    for (const { from } of parts) rows += await bench.count(from);
    // After `where` has narrowed, only the guard on the whole commit can tell excluded rows from lost ones.
    const isComparable = !live || isWhereWithin(live.definition.where, where);
    const sizes = isComparable ? [rowShrinkage({ of: "slice", before, after: rows })] : [];
    const blocker = guardShrink(sizes, job.transfer.backfill, consent);
    if (blocker) throw new Blocked(blocker);
    const trimmed = live !== undefined && warnOfNewColumns(write, live, parts);

    return this.#additions.runExclusive(async () => {
      const stamp = Math.max(Math.floor(job.now()), this.#lastStamp + 1);
      this.#lastStamp = stamp;
      await keep(write, { live, parts, stamp });
      return { ...facts, rows, stamp, trimmed };
    });
  }
}

/**
 * A real run's shadow, which is a table in the private place. It only grows: each reading of a slice is known by a
 * `_freshet_loaded_at` of its own.
 */
export class StoredShadow extends CheckedShadow implements RowShadow {
  readonly #id: string;

  constructor(write: TableWrite, generation: string) {
    super(write);
    this.#id = generation;
  }

  add(_slice: Slice, read: ReadSlice): Promise<Staging | LeftAlone> {
    return this.write.job.fork((job) =>
      this.stage(job, read, (write, addition) => addToShadow(write, this.#id, addition)),
    );
  }

  rows(staged: readonly StagedSlice[]): Promise<Rows> {
    const shadow = this.write.job.state.generations.get(this.#id);
    return shadowRows(this.write, shadow, staged, shadow.columns);
  }

  async against(staged: readonly StagedSlice[]): Promise<ShadowAgainstLive> {
    const shadow = this.write.job.state.generations.get(this.#id);
    const live = this.live() ?? (await createEmptyTable(this.write, shadow.columns));
    return { live, fresh: await shadowRows(this.write, shadow, staged, unify(live.columns, [shadow]).columns) };
  }
}

/** A dry run's shadow. Its rows stay on the run's own workbench. */
export class PreviewShadow extends CheckedShadow implements RowShadow {
  readonly #parts = new Map<Slice, readonly Rows[]>();

  add(slice: Slice, read: ReadSlice): Promise<Staging | LeftAlone> {
    return this.stage(this.write.job, read, async (write, addition) => {
      this.#parts.set(slice, (await shadowParts(write, addition, addition.live?.columns ?? [])).parts);
    });
  }

  async rows(staged: readonly StagedSlice[]): Promise<Rows> {
    const parts = staged.flatMap(({ slice }) => this.#parts.get(slice) ?? []);
    return unionOf(
      await this.write.job.bench(),
      parts,
      await columnsFor(this.write, this.live()?.columns ?? [], parts),
    );
  }

  async against(staged: readonly StagedSlice[]): Promise<ShadowAgainstLive | undefined> {
    const live = this.live();
    return live && { live, fresh: await this.rows(staged) };
  }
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
async function createEmptyTable(write: TableWrite, columns: readonly Column[]): Promise<Generation> {
  const { job, table } = write;
  const { definition } = write.attempt.spec;
  requireSelected(definition, columns);
  const { shadow } = await buildShadow(
    write,
    { definition },
    { columns, changes: [], insert: [], rows: 0, tombstones: [] },
  );
  const publishes = { backfill: null, previous: null, flag: null, labels: [], suspends: null };
  await commit(job, table, switchCommit(table, { generation: shadow.id, publishes }));
  return job.state.generations.get(shadow.id);
}
