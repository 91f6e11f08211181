import type { Change } from "../../../state/intents.js";
import type { SpillMap } from "../../../state/spill-map.js";
import type { Entry } from "../../domain/contents.js";
import type { Entitlement, Where } from "../../domain/entitlement.js";
import type { Generation } from "../../domain/generation.js";
import type { LedgerRecord } from "../../domain/ledger.js";
import type { Masks } from "../../domain/masks.js";
import type { Blocker, Forecast } from "../../domain/plan.js";
import type { MeasuredChange } from "../../domain/receipt.js";
import type { Layout } from "../../domain/retention.js";
import type { Sample } from "../../domain/sample.js";
import type { Shrinkage } from "../../domain/shrink.js";
import type { Column } from "../../domain/type-model.js";
import type { WithdrawalStep } from "../../domain/withdrawal.js";
import type { Commit } from "../../ports/table-share.js";
import type { WindowStand } from "../archive/window-clock.js";
import type { Job } from "../entity/job.js";
import type { Stoppable } from "../tasks/stop.js";
import type { Attempt, RunCounts } from "./attempt.js";
import type { RecoverySource } from "./recovery.js";

/**
 * The writing half of a delivery: an entity's folder or table in a share. It takes a source's `Update` through `check`
 * and `prepare`, and commit/commit.ts then commits what was prepared.
 */
export interface Target<Update = unknown, Shadow = unknown, Checked extends CheckedUpdate = CheckedUpdate>
  extends TargetStore {
  /** Works out what an update would make of the share, and fails if the share can't take it. It writes nothing. */
  check(update: Update, attempt: Attempt): Promise<Checked>;
  /**
   * Writes all that comes before the commit. A table's consumers see none of that. A file share has no transaction, so
   * its new files appear now, and only its removals wait for the commit.
   */
  prepare(checked: Checked, attempt: Attempt): Promise<Stoppable<Prepared>>;

  /** Opens the generation in the private place that a range backfill reads its slices into. */
  openShadow(generation: string, attempt: Attempt): Shadow;
  /** A shadow for a dry run, which writes nothing to the share. */
  previewShadow(attempt: Attempt): Shadow;
  /** Whether the shadow that an earlier attempt left still fits the live generation. */
  canResume(shadow: Generation): boolean;

  /** Reads from the share itself its columns and up to `limit` rows. A folder of copies has a row for each file. */
  sample(limit: number): Promise<Sample>;

  readonly pruner: Pruner;
  /** Absent where files are copied as they are. */
  readonly eraser?: Eraser;
}

/** Takes erased rows out of a share, once the live generation's contents have lost them. */
export interface Eraser {
  /** Prepares the commit that writes the table afresh. `changeFor` is told how many rows that removes. */
  republish(live: Generation, changeFor: (rows: number) => Omit<Change, "generation">): Promise<PendingCommit>;
  /** Prepares a commit that changes no row, and only moves the mark. */
  moveMark(live: Generation): PendingCommit;
  /** Has the share free the rows that earlier commits have deleted. */
  vacuum(): Promise<void>;
  /** See `TableShare.wipeStatistics`. */
  wipeStatistics(): Promise<string | undefined>;
}

/** What observing, recovering and cleaning up need of a target. */
export interface TargetStore {
  /**
   * Reads the share's mark. Gives undefined if the share holds nothing for the entity, and no mark if Freshet didn't
   * write the data.
   */
  inspect(): Promise<{ readonly mark?: string } | undefined>;
  /** Reads from the share itself what it holds, for when the state can't say. */
  inventory(): Promise<TargetInventory>;
  /** Moves into the archive what only the share has of an entity that Freshet wrote. Gives whether there was any. */
  archive?(warn?: (warning: string) => void): Promise<boolean>;
  /** Makes up for any segments that the entity needs and the archive has lost. Gives what to tell of that. */
  recoverArchive?(source: RecoverySource): Promise<string[]>;
  /** Brings the live ledger into line with the share after a run that was cut off. */
  reconcile?(live: Generation): Promise<void>;
  /** The ids of the generations in the private place. Other names may be among them. */
  generations(): Promise<string[]>;
  drop(generation: string): Promise<void>;
  /** Removes what finished or killed runs have left in the share. */
  tidy(): Promise<void>;
}

