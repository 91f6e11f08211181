import type { Wording } from "./advice.js";
import type { Advice } from "./next-step.js";
import { counted } from "./phrases.js";
import type { SliceState } from "./slice-state.js";
import type { Slice } from "./slices.js";
import type { Warned } from "./warnings.js";

export type RunKind = "sync" | "backfill" | "rollback";

/** What made a run a backfill or a rollback rather than a sync. */
export type Trigger = "firstRun" | "newPlace" | "requested" | "flagged" | "auto" | "resumed";

export interface Blocker extends Advice {
  readonly code:
    | "loss"
    | "ambiguous"
    | "shrink"
    | "check"
    | "foreignData"
    | "lostErasures"
    | "range"
    | "rollback"
    | "schedule"
    | "startTime"
    | "overlap"
    | "frozen"
    | "paused"
    | "superseded";
  /**
   * What blocks the run, and how to get past it. Alerts carry this text, so it may quote a value from the data only if
   * there is an `alertText`.
   */
  readonly message: string;
  /** The message without the value that it quotes. Empty in old records, of which that isn't known. */
  readonly alertText?: string;
  /** For the code `schedule`: the start of the next gap between scheduled runs that is long enough, if there is one. */
  readonly at?: string;
}

/** An amount of delivered data: how many files it came from, how many rows it has, and its first and last slice. */
export interface Extent {
  readonly files: number;
  readonly rows: number;
  readonly from: string | null;
  readonly to: string | null;
}

export const NOTHING: Extent = { files: 0, rows: 0, from: null, to: null };

export function isEmpty({ files, rows }: Extent): boolean {
  return files === 0 && rows === 0;
}

export function extend(extent: Extent, slice: string, rows: number): Extent {
  return join(extent, { files: 1, rows, from: slice, to: slice });
}

export function join(a: Extent, b: Extent): Extent {
  const slices = [a.from, a.to, b.from, b.to].filter((slice) => slice !== null).sort();
  return { files: a.files + b.files, rows: a.rows + b.rows, from: slices[0] ?? null, to: slices.at(-1) ?? null };
}

/** `20 files (2,000 rows, 2026-11-26 to 2026-12-15)`. */
export function describeExtent({ files, rows, from, to }: Extent): string {
  const dates = from === to ? from : `${from} to ${to}`;
  const details = [rows > 0 ? counted(rows, "row") : null, dates].filter((detail) => detail !== null);
  const [amount, ...rest] = files === 0 && rows > 0 ? details : [counted(files, "file"), ...details];
  return rest.length > 0 ? `${amount} (${rest.join(", ")})` : `${amount}`;
}

/** The first day on which the source will expire more of what it holds. */
export interface NextExpiry {
  readonly at: string;
  readonly files: number;
}

/** Stops a run that finds, only once it has read the data, that it needs a decision. */
export class Blocked extends Error {
  readonly blocker: Blocker;
  /** The blocker's message without the value from the data that it quotes, if it quotes one. */
  readonly alertText: string;

  constructor(blocker: Blocker, alertText: string = blocker.alertText ?? blocker.message) {
    super(blocker.message);
    this.blocker = alertText === blocker.message ? blocker : { ...blocker, alertText };
    this.alertText = alertText;
  }
}

/** What a run would do, as found by inspecting the source and the share. `describeForecast` puts it into words. */
export interface Forecast extends Pick<Plan, "frozen" | "slices" | "rowsToRead" | "nextExpiry" | "blockers"> {
  readonly warnings: readonly Wording[];
  readonly files: { readonly toLoad: number; readonly toRemove: number };
  readonly bytes: { readonly toLoad: number };
  /** For a backfill that is previewed or recommended: what it reads and writes. */
  readonly repair?: Repair;
  /** From a dry run that has read the rows. */
  readonly rows?: { readonly toLoad?: number; readonly before: number; readonly after: number };
  /** A rebuild from files found none to load, so it would empty the share. */
  readonly empties?: boolean;
  readonly loss: Extent;
  /** Why `loss` can't be counted, if it can't. */
  readonly uncounted?: string;
  readonly kept: Extent;
  /** Which rows of the expired data a rebuild that keeps it would show, but the archive lacks. */
  readonly missingHistory?: string;
  readonly waiting?: Waiting;
  readonly excluded: Extent;
  /** The part of `excluded` that the source no longer has. Absent if that couldn't be found out. */
  readonly excludedAndGone?: Extent;
  /** Columns that the share shows, and that go because `select` leaves them out. */
  readonly excludedColumns?: readonly string[];
  readonly deleted: Extent;
  /** A full backfill has looked for the share's rows in its source table, and so knows `deleted`. */
  readonly isDeletedCounted?: boolean;
  /** What a rollback takes out, and the next sync loads again. */
  readonly reloadable?: Extent;
  /** Where each file belongs to one slice: the slices that have an expired, excluded, deleted or frozen file. */
  readonly dates?: Readonly<Partial<Record<"expired" | "excluded" | "deleted" | "frozen", ReadonlySet<Slice>>>>;
}

