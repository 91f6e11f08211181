import type { SpillMap } from "../../../state/spill-map.js";
import { classifyMissing, type LedgerRecord, type Verdict } from "../../domain/ledger.js";
import { type Extent, extend, type Forecast, NOTHING } from "../../domain/plan.js";
import type { WaitReason } from "../../domain/ready-markers.js";
import type { Slice } from "../../domain/slices.js";
import type { Slicing } from "../../domain/slicing.js";
import type { SourceFile } from "../../domain/source-file.js";
import type { Expiry } from "../../domain/ttl.js";
import type { Job } from "../entity/job.js";
import type { ExcludedFile } from "../sources/files/excluded-files.js";
import type { Readiness } from "../sources/files/readiness.js";

export interface Load extends SourceFile {
  readonly slice: string;
  /** What was delivered under this key. */
  readonly before?: LedgerRecord;
}

/** A delivered file on its way into a new generation, without the source. It was known there as `from`. */
export interface Carry extends LedgerRecord {
  readonly from: string;
}

/** What becomes of a delivered file that isn't loaded again. A `reloadable` one leaves in a rollback, to be synced. */
export type Fate = "excluded" | "deleted" | "expired" | "alreadyKept" | "frozen" | "reloadable";

/** A plan's detail, file by file. It is on disk, so its length doesn't matter. */
export class Worklist {
  readonly loads: SpillMap<Load>;
  /** What a rebuild carries over from the live generation, if expired data is kept. */
  readonly expired: SpillMap<Carry>;
  /** What it does carry over: frozen files, and then the expired ones if they are kept. */
  readonly carried: SpillMap<Carry>;
  /** What a rollback takes from the previous generation. */
  readonly restores: SpillMap<Carry>;
  /** What a sync takes out of a file share. */
  readonly removals: SpillMap<LedgerRecord>;
  /** Files that would be loaded or removed, but for their `readyWhen` marker. */
  readonly waiting: SpillMap<{ readonly key: string; readonly wait: WaitReason }>;
  /** Records of the live ledger that now say more: a file was first missed, or is back. */
  readonly findings: SpillMap<LedgerRecord>;
  readonly extents: Record<Fate, Extent> = {
    excluded: NOTHING,
    deleted: NOTHING,
    expired: NOTHING,
    alreadyKept: NOTHING,
    frozen: NOTHING,
    reloadable: NOTHING,
  };
  /** The slices that have a file of each fate. */
  readonly dates = {
    expired: new Set<Slice>(),
    excluded: new Set<Slice>(),
    deleted: new Set<Slice>(),
    frozen: new Set<Slice>(),
  } satisfies Forecast["dates"];
  /** The excluded data whose files aren't known to be in the source. */
  readonly excluded: SpillMap<ExcludedFile>;
  bytes = 0;
  /** Loads with no file of that key delivered before, and loads that replace another version. */
  arrivals = 0;
  rewrites = 0;
  /** Expired files that no TTL accounts for. */
  unexplained = 0;
  /** Delivered files that count as expired only until their `readyWhen` marker is written. */
  awaitingMarker = 0;
  /** Expired files that can't be kept, because the new generation has no free key for them. */
  unkeepable = 0;
  /** Files of the previous generation that a rollback leaves out, because they are excluded now. */
  withheld = 0;
  /** Loads that the baseline's globs don't select. */
  newlySelected = 0;
  readonly #now: number;
  readonly #slicing: Slicing;

  constructor(job: Job) {
    this.loads = job.spillMap();
    this.expired = job.spillMap();
    this.carried = job.spillMap();
    this.restores = job.spillMap();
    this.removals = job.spillMap();
    this.waiting = job.spillMap();
    this.findings = job.spillMap();
    this.excluded = job.spillMap();
    this.#slicing = job.slicing;
    this.#now = job.context.now();
  }

  count(fate: Fate, record: LedgerRecord, rows: number): void {
    const slice = this.#sliceOf(record);
    this.extents[fate] = extend(this.extents[fate], slice, rows);
    if (fate !== "reloadable") this.dates[fate === "alreadyKept" ? "expired" : fate].add(slice);
  }

  /** Counts a file that the globs or the location exclude. `unadmitted` more of its rows are counted under `where`. */
  exclude(record: LedgerRecord, rows: number, unadmitted = 0): void {
    this.count("excluded", record, rows);
    this.excluded.add({ key: record.key, extent: extend(NOTHING, this.#sliceOf(record), rows + unadmitted) });
  }

  /** Says why a file has left the source, and notes that for the ledger if it is news. */
  classify(record: LedgerRecord, expiry: Expiry, mirror: boolean): Verdict {
    const verdict = classifyMissing(record, expiry, { now: this.#now, mirror });
    const { missedAt, absence } = verdict.record;
    if (missedAt !== record.missedAt || absence !== record.absence) this.findings.add(verdict.record);
    if (verdict.absence === "expired" && typeof expiry !== "number") this.unexplained++;
    return verdict;
  }

  /** Notes that a change to a file waits for its marker, if it does. */
  holdBack(key: string, readiness: Readiness): boolean {
    const wait = readiness.waitOf(key);
    if (wait) this.waiting.add({ key, wait });
    return wait !== undefined;
  }

  /** For a file that couldn't be looked for. It may well be there, so the ledger hears nothing of it. */
  presumeExpired(record: LedgerRecord): Verdict {
    if (record.absence !== "deleted") this.unexplained++;
    return { absence: record.absence ?? "expired", record };
  }

  #sliceOf(record: LedgerRecord): Slice {
    return this.#slicing.ofFile(record) ?? record.slice;
  }
}
