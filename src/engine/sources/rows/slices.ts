import { Mutex } from "async-mutex";
import type { Staging } from "../../../../state/slices.js";
import { sqlType, widen } from "../../../domain/column-type.js";
import { isWhereWithin } from "../../../domain/entitlement.js";
import type { Generation } from "../../../domain/generation.js";
import { Blocked, type Forecast, NO_WORK } from "../../../domain/plan.js";
import { columnNamed, unify } from "../../../domain/schema.js";
import { shrinkBlocker } from "../../../domain/shrink.js";
import type { Slice } from "../../../domain/slices.js";
import type { Column } from "../../../domain/type-model.js";
import { type Held, type RevisionInput, revise, withoutLoadTime } from "../../../workbench/rows/revision.js";
import { type Rows, unionOf } from "../../../workbench/rows/rows.js";
import { type Labeller, sumsBySlice } from "../../../workbench/rows/slice-rows.js";
import { countStaged } from "../../commit/revision-change.js";
import type { Job } from "../../entity/job.js";
import type { Attempt } from "../../pipeline/delivery.js";
import type { LeftAlone, RangeWork, StagedSlice } from "../../pipeline/slices.js";
import { shownBlocker, undecidedBlocker } from "../../table-rules/exclusion.js";
import type { TableRun } from "../../table-rules/named-columns.js";
import { createEmptyTable } from "../../targets/tables/empty-table.js";
import { commitRevision, type TableRevision } from "../../targets/tables/revision.js";
import type { ShareTable } from "../../targets/tables/share-table.js";
import {
  addToShadow,
  columnsFor,
  shadowParts,
  shadowRows,
  warnOfNewColumns,
} from "../../targets/tables/slice-shadow.js";

/** Where the rows of slices come from, and which of a table's rows are theirs. */
export interface SliceOrigin extends Omit<RangeWork, "suits" | "stage" | "outdated" | "publish"> {
  /** `run.job` is the slice's own. `columns` are the table's, if there is one yet. */
  read(run: TableRun, slice: Slice, columns: readonly Column[]): Promise<SliceRows | LeftAlone>;
  outdated(run: TableRun, staged: readonly StagedSlice[], shadowRows: () => Promise<Rows>): Promise<Slice[]>;
  /** `fresh` is what the shadow has of the slices, under the columns that the table will have. */
  replacement(run: TableRun, live: Generation, staged: readonly StagedSlice[], fresh: Rows): Promise<Replacement>;
}

export interface SliceRows extends Omit<Staging, "stamp" | "rows" | "trimmed"> {
  /** In one or more sets, each under its own types, with the added columns last. */
  readonly parts: readonly Rows[];
  /** How many rows the same data gave when it was delivered. */
  readonly before: number;
}

export interface Replacement
  extends Pick<RevisionInput, "others" | "splitsGroups">,
    Pick<TableRevision, "records" | "newlySelected"> {
  /** The table's rows in the slices, and what of them gives way. The rest has expired, or couldn't be read. */
  readonly held: Rows;
  readonly stale: Held;
  readonly label: Labeller;
  /** Rows that go with consent or by an edit, and so don't count as shrinkage. */
  readonly explained?: Pick<Forecast, "loss" | "excluded">;
}

