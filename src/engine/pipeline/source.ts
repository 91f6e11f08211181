import type { NoteName } from "../../../state/entities.js";
import type { SpillMap } from "../../../state/spill-map.js";
import type { Circumstances } from "../../domain/consent.js";
import type { Definition } from "../../domain/definition.js";
import type { Difference } from "../../domain/drift.js";
import type { Generation } from "../../domain/generation.js";
import type { LedgerRecord } from "../../domain/ledger.js";
import type { Extent, Forecast } from "../../domain/plan.js";
import type { GlobEffect } from "../../domain/reasons.js";
import type { EntitySnapshot, RunSpec } from "../../domain/run-spec.js";
import type { Shrinkage } from "../../domain/shrink.js";
import type { Stoppable } from "../tasks/stop.js";
import type { Attempt } from "./attempt.js";
import type { SliceSource } from "./slices.js";

/**
 * The reading half of a delivery. A source finds what is new and what is gone, and reads it. It writes nothing that
 * consumers can see: it hands an `Update` to the target.
 *
 * `Update` and `Shadow` are what it shares with a target, and come from files.ts or rows.ts. `Work` and `SliceWork` are
 * the details of its own plans, which only it reads.
 */
export interface Source<Update = unknown, Shadow = unknown, Work = unknown, SliceWork = unknown> {
  /** The config's definition, with what only the source knows, such as a view's text. */
  define(): Promise<Defined>;
  /** Fails unless the source can be read. */
  probe(): Promise<void>;
  /** Fails with `superseded` if the source is no longer as `define` found it. It is called before each commit. */
  confirm(): Promise<void>;
  /** Drops what `define` and `plan` have cached, so that the next call asks the source again. */
  forget(): void;

  /** Plans a sync, a full backfill or the rollback of one. It changes nothing. */
  plan(snapshot: EntitySnapshot, spec: RunSpec): Promise<SourcePlan<Work>>;
  /** Reads what a plan names. */
  read(plan: SourcePlan<Work>, attempt: Attempt): Promise<Stoppable<Update>>;

  /** Its part in range backfills and in finding gaps. */
  readonly slices: SliceSource<Update, Shadow, SliceWork>;
  /** Compares the source with what has been delivered, for `verify`. It changes nothing in the share. */
  audit(live: Generation, spec: RunSpec): Promise<Audit<Update>>;
  /** What a range backfill or a repair delivered that the source can't give again, and that its rollback would lose. */
  lostByUndoing(live: Generation, displaced: Generation): Promise<Extent>;
  /** The update that takes back one commit of a range backfill or a repair. */
  undo(step: UndoStep, attempt: Attempt): Promise<Update>;
}

export interface Defined {
  /** Where the source couldn't be asked, its part is as the live generation has it. */
  readonly definition: Definition;
  /** Why the source couldn't be asked. */
  readonly unreachable?: string;
  /** What the source won't show. */
  readonly hidden?: string;
}

/** What a source has found that a run would do. It is data, which a dry run shows and a real run carries out. */
export interface SourcePlan<Work = unknown> {
  readonly forecast: Forecast;
  readonly circumstances: Circumstances;
  /** The changes in size that are certain before anything is read, for the shrink guard. */
  readonly sizes?: readonly Shrinkage[];
  readonly globs?: GlobEffect;
  readonly observations?: Observations;
  readonly work: Work;
}

/** What planning has learned of a source of files. A real run stores it even if it is then blocked. */
export interface Observations {
  /** Ledger records that now say more: a file is missing for the first time, or is back. */
  readonly records: SpillMap<LedgerRecord>;
  /** The entity's notes to set, or with `undefined` to clear. */
  readonly notes: readonly (readonly [NoteName, string | undefined])[];
}

/** A comparison of the source, the ledger and the share. */
export interface Audit<Update = unknown> {
  readonly differences: readonly Difference[];
  /** What the next sync will deliver by itself, which is no drift. */
  readonly pending: { readonly files: number; readonly rows: number };
  readonly warnings: readonly string[];
  /** The update that removes the differences that can be repaired. */
  readonly repair: Update;
}

export interface UndoStep {
  readonly live: Generation;
  /** What the commit took out of the live generation. */
  readonly displaced: Generation;
  readonly forecast: Forecast;
  /** This step's commit also ends the rollback. Otherwise a resumed rollback would go on to the backfill before. */
  readonly finishes: boolean;
}
