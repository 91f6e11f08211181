import type { Logger } from "pino";
import type { State } from "../../../state/state.js";
import type { Config } from "../../config/config.js";
import type { ConnectionWatch } from "../connections/connection-watch.js";

/** Hears how far a long step has got. */
export interface Progress {
  start(label: string, total: { readonly files: number; readonly bytes: number }): void;
  /** One more file is done. */
  advance(bytes: number): void;
  stop(): void;
}

export type Log = Pick<Logger, "debug" | "info" | "warn" | "error">;

/** Keeps a run's log in the state. */
export interface Journal {
  /** What has been logged so far, and all that follows, belongs to this run. */
  open(run: string): void;
  /** What follows belongs to the next run, if there is one. */
  close(): void;
}

/** What every engine function works with, for the length of one command. */
export interface Context {
  readonly config: Config;
  /** The config as its file has it now, or the last valid one. */
  latestConfig(): Config;
  readonly state: State;
  readonly log: Log;
  readonly progress: Progress;
  readonly journal?: Journal;
  /** Hears of the calls to sources and shares. */
  readonly watch?: ConnectionWatch;
  readonly signal: AbortSignal;
  /** Who gave the command. */
  readonly actor: string;
  now(): number;
  /** How long a run waits for another one to let go of an entity, in milliseconds. */
  readonly leaseWait: number;
}

/** Whether a command only reads the state, or may also create and change it. */
export type StateMode = "reads" | "writes";

export const SCHEDULE_ACTOR = "schedule";
