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

/** How the slices of a range are gone through. */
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

/** A request as it is kept with its backfill. */
export interface BackfillOptions extends SliceOptions {
  readonly mode: "full" | "range" | "repair";
  /** In the entity's slices. The gate refuses a range that lacks an end. */
  readonly from: Slice | null;
  readonly to: Slice | null;
  readonly trigger: Trigger | null;
  readonly description: string | null;
  readonly author: string | null;
  readonly startAt: number | null;
  readonly ignoreOverlap: boolean;
  readonly ignoreSchedule: boolean;
  readonly overrides: Readonly<Record<string, string>>;
  /** The settings outside the definition as they were at creation, with the overrides. */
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

/** Undefined unless both ends are given, and in order. */
export function rangeOf({ from, to }: Pick<BackfillOptions, "from" | "to">): SliceRange | undefined {
  return from !== null && to !== null && from <= to ? { from, to } : undefined;
}

/** What a publication did to the data that consumers had. */
export interface Impact {
  /** Null when any of it may have changed. */
  readonly changed: readonly Slice[] | null;
  readonly schemaChanged: boolean;
}

export function joinImpacts(before: Impact | null | undefined, { changed, schemaChanged }: Impact): Impact {
  return {
    changed: joinSlices(before ? before.changed : [], changed),
    schemaChanged: schemaChanged || before?.schemaChanged === true,
  };
}
