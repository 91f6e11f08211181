import type { Impact } from "./backfill.js";
import type { Delivered } from "./delivered.js";
import type { Failure } from "./failure.js";
import type { Advice } from "./next-step.js";
import type { Blocker, Extent, ForecastLine, NextExpiry, RunKind, Trigger } from "./plan.js";
import type { Reason } from "./reasons.js";
import type { SliceState } from "./slice-state.js";
import type { Warned } from "./warnings.js";
import type { WithdrawalReport } from "./withdrawal.js";

export interface Names {
  readonly transfer: string;
  readonly entity: string;
}

/** Why a backfill is recommended, and what one would do now. A figure is null where it isn't known. */
export interface Recommendation {
  readonly reasons: readonly Reason[];
  /** The fingerprint of the definition that the recommendation is about. */
  readonly fingerprint: string | null;
  /** What a backfill would read. Null while the source can't be read. For a table source, both members are null. */
  readonly load: { readonly files: number | null; readonly bytes: number | null } | null;
  readonly loss: Extent | null;
  readonly kept: Extent | null;
  readonly excluded: Extent | null;
  readonly deleted: Extent | null;
  readonly irreplaceable: Extent | null;
  readonly nextExpiry: NextExpiry | null;
  /** These figures in words. */
  readonly forecast: readonly ForecastLine[];
}

export const RUN_STATUSES = ["scheduled", "running", "succeeded", "failed", "blocked", "cancelled", "paused"] as const;

/** The record of one run. A backfill or rollback that has published anything also has the fields of `Impact`. */
export interface Run extends Warned, Names, Partial<Impact> {
  readonly id: string;
  readonly kind: RunKind;
  readonly trigger: Trigger | null;
  readonly backfillId: string | null;
  /** Who started it: a user, a token's name, or `schedule`. */
  readonly actor?: string;
  /** A run is `cancelled` or `paused` with its backfill. It then has an `error` or a blocker that says so. */
  readonly status: (typeof RUN_STATUSES)[number];
  readonly files: { readonly loaded: number; readonly removed: number };
  /** Rows read from the source, before winners are picked. */
  readonly rows: { readonly loaded: number };
  readonly bytes: { readonly loaded: number };
  /** What changed for the customer: the sum of the run's receipts. Absent in a run from before there were receipts. */
  readonly delivered?: Delivered;
  /** The expired data that a published run dropped, or that a blocked one would have. */
  readonly loss: Extent;
  readonly kept: Extent;
  /** What the run withdrew or put back, before anything else. That stands however the run ended. */
  readonly withdrawal?: WithdrawalReport;
  /** For a backfill or a rollback: what its plan said. */
  readonly forecast?: readonly ForecastLine[];
  /** A range backfill's slices. */
  readonly slices?: readonly SliceState[];
  readonly blockers: readonly Blocker[];
  readonly error?: Failure;
  /** The recommendation that remains after the run. */
  readonly recommendation?: Recommendation;
  readonly startedAt: string;
  readonly finishedAt: string | null;
}

export type EventName =
  | "backfill.recommended"
  | "backfill.flagged"
  | "backfill.unflagged"
  | "backfill.published"
  | "backfill.abandoned"
  | "backfill.scheduled"
  | "backfill.paused"
  | "backfill.resumed"
  | "backfill.cancelled"
  | "backfill.retried"
  | "backfill.deleted"
  | "schedule.paused"
  | "schedule.resumed"
  | "config.edited"
  | "drift.found"
  | "source.stale"
  | "gap.found"
  | "gap.dismissed"
  | "rollback.published"
  | "recommendation.cleared"
  | "recommendation.dismissed"
  | "schema.changed"
  | "share.adopted"
  | "share.erased"
  | "share.pruned"
  | "share.withdrawn"
  | "undo.published"
  | "undo.cleared"
  | "archive.recovered"
  | "access.granted"
  | "access.revoked"
  | "entity.renamed"
  | "entity.retired"
  | "entity.reinstated"
  | "share.purged"
  | "previous.dropped";

export interface Occurrence extends Advice {
  readonly event: EventName;
  readonly details?: Readonly<Record<string, unknown>>;
  /** Who ran the command that led to it. */
  readonly actor?: string;
}

export interface Event extends Names, Occurrence {
  readonly id: number;
  readonly at: string;
}

export interface LogLine {
  readonly at: string;
  readonly level: "debug" | "info" | "warn" | "error";
  readonly message: string;
  /** The message again, if it is known to quote no data. */
  readonly alertText?: string;
  readonly fields: Readonly<Record<string, unknown>>;
}

export function labelOf({ transfer, entity }: Names): string {
  return `${transfer}.${entity}`;
}

/** A key for maps of entities. Unlike a label, it can't be the same for two whose names have dots. */
export function namesKey({ transfer, entity }: Names): string {
  return JSON.stringify([transfer, entity]);
}
