import type { ErrorData } from "../domain/errors.js";
import type { Names } from "../domain/run.js";

/** The name of the one activity. */
export const ACTIVITY = "freshetUnit";

/** All that Temporal is told of a unit. The unit itself is in the scratch store. */
export interface UnitMessage extends Names {
  readonly version: string;
  /** Of the definition as the config has it. */
  readonly fingerprint: string;
  /** The entity's folder in the scratch store, and the unit's id. */
  readonly folder: string;
  readonly unit: string;
}

/** All that Temporal is told of an attempt. */
export interface AttemptReport {
  readonly status: "done" | "retry" | "failed";
  readonly worker: string;
  /** The attempt's folder, which has its outcome. */
  readonly attempt: string;
  /** Only where no outcome could be stored. */
  readonly error?: ErrorData;
}

/** A worker's hold on one attempt. */
export interface AttemptContext {
  /** From 1. */
  readonly attempt: number;
  /** How long after a heartbeat the attempt is given up for dead, in milliseconds. */
  readonly timeout: number;
  /** Aborts when the unit is cancelled, and when the worker stops. */
  readonly signal: AbortSignal;
  /** Sends a heartbeat, and gives Temporal's answer: whether the attempt is still wanted. */
  confirm(): Promise<boolean>;
}

export interface QueueLog {
  debug(facts: object, message: string): void;
  warn(facts: object, message: string): void;
}

export interface ServeQueueOptions {
  readonly name: string;
  /** How many at once. */
  readonly units: number;
  readonly signal: AbortSignal;
  readonly log: QueueLog;
  ready(): void;
  /** It never throws. */
  handle(unitMessage: UnitMessage, context: AttemptContext): Promise<AttemptReport>;
}
