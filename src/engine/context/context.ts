import type { Logger } from "pino";
import type { State } from "../../../state/state.js";
import type { Config } from "../../config/config.js";
import type { ConnectionWatch } from "../connections/connection-watch.js";
import type { SourceReads } from "./source-reads.js";

/** Receives the progress of a long step. */
export interface Progress {
  start(label: string, total: { readonly files: number; readonly bytes: number }): void;
  /** One more file is done. */
  advance(bytes: number): void;
  stop(): void;
}

export type Log = Pick<Logger, "debug" | "info" | "warn" | "error">;

/** Keeps a run's log in the state. */
export interface Journal {
  /** Stores the lines logged so far, and all later ones, under this run. */
  open(run: string): void;
  /** Ends the run's log. Later lines wait for the next `open`. */
  close(): void;
}

/** What every engine function works with, for the length of one command. */
export interface Context {
  readonly config: Config;
  /** The config as its file has it now, or the last valid one. */
  latestConfig(): Config;
  readonly state: State;
  readonly sourceReads: SourceReads;
  readonly log: Log;
  readonly progress: Progress;
  readonly journal?: Journal;
  /** Observes the calls to sources and shares, so that a silent one can be detected. */
  readonly watch?: ConnectionWatch;
  /** The config is an edit that hasn't been saved, so nothing that is found under it may be recorded. */
  readonly isDraft?: boolean;
  readonly signal: AbortSignal;
  /** Who gave the command. */
  readonly actor: string;
  now(): number;
  /** How long a run waits for an entity's lease, in milliseconds. */
  readonly leaseWait: number;
}

/** Whether a command only reads the state, or may also create and change it. */
export type StateMode = "reads" | "writes";

/** The actor that the history names for scheduled runs. */
export const SCHEDULE_ACTOR = "schedule";