/** An update that a target has accepted and measured, and has not yet written. */
export interface CheckedUpdate {
  /** The share stays as it is, and at most the state changes. */
  readonly isIdle?: boolean;
  /** For the shrink guard. Absent if the plan has measured it already, or if nothing can shrink. */
  readonly size?: Shrinkage;
  /** Set if the update fails one of the entity's checks. */
  readonly blocker?: Blocker;
  /** The plan's forecast, with what reading has added to it. */
  readonly forecast?: Forecast;
  /** What counts as delivered once the commit has gone through. */
  readonly counts?: Partial<RunCounts>;
}

/** What is left to do once a target has written all that comes before the commit. */
export interface Prepared {
  /** Absent if there is nothing to commit. */
  readonly commit?: PendingCommit;
  /** What follows the commit, such as deleting files or granting readers. The next run repeats it if it is cut off. */
  finish?(): Promise<void>;
}

/** One change to the share and the state, ready for commit/commit.ts. */
export interface PendingCommit {
  readonly change: Change;
  /** The ledger records that change. */
  readonly records?: Iterable<LedgerRecord>;
  /** The entries that change. */
  readonly entries?: readonly Entry[];
  /** Makes the change in the share and moves its mark, in one step. Absent if only the state changes. */
  write?(commit: Commit): Promise<void>;
  /** How the commit gets its receipt: a table measures the change before `write`, and a file share has its `ledger`. */
  readonly receipt?: "ledger" | ((job: Job) => Promise<MeasuredChange>);
}

/** Takes excluded data out of the live generation, without the source. */
export interface Pruner {
  /** How many rows came from one of `files`, or aren't admitted by `where`. A share of files has none. */
  countRows(live: Generation, files: SpillMap<LedgerRecord>, where: Where): Promise<number>;
  /** How many rows, or in a share of files how many files, would be left. */
  countLeft(live: Generation, pruneSpec: PruneSpec): Promise<number>;
  /** The contents and the layout that a table would be left with, under `masks`. It reads no row. */
  remainder?(
    live: Generation,
    pruneSpec: PruneSpec,
    masks: Masks,
  ): Promise<{ readonly entries: readonly Entry[]; readonly layout: Layout }>;
  /** What keeps anything from being taken out for now, if something does. */
  blocker?(live: Generation): Blocker | undefined;
  /** Whether taking files out may leave keys without the older rows that are then due, since only the source has those. */
  lacksLosers?(live: Generation): Promise<boolean>;
  /** Whether a prune's commit would also let in a reader who has been added to the config. */
  admitsReaders?(): boolean;
  /** Prepares a prune's commit. `change` has the baseline and the evidence that stand afterwards. */
  prepare(live: Generation, pruneSpec: PruneSpec, change: Omit<Change, "generation">): Promise<PendingCommit>;
  /** Does what follows a prune's commit, also for an earlier prune that was cut off there. */
  finish(live: Generation): Promise<void>;
  /** Works out what moving a table's `last` windows to the present does. */
  planAgeing?(live: Generation): Promise<Ageing>;
}

export interface Ageing extends Pick<WindowStand, "quiet"> {
  /** Absent if the table stays as it is. Rows are `added` only if the clock has been put back. */
  readonly change?: { readonly removed: number; readonly added: number; prepare(): Promise<PendingCommit> };
}

/** What a prune removes: some files, and all that an entitlement leaves out. */
export interface PruneSpec extends Entitlement {
  readonly files: SpillMap<LedgerRecord>;
  /** Columns that `select` leaves out, and that are withheld rather than destroyed. */
  readonly spared: readonly string[];
  /** Consumers can read nothing that goes, so the share needn't be written to. */
  readonly isIdle: boolean;
  /** Set if what goes is only withdrawn. What an earlier withdrawal took, and this one doesn't, then comes back. */
  readonly withdrawal?: Pick<WithdrawalStep, "before" | "restoresRows"> & {
    readonly returning: SpillMap<LedgerRecord>;
  };
}

/** What a share holds for an entity, as read from the share itself and not from the state. */
export interface TargetInventory {
  readonly columns: readonly Column[];
  readonly rows: number;
  readonly files: number;
  readonly withheld?: readonly string[];
  readonly masked?: Masks;
  pages(): AsyncIterable<readonly LedgerRecord[]>;
}
