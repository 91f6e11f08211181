import type { Wording } from "../../domain/advice.js";
import type { Impact } from "../../domain/backfill.js";
import type { Consent } from "../../domain/consent.js";
import type { EntitySnapshot, RunSpec } from "../../domain/run-spec.js";
import type { Executor } from "../tasks/executor.js";

/** What a run has delivered. */
export interface RunCounts {
  readonly filesLoaded: number;
  readonly filesRemoved: number;
  readonly rows: number;
  readonly bytes: number;
}

export const NO_COUNTS: RunCounts = { filesLoaded: 0, filesRemoved: 0, rows: 0, bytes: 0 };

export function addCounts(total: RunCounts, more: Partial<RunCounts>): RunCounts {
  return {
    filesLoaded: total.filesLoaded + (more.filesLoaded ?? 0),
    filesRemoved: total.filesRemoved + (more.filesRemoved ?? 0),
    rows: total.rows + (more.rows ?? 0),
    bytes: total.bytes + (more.bytes ?? 0),
  };
}

/** Collects a run's counts and warnings as they arise, so that even a failed run can say how far it got. */
export interface RunReport {
  count(counts: Partial<RunCounts>): void;
  warn(warning: Wording): void;
  /** Reports that data which consumers may have read has been replaced. */
  published(impact: Impact): void;
}

/** One try at carrying out a plan. */
export interface Attempt extends RunReport {
  /** The id of the backfill or the rollback, which is the same in every try. For a sync, the id of the run. */
  readonly id: string;
  /** The entity after any adoption, so the share holds the `live` generation or nothing. */
  readonly snapshot: EntitySnapshot;
  readonly spec: RunSpec;
  readonly consent: Consent;
  readonly executor: Executor;
}
