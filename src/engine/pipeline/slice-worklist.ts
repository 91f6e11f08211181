import type { SpillMap } from "../../../state/spill-map.js";
import type { ExpiredDecision, ExpiredPolicy } from "../../domain/consent.js";
import type { LedgerRecord } from "../../domain/ledger.js";
import { type Extent, NOTHING } from "../../domain/plan.js";
import type { Slice } from "../../domain/slices.js";
import type { Load, MissingCause, Worklist } from "./worklist.js";

/** A `Worklist` by slice, for a range backfill from files. */
export interface SliceWorklist {
  /** The worklist for the whole range. Its `loads` are every file of the slices. */
  readonly all: Worklist;
  /** Keyed by the slice and then the file, so that a slice's files stand together. */
  readonly entries: SpillMap<SliceEntry>;
  readonly totals: ReadonlyMap<Slice, SliceTotals>;
  /** What `onExpired` and the consent say of expired files. */
  readonly decision: ExpiredDecision;
}

export type SliceEntry = { readonly key: string } & ({ readonly load: Load } | MissingRecord);

interface MissingRecord {
  readonly record: LedgerRecord;
  readonly cause: MissingCause;
}

/** What the share has of a slice from files that can't be read again, by the cause. */
export type MissingExtents = Readonly<Record<MissingCause, Extent>>;

export const NONE_MISSING: MissingExtents = {
  excluded: NOTHING,
  deleted: NOTHING,
  expired: NOTHING,
  alreadyKept: NOTHING,
};

export interface SliceTotals extends MissingExtents {
  /** The files to read, their size, and the rows that were delivered from them. */
  readonly files: number;
  readonly bytes: number;
  readonly rows: number;
  /** How many files wait for their `readyWhen` marker. */
  readonly waiting: number;
  readonly loaded: boolean;
  readonly flawed: boolean;
}

export const EMPTY_SLICE: SliceTotals = {
  ...NONE_MISSING,
  files: 0,
  bytes: 0,
  rows: 0,
  waiting: 0,
  loaded: false,
  flawed: false,
};

/** A missing file's data stays under `keep`, goes under `drop`, and under `ask` holds up its slice. */
export function policyFor({ decision }: Pick<SliceWorklist, "decision">, cause: MissingCause): ExpiredPolicy {
  return cause === "expired" ? decision.fresh : cause === "alreadyKept" ? decision.kept : "drop";
}

/** The files to read for one slice, in pages. */
export async function* loadsIn({ entries }: SliceWorklist, slice: Slice): AsyncIterable<Load[]> {
  for await (const page of entries.under(`${slice}/`))
    yield page.flatMap((entry) => ("load" in entry ? entry.load : []));
}

/** One slice's delivered files that can't be read again, in pages. */
export async function* missingIn({ entries }: SliceWorklist, slice: Slice): AsyncIterable<MissingRecord[]> {
  for await (const page of entries.under(`${slice}/`)) yield page.filter((entry) => "record" in entry);
}

/** One slice's missing files whose data leaves the share, in pages. */
export async function* droppedIn(work: SliceWorklist, slice: Slice): AsyncIterable<LedgerRecord[]> {
  for await (const page of missingIn(work, slice)) {
    yield page.filter(({ cause }) => policyFor(work, cause) === "drop").map(({ record }) => record);
  }
}