/** A range backfill into a table. The shadow only grows: each reading of a slice has a `_freshet_loaded_at` of its own. */
export function tableRange(job: Job, table: ShareTable, origin: SliceOrigin): RangeWork {
  const shadowWrites = new Mutex();
  let lastStamp = 0;
  const runOf = (attempt: Attempt): TableRun => ({ job, table, attempt, forecast: NO_WORK });
  const atStart = job.generation("live")?.id;

  /** The state's live generation counts only if the share has it, or this turn has published it. */
  function current({ snapshot }: Attempt): Generation | undefined {
    const live = job.generation("live");
    return snapshot.live || live?.id !== atStart ? live : undefined;
  }

  /** What a dry run has read of each slice, in place of a shadow. */
  const unsaved = new Map<Slice, readonly Rows[]>();

  /** `own` is the job that reads it. */
  async function stageIn(own: Job, attempt: Attempt, shadow: string, slice: Slice): Promise<Staging | LeftAlone> {
    const run = { ...runOf(attempt), job: own };
    const live = current(attempt);
    const { where } = attempt.spec.definition;
    const blocker =
      live && (undecidedBlocker(live, where, "range") ?? shownBlocker(job, live, attempt.spec.definition));
    if (blocker) throw new Blocked(blocker);
    const reading = await origin.read(run, slice, live?.columns ?? []);
    if ("status" in reading) return reading;
    const { parts, before, ...facts } = reading;
    const bench = await own.bench();
    let rows = 0;
    for (const { from } of parts) rows += await bench.count(from);
    // After `where` has narrowed, only the guard on the whole can tell excluded rows from lost ones.
    if (!live || isWhereWithin(live.definition.where, where)) guardSlice(run, before, rows);
    const trimmed = live !== undefined && warnOfNewColumns(run, live, parts);
    return shadowWrites.runExclusive(async () => {
      lastStamp = Math.max(Math.floor(job.context.now()), lastStamp + 1);
      const addition = { shadow, live, parts, stamp: lastStamp };
      if (attempt.dryRun) unsaved.set(slice, (await shadowParts(run, addition, live?.columns ?? [])).parts);
      else await addToShadow(run, addition);
      return { ...facts, rows, stamp: lastStamp, trimmed };
    });
  }

  /** The table that the slices go into, and their rows under the columns that it will have. */
  async function freshRows(
    attempt: Attempt,
    shadowId: string,
    staged: readonly StagedSlice[],
  ): Promise<{ readonly live: Generation; readonly fresh: Rows }> {
    const run = runOf(attempt);
    const held = current(attempt);
    if (held && attempt.dryRun) {
      const parts = staged.flatMap(({ slice }) => unsaved.get(slice) ?? []);
      return { live: held, fresh: await unionOf(await job.bench(), parts, await columnsFor(run, held.columns, parts)) };
    }
    const shadow = job.state.generations.get(shadowId);
    const live = held ?? (await createEmptyTable(run, shadow.columns));
    return { live, fresh: await shadowRows(run, shadow, staged, unify(live.columns, [shadow]).columns) };
  }

  async function publish(attempt: Attempt, shadowId: string, staged: readonly StagedSlice[]): Promise<void> {
    // A first delivery has no table to compare its slices with, and a dry run must not make one.
    if (attempt.dryRun && !current(attempt)) return countStaged(attempt, staged);
    const bench = await job.bench();
    const { live, fresh } = await freshRows(attempt, shadowId, staged);
    const { columns } = fresh;
    const { held, stale, others, splitsGroups, explained, ...rest } = await origin.replacement(
      runOf(attempt),
      live,
      staged,
      fresh,
    );
    const revision = await revise(bench, {
      definition: attempt.spec.definition,
      fresh,
      stale,
      others,
      splitsGroups,
      compared: withoutLoadTime(columns),
      held: (match) => table.held(live, columns, { match }),
    });
    const sums = await sumsBySlice(bench, held, rest.label);
    const slices = new Map(staged.map(({ slice }) => [slice, sums.get(slice)]));
    await commitRevision({ ...runOf(attempt), forecast: { ...NO_WORK, ...explained } }, live, {
      ...revision,
      ...rest,
      slices,
    });
    countStaged(attempt, staged);
    attempt.done.filesRemoved += [...(rest.records ?? [])].filter(({ pending }) => pending === "remove").length;
  }

  return {
    ...origin,
    suits({ columns }: Generation): boolean {
      const live = job.generation("live");
      const fits = ({ name, type }: Column): boolean => {
        const own = columnNamed(columns, name);
        return own !== undefined && sqlType(widen(own.type, type) ?? type) === sqlType(own.type);
      };
      return !live || columns.length === 0 || (live.columns.length === columns.length && live.columns.every(fits));
    },
    // A dry run's rows must outlast the slice, so they stay on the run's own workbench.
    stage: (attempt, ...rest) =>
      attempt.dryRun ? stageIn(job, attempt, ...rest) : job.apart((own) => stageIn(own, attempt, ...rest)),
    outdated(attempt, shadowId, staged): Promise<Slice[]> {
      const shadow = job.state.generations.get(shadowId);
      return origin.outdated(runOf(attempt), staged, () => shadowRows(runOf(attempt), shadow, staged, shadow.columns));
    },
    publish,
  };
}

/** The shrink guard, for one slice. */
function guardSlice({ job, attempt }: TableRun, before: number, after: number): void {
  const shrinkage = { unit: "row", of: "slice", before, after, removed: Math.max(0, before - after) } as const;
  const blocker = attempt.consent.allowShrink ? undefined : shrinkBlocker(shrinkage, job.transfer.backfill.maxShrink);
  if (blocker) throw new Blocked(blocker);
}