/** The delivered files that a comparison reads from the source. */
export interface AuditReads {
  readonly files: number;
  readonly bytes: number;
  /** How many others the source no longer has as they were delivered. */
  readonly unreadable: number;
}

export interface Repair {
  /** How many of the files to load the archive lacks. Absent for a table source, and if the archive can't be asked. */
  readonly unarchived?: number;
  /** From a table: the archive has the rows, so only those that have changed are read. */
  readonly onlyChanges?: true;
  readonly writes: "differences" | "generation";
}

/** The delivered files that count as expired only because a change to them waits for a `readyWhen` marker. */
export interface Waiting {
  readonly files: number;
  readonly marker: string;
}

/** Says how much of `lost` is only waiting for a `readyWhen` marker. Undefined if none of it is. */
export function describeWaiting(lost: Extent, waiting: Waiting | undefined): string | undefined {
  if (!waiting?.files) return undefined;
  const wait = `for ${waiting.marker} to be written`;
  return waiting.files >= lost.files
    ? `This has changed in the source, and waits ${wait}`
    : `Of this, the change to ${counted(waiting.files, "file")} waits ${wait}, and the source can't give the rest again`;
}

export const NO_WORK: Forecast = {
  files: { toLoad: 0, toRemove: 0 },
  bytes: { toLoad: 0 },
  loss: NOTHING,
  kept: NOTHING,
  excluded: NOTHING,
  deleted: NOTHING,
  nextExpiry: null,
  blockers: [],
  warnings: [],
};

/** Used in place of an `Extent` that couldn't be counted. */
export const UNCOUNTED = { files: null, rows: null, from: null, to: null } as const;
export type Uncounted = typeof UNCOUNTED;

export function ifCounted(extent: Extent | Uncounted): Extent | undefined {
  return extent.files === null ? undefined : extent;
}

export const TOPICS = [
  "unknown",
  "load",
  "repair",
  "kept",
  "missingHistory",
  "frozen",
  "loss",
  "excluded",
  "deleted",
  "reloadable",
  "rows",
  "nextExpiry",
] as const;

/** One statement about a plan, ready to show. */
export interface ForecastLine {
  readonly topic: (typeof TOPICS)[number];
  readonly label: string;
  readonly text: string;
}

/** What a plan loads, keeps and removes. A figure is null where it isn't known, or doesn't apply. */
export interface Figures {
  readonly files: { readonly toLoad: number | null; readonly toRemove: number | null };
  readonly bytes: { readonly toLoad: number | null };
  /** For a table share. Only a dry run that has read the rows knows `toLoad` and `after`. */
  readonly rows: { readonly toLoad: number | null; readonly before: number | null; readonly after: number | null };
  /** Expired data that won't come back. */
  readonly loss: Extent | Uncounted;
  /** Expired data that will be carried over. */
  readonly kept: Extent | Uncounted;
  /** Data that goes because the definition no longer selects it. */
  readonly excluded: Extent | Uncounted;
  /** Data that goes because it was deleted from the source before it was due to expire. */
  readonly deleted: Extent | Uncounted;
  /** Of all the data that goes, the part that the source can't give again. */
  readonly irreplaceable: Extent | Uncounted;
  /** These figures in words. */
  readonly forecast: readonly ForecastLine[];
}

/** The generation that a rollback would make live. */
export interface Restoration {
  readonly builtAt: string;
  /** Whether a rollback replaced it, so that this one brings back what that took back. */
  readonly rollsForward: boolean;
  readonly message: string;
}

/** What a run would do, as a dry run prints it. */
export interface Plan extends Figures, Warned {
  readonly transfer: string;
  readonly entity: string;
  readonly kind: RunKind;
  readonly trigger: Trigger | null;
  /** The fingerprint of the definition that was planned. Consent that names it is refused for any other definition. */
  readonly fingerprint: string;
  /** For a rollback to the previous generation: which one that is. */
  readonly restores?: Restoration;
  /** Data before `frozenBefore`, which a full backfill carries forward. */
  readonly frozen?: Extent;
  /** A range backfill's slices. Those that are `queued` will be read. */
  readonly slices?: readonly SliceState[];
  /** For a range backfill from a table: how many rows the source has in its slices. */
  readonly rowsToRead?: number;
  readonly nextExpiry: NextExpiry | null;
  readonly blockers: readonly Blocker[];
}

/**
 * What a full backfill would do with a slice that the share has. `expired`, `excluded` and `deleted` each mean that it
 * wouldn't load some or all of the slice's data again, for that reason.
 */
export const SLICE_FATES = ["reloaded", "frozen", "expired", "excluded", "deleted", "unknown"] as const;
export type SliceFate = (typeof SLICE_FATES)[number];
