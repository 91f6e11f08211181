import type { SpillMap } from "../../../state/spill-map.js";
import type { State } from "../../../state/state.js";
import type { Entity, Route, Transfer } from "../../config/config.js";
import type { Failure } from "../../domain/failure.js";
import type { Generation, GenerationStatus } from "../../domain/generation.js";
import type { EntityAction, NextStep } from "../../domain/next-step.js";
import type { Names, Occurrence } from "../../domain/run.js";
import type { Slicing } from "../../domain/slicing.js";
import type { Workbench } from "../../workbench/session/workbench.js";
import type { ArchiveAccess } from "../archive/archive.js";
import type { Log, Progress } from "../context/context.js";
import type { Lease } from "./lease.js";

// The parts of a `Job` that functions ask for, so that each signature says what its function can touch.

/** What the config says of one entity. With only this, a function can do no I/O. */
export interface EntityConfig {
  readonly names: Names;
  /** `transfer.entity`, for messages. */
  readonly label: string;
  readonly transfer: Transfer;
  readonly entity: Entity;
  readonly route: Route;
  /** Where in the share the entity is delivered. */
  readonly place: string;
  readonly slicing: Slicing;
  /** How long the archive keeps what no share shows, in milliseconds. */
  readonly keepUnusedFor: number;
  /** A next step for this entity, to put in `advice`. */
  step(action: EntityAction): NextStep;
  readonly now: () => number;
}

/** An entity's records in the state. */
export interface EntityRecords extends EntityConfig {
  readonly state: State;
  /** The entity's id in the state. */
  readonly id: number;
  /** Absent in a dry run and in `status`, which must change nothing. */
  readonly lease: Lease | undefined;
  generation(status: GenerationStatus): Generation | undefined;
  /** Adds an event to the history, and raises its alert if it has one. */
  record(occurrence: Occurrence): void;
}

/** The archive, and temporary space that goes when the job ends. */
export interface Workspace extends EntityConfig, ArchiveAccess {
  /** A DuckDB instance with a scratch folder. */
  bench(): Promise<Workbench>;
  /** A map that moves to disk when it grows. */
  spillMap<Value extends { readonly key: string }>(): SpillMap<Value>;
}

/** How work reports what it is doing, and learns that it should stop. */
export interface Monitoring extends EntityConfig {
  readonly log: Log;
  readonly progress: Progress;
  /** Aborts when the command is interrupted, and when the lease is lost. */
  readonly signal: AbortSignal;
  /** A thrown value as it may be shown and stored, without secrets. */
  failure(error: unknown): Failure;
}
