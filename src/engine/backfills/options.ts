import type { Selected } from "../../config/config.js";
import { runSettings } from "../../config/run-settings.js";
import { advice, option } from "../../domain/advice.js";
import {
  type BackfillOptions,
  type BackfillRequest,
  DEFAULT_BACKFILL_OPTIONS,
  rangeOf,
} from "../../domain/backfill.js";
import { FreshetError } from "../../domain/errors.js";
import { parseInstant } from "../../domain/instant.js";
import type { Advice } from "../../domain/next-step.js";
import { quoted } from "../../domain/phrases.js";
import { firstSlice, lastSlice, parseSlice, type Slice } from "../../domain/slices.js";
import type { Context } from "../context/context.js";
import { slicingOf } from "../entity/slicing.js";

/** Parses a backfill request for one entity. A malformed one throws a usage error. plan/gate.ts blocks unwise ones. */
export function backfillOptions({ actor }: Context, selected: Selected, request: BackfillRequest): BackfillOptions {
  const { range, sequential = false, maxActive = 1, reprocess = "completed", set = {} } = request;
  if (sequential && (request.order === "newest" || maxActive > 1)) {
    const problem = advice`${option("sequential")} goes oldest first, one slice at a time.`;
    throw new FreshetError("usage", problem, advice`Leave out ${option("order")} and ${option("maxActive")}.`);
  }
  const { grain } = slicingOf(selected);
  return {
    ...DEFAULT_BACKFILL_OPTIONS,
    mode: range ? "range" : "full",
    from: range?.from === undefined ? null : firstSlice(periodOf("from", range.from), grain),
    to: range?.to === undefined ? null : lastSlice(periodOf("to", range.to), grain),
    order: sequential ? "oldest" : (request.order ?? "newest"),
    sequential,
    maxActive,
    reprocess,
    description: request.description ?? null,
    author: actor,
    startAt: request.at === undefined ? null : instantOf(request.at, selected.transfer.timezone),
    ignoreOverlap: request.ignoreOverlap ?? false,
    ignoreSchedule: request.ignoreSchedule ?? false,
    overrides: set,
    settings: runSettings(selected, set),
  };
}

/** The options of a repair, of all slices or of a `range`. */
export function repairOptions(context: Context, selected: Selected, range: BackfillRequest["range"]): BackfillOptions {
  const options = backfillOptions(context, selected, { range });
  if (range && !rangeOf(options))
    throw new FreshetError("usage", "The range needs both its ends, the earlier one first.", "Or give neither.");
  return { ...options, mode: "repair" };
}

/** Parses the hour, day or month that a command-line flag gives, or throws a usage error. */
export function periodOf(field: string | Advice, text: string): Slice {
  const period = parseSlice(text);
  if (period) return period;
  const forms = "Give a day such as 2026-09-03, an hour such as 2026-09-03T14, or a month such as 2026-09.";
  throw new FreshetError(
    "usage",
    advice`${typeof field === "string" ? option(field) : field} ${quoted(text)} is not a date.`,
    forms,
  );
}

function instantOf(text: string, timezone: string): number {
  const instant = parseInstant(text, timezone);
  if (instant !== undefined) return instant;
  const forms = `Give one such as 2026-09-03T02:00, which is read in ${timezone}, or 2026-09-03T02:00:00Z.`;
  throw new FreshetError("usage", advice`${option("at")} ${quoted(text)} is not a time.`, forms);
}
