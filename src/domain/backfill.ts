import type { Consent } from "./consent.js";
import type { Definition } from "./definition.js";
import type { Trigger } from "./plan.js";
import { joinSlices, type Slice, type SliceRange } from "./slices.js";

export const SLICE_ORDERS = ["newest", "oldest"] as const;
export const REPROCESS = ["none", "failed", "completed"] as const;

export const UNFINISHED = ["scheduled", "running", "paused"] as const;
export const BACKFILL_STATUSES = [...UNFINISHED, "succeeded", "failed", "cancelled"] as const;
export type BackfillStatus = (typeof BACKFILL_STATUSES)[number];

export function isUnfinished(status: BackfillStatus): boolean {
  return UNFINISHED.some((one) => one === status);
}

/** In what order a range backfill loads its slices, how many at once, and which it reloads. */
export interface SliceOptions {
  readonly order: (typeof SLICE_ORDERS)[number];
  /** Oldest first, each published before the next is read, and stopping at a failure. */
  readonly sequential: boolean;
  /** How many slices are read at once. */
  readonly maxActive: number;
  /** Which slices to redo: `none` (only those never loaded), `failed` ones too, or `completed` ones as well. */
  readonly reprocess: (typeof REPROCESS)[number];
}

/** What a user asks for. Without a `range`, it is a full backfill. */
export interface BackfillRequest extends Consent, Partial<SliceOptions> {
  readonly range?: { readonly from?: string; readonly to?: string };
  /** When to start: ISO 8601, in the transfer's time zone unless it gives an offset. */
  readonly at?: string;
  readonly description?: string;
  /** Settings outside the definition, as the YAML would spell their values. */
  readonly set?: Readonly<Record<string, string>>;
  readonly ignoreOverlap?: boolean;
  readonly ignoreSchedule?: boolean;
}

/** A `BackfillRequest` with its defaults filled in, as it is stored with the backfill. */
export interface BackfillOptions extends SliceOptions {
  readonly mode: "full" | "range" | "repair";
  /** The range's ends, at the grain of the entity's slices. `gateBlockers` refuses a range that lacks one. */
  readonly from: Slice | null;
  readonly to: Slice | null;
  readonly trigger: Trigger | null;
  readonly description: string | null;
  readonly author: string | null;
  readonly startAt: number | null;
  readonly ignoreOverlap: boolean;
  readonly ignoreSchedule: boolean;
  readonly overrides: Readonly<Record<string, string>>;
  /** The settings outside the definition as they were when the backfill was created, with `overrides` applied. */
  readonly settings: object | null;
  readonly definition: Definition | null;
}

export const DEFAULT_BACKFILL_OPTIONS: BackfillOptions = {
  mode: "full",
  from: null,
  to: null,
  order: "newest",
  sequential: false,
  maxActive: 1,
  reprocess: "completed",
  trigger: null,
  description: null,
  author: null,
  startAt: null,
  ignoreOverlap: false,
  ignoreSchedule: false,
  overrides: {},
  settings: null,
  definition: null,
};

/** A backfill's range. Undefined unless both ends are given, and in order. */
export function rangeOf(options: Pick<BackfillOptions, "from" | "to"> | undefined): SliceRange | undefined {
  const { from = null, to = null } = options ?? {};
  return from !== null && to !== null && from <= to ? { from, to } : undefined;
}

/** What a publication did to the data that consumers had. */
export interface Impact {
  /** The slices that changed. Null when any slice may have. */
  readonly changed: readonly Slice[] | null;
  readonly schemaChanged: boolean;
}

export function joinImpacts(before: Impact | null | undefined, { changed, schemaChanged }: Impact): Impact {
  return {
    changed: joinSlices(before ? before.changed : [], changed),
    schemaChanged: schemaChanged || before?.schemaChanged === true,
  };
}
