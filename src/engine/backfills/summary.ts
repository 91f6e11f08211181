import type { Backfill } from "../../../state/backfills.js";
import type { State } from "../../../state/state.js";
import { type BackfillOptions, type BackfillStatus, type Impact, isUnfinished } from "../../domain/backfill.js";
import { asWritten, type WrittenDefinition } from "../../domain/definition.js";
import type { NextStep } from "../../domain/next-step.js";
import type { Names } from "../../domain/run.js";
import type { SliceState, SliceStatus } from "../../domain/slice-state.js";
import { isCutOff } from "../entity/claims.js";
import { sliceStates } from "../entity/slicing.js";

/** A backfill as it is listed. */
export interface BackfillSummary
  extends Names,
    Omit<BackfillOptions, "mode" | "startAt" | "settings" | "definition">,
    Partial<Impact> {
  readonly id: string;
  readonly mode: BackfillOptions["mode"] | "rollback";
  readonly status: BackfillStatus;
  /** The backfill's process ended before the backfill did. The next run resumes it. */
  readonly interrupted: boolean;
  /** Why the backfill failed or was cancelled. */
  readonly message: string | null;
  /** The message without any value from the data, if that is known. */
  readonly alertText?: string;
  /** As in `Advice`. */
  readonly text?: string;
  readonly steps?: readonly NextStep[];
  readonly fingerprint: string;
  readonly sliceCounts: Partial<Record<SliceStatus, number>>;
  readonly createdAt: string;
  readonly startAt: string | null;
  readonly startedAt: string | null;
  readonly finishedAt: string | null;
  /** When the backfill's shadows and snapshots were freed. */
  readonly deletedAt: string | null;
}

/** A backfill as it is shown alone, with its config and its slices. */
export interface BackfillDetail extends BackfillSummary {
  /**
   * The config as it was when the backfill was created. `settings` are those outside the definition, with the
   * overrides; durations are in ms.
   */
  readonly config: Pick<BackfillOptions, "settings"> & { readonly definition: WrittenDefinition | null };
  readonly slices: readonly SliceState[];
}

export function summaryOf(state: State, backfill: Backfill): BackfillSummary {
  const { id, kind, status, message, alertText, advice, fingerprint } = backfill;
  const { mode, startAt, settings: _settings, definition: _definition, ...options } = backfill.options;
  const iso = (instant: number | null): string | null => (instant === null ? null : new Date(instant).toISOString());
  return {
    id,
    ...(state.entities.namesOf(backfill.entity) ?? { transfer: "", entity: "" }),
    mode: kind === "rollback" ? kind : mode,
    status,
    interrupted: isCutOff(state, backfill),
    message,
    ...(advice?.message === message && advice),
    ...(message !== null && alertText != null && { alertText }),
    ...options,
    ...backfill.impact,
    fingerprint,
    sliceCounts: state.slices.counts(id),
    createdAt: new Date(backfill.createdAt).toISOString(),
    startAt: iso(startAt),
    startedAt: iso(backfill.startedAt),
    finishedAt: isUnfinished(status) ? null : iso(backfill.updatedAt),
    deletedAt: iso(backfill.deletedAt),
  };
}

export function detailOf(state: State, backfill: Backfill): BackfillDetail {
  const { definition, settings } = backfill.options;
  const config = { definition: definition && asWritten(definition), settings };
  return { ...summaryOf(state, backfill), config, slices: sliceStates(state, backfill.id) };
}
