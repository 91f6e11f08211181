import type { Problem } from "../../config/problems.js";
import type { Run } from "../../domain/run.js";
import type { BackfillSummary } from "../backfills/view.js";

/** What is going on, from the state alone. It asks no source or share, so it is cheap enough to poll. */
export interface Activity {
  readonly config: ConfigStanding;
  readonly transfers: readonly TransferActivity[];
  /** Alerts that wait in the outbox, and how many of those have failed at least once. */
  readonly alerts: { readonly waiting: number; readonly failing: number };
}

export interface ConfigStanding {
  /** While the file is broken the last good config runs on. This says what is wrong with the file. */
  readonly error: { readonly message: string; readonly problems: readonly Problem[] } | null;
}

export interface TransferActivity {
  readonly name: string;
  readonly source: string;
  readonly share: string;
  readonly timezone: string;
  readonly schedule: ScheduleStanding | null;
  /** Differs whenever its status, history or backfills may have changed. */
  readonly revision: string;
  readonly entities: readonly EntityActivity[];
}

export interface ScheduleStanding {
  readonly cron: string;
  readonly paused: boolean;
  /** Null while paused. After a failure it includes the backoff. */
  readonly nextRun: string | null;
  /** Scheduled runs that have failed in a row. */
  readonly failures: number;
}

export interface EntityActivity {
  readonly name: string;
  readonly running: boolean;
  /** Of the step in hand, while it runs. */
  readonly progress: Headway | null;
  /** As a run or the service last found it. */
  readonly recommended: boolean;
  readonly onNextRun: boolean;
  readonly lastRun: Run | null;
  readonly lastSuccessAt: string | null;
  /** Those that are scheduled, running or paused. */
  readonly backfills: readonly BackfillSummary[];
}

export interface Headway {
  readonly label: string;
  readonly done: { readonly files: number; readonly bytes: number };
  readonly total: { readonly files: number; readonly bytes: number };
}

export interface LogLine {
  readonly at: string;
  readonly level: "debug" | "info" | "warn" | "error";
  readonly message: string;
  readonly fields: Readonly<Record<string, unknown>>;
}
