import type { Definition } from "../../domain/definition.js";
import type { Difference } from "../../domain/drift.js";
import type { Generation } from "../../domain/generation.js";
import type { AuditReads, Extent, Forecast } from "../../domain/plan.js";
import type { EntitySnapshot, RunSpec } from "../../domain/run-spec.js";
import type { SliceRange } from "../../domain/slices.js";
import type { Column } from "../../domain/type-model.js";
import type { Stoppable } from "../tasks/stop.js";
import type { Attempt } from "./attempt.js";
import type { RecoverySource } from "./recovery.js";
import type { SliceSource } from "./slices.js";
import type { SourcePlan } from "./source-plan.js";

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

  /** The source's columns, under the config's names, if they are known without reading data. Absent where files are copied. */
  columns?(): Promise<readonly Column[] | undefined>;

  /** Plans a sync, a full backfill or the rollback of one. It changes nothing. */
  plan(snapshot: EntitySnapshot, spec: RunSpec): Promise<SourcePlan<Work>>;
  /** Reads what a plan names. */
  read(plan: SourcePlan<Work>, attempt: Attempt): Promise<Stoppable<Update>>;

  /** The source's part in range backfills and in finding gaps. */
  readonly slices: SliceSource<Update, Shadow, SliceWork>;
  /** Absent if what the source delivers isn't archived as rows. */
  readonly recovery?: RecoverySource;
  /** Compares the source with what has been delivered, for `verify`. It changes nothing in the share. With a range in `spec`, it is of those slices. */
  audit(live: Generation, spec: RunSpec): Promise<Audit<Update>>;
  /** What `audit` would read of a source of files. It reads none of them. */
  auditReads?(live: Generation, range: SliceRange | undefined): Promise<AuditReads>;
  /** What a range backfill or a repair delivered that the source can't give again, and that its rollback would lose. */
  lostByUndoing(live: Generation, displaced: Generation): Promise<Extent>;
  /** The update that takes back one commit of a range backfill or a repair. */
  undo(step: UndoStep, attempt: Attempt): Promise<Update>;
}

/** An entity's definition, as `Source.define` has completed it. */
export interface Defined {
  /** If the source is unreachable, the source's part of this is copied from the live generation. */
  readonly definition: Definition;
  /** Why the source couldn't be asked. */
  readonly unreachable?: string;
  /** A warning that the source hides a view's text, or what lies beneath it, so that changes there go unseen. */
  readonly hidden?: string;
  /** What a backfill would read better than the live table holds it, as far as the source's description shows. */
  readonly improvements?: readonly string[];
}

/** A comparison of the source, the ledger and the share. */
export interface Audit<Update = unknown> {
  readonly differences: readonly Difference[];
  /** What the next sync will deliver by itself, which is no drift. */
  readonly pending: { readonly files: number; readonly rows: number };
  /** The share is as it was delivered, and all the drift ends with the next sync that reconciles. */
  readonly isLag?: boolean;
  readonly warnings: readonly string[];
  /** The update that removes the differences that can be repaired. */
  readonly repair: Update;
}

/** One commit of a range backfill or a repair, to be rolled back. */
export interface UndoStep {
  readonly live: Generation;
  /** What the commit took out of the live generation. */
  readonly displaced: Generation;
  readonly forecast: Forecast;
  /** This step's commit also ends the rollback. Otherwise a resumed rollback would go on to the backfill before. */
  readonly finishes: boolean;
}
