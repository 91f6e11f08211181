import type { Definition } from "../../../domain/definition.js";
import { type Selection, selectionOf } from "../../../domain/globs.js";
import { isSameFile, type LedgerRecord, recordOf } from "../../../domain/ledger.js";
import { type Extent, extend, NOTHING } from "../../../domain/plan.js";
import type { Slice } from "../../../domain/slices.js";
import type { Slicing } from "../../../domain/slicing.js";
import { bareFile, type SourceFile } from "../../../domain/source-file.js";
import type { Workspace } from "../../entity/job-parts.js";
import type { Delivered } from "../../pipeline/delivered-files.js";
import { NONE_MISSING } from "../../pipeline/slice-worklist.js";
import type { Fate, Worklist } from "../../pipeline/worklist.js";
import { classifyMissing, type MissingFacts, type MissingFile } from "./missing-files.js";
import type { Listing } from "./source-folder.js";

/** The two sides of a comparison: what the source lists, and what has been delivered. */
export interface DiffSides {
  readonly listing: Listing;
  readonly live: Delivered | undefined;
  /** The definition that the config has now. */
  readonly current: Definition;
}

type Counter =
  "bytes" | "arrivals" | "rewrites" | "newlySelected" | "unexplained" | "awaitingMarker" | "unkeepable" | "unrestored";

/** Builds a `Worklist` file by file, as a listing is compared with a ledger. It does no I/O but for its lists' spilling. */
export class ListingDiff implements DiffSides {
  readonly listing: Listing;
  readonly live: Delivered | undefined;
  readonly current: Definition;
  /** The missing files that count as deleted although no TTL says so. That verdict isn't stored. */
  deletedEarly: ReadonlySet<string> = new Set();
  /** The missing files whose partition folders have been restated. */
  restated: ReadonlySet<string> = new Set();
  /** The files that have given way to others in a partition folder, and may have expired or been restated. */
  readonly perhapsRestated: Set<string> = new Set();
  readonly #onDeleted: MissingFacts["onDeleted"];
  readonly #slicing: Slicing;
  readonly #now: number;
  readonly #baselineGlobs: Selection;
  readonly #work: Omit<Worklist, Counter | "extents" | "dates"> &
    Record<Counter, number> & {
      readonly extents: Record<Fate, Extent>;
      readonly dates: Record<keyof Worklist["dates"], Set<Slice>>;
    };

  constructor(job: Workspace, { listing, live, current }: DiffSides) {
    this.listing = listing;
    this.live = live;
    this.current = current;
    this.#onDeleted = job.route.reading.onDeleted;
    this.#slicing = job.slicing;
    this.#now = job.now();
    this.#baselineGlobs = selectionOf(live?.definition.globs ?? []);
    this.#work = {
      loads: job.spillMap(),
      expired: job.spillMap(),
      carried: job.spillMap(),
      restores: job.spillMap(),
      removals: job.spillMap(),
      keptDeleted: job.spillMap(),
      waiting: job.spillMap(),
      excluded: job.spillMap(),
      observed: job.spillMap(),
      extents: { ...NONE_MISSING, frozen: NOTHING, reloadable: NOTHING, superseded: NOTHING },
      dates: { expired: new Set(), excluded: new Set(), deleted: new Set(), frozen: new Set() },
      bytes: 0,
      arrivals: 0,
      rewrites: 0,
      newlySelected: 0,
      unexplained: 0,
      awaitingMarker: 0,
      unkeepable: 0,
      unrestored: 0,
    };
  }

  get work(): Worklist {
    return this.#work;
  }

  /** The record that a listed file would have, for telling its slice. */
  recordFor(file: SourceFile, before: LedgerRecord | undefined): LedgerRecord {
    return recordOf(file, before?.slice ?? this.#slicing.arrival(file.modified));
  }

  /** Adds a file to the loads, unless it waits for its marker. A version that was delivered once is known to be whole. */
  load(file: SourceFile, before: LedgerRecord | undefined): void {
    const work = this.#work;
    const isDelivered = before !== undefined && isSameFile(before, file);
    if (!isDelivered && this.holdBack(file.key)) return;
    work.loads.add({ slice: before?.slice ?? this.#slicing.arrival(file.modified), before, ...bareFile(file) });
    work.bytes += file.size;
    if (!before) work.arrivals++;
    else if (!isDelivered) work.rewrites++;
    if (!this.#baselineGlobs.selects(file.key)) work.newlySelected++;
  }

  /** Says why a delivered file isn't listed, and changes nothing. `key` is the file's under the config's location. */
  classify(record: LedgerRecord, key: string | undefined, wasLookedFor: boolean = true): MissingFile {
    const { listing, live, current } = this;
    const isSelected = key !== undefined && listing.selection.selects(key);
    if (isSelected && wasLookedFor && this.#onDeleted !== "keep" && this.deletedEarly.has(key))
      return { cause: "deleted", record, isUnexplained: false };
    return classifyMissing(record, {
      isSelected,
      wasLookedFor,
      isArchived: isSelected && listing.archived.has(key),
      expiry: isSelected ? listing.expiryOf({ ...record, key }) : "unknown",
      baseline: (live?.definition ?? current).pattern,
      current: current.pattern,
      onDeleted: this.#onDeleted,
      now: this.#now,
    });
  }

  /** Whether later files have taken the place of a delivered one, under its `key` in the listing. */
  isSuperseded(record: LedgerRecord, key: string): boolean {
    return this.listing.isSuperseded?.({ ...record, key }) === true || (this.restated.has(key) && !this.holdBack(key));
  }

  /** Adds the result of `classify` to the worklist, with the file's ledger record if that has changed. */
  accept(before: LedgerRecord, { record, isUnexplained }: MissingFile): void {
    const hasChanged = record.missedAt !== before.missedAt || record.absence !== before.absence;
    // A stored verdict would settle the doubt by itself.
    if (hasChanged && !this.perhapsRestated.has(before.key)) this.#work.observed.add(record);
    if (isUnexplained) this.#work.unexplained++;
  }

  /** Whether a change to a file waits for its marker. If so, the file is listed as waiting. */
  holdBack(key: string): boolean {
    const wait = this.listing.readiness.waitOf(key);
    if (wait) this.#work.waiting.add({ key, wait });
    return wait !== undefined;
  }

  count(fate: Fate, record: LedgerRecord, rows: number): void {
    const { extents, dates } = this.#work;
    const slice = this.sliceOf(record);
    extents[fate] = extend(extents[fate], slice, rows);
    if (fate !== "reloadable" && fate !== "superseded") dates[fate === "alreadyKept" ? "expired" : fate].add(slice);
  }

  /** Counts a file that the globs or the location exclude. `unadmitted` more of its rows are counted under `where`. */
  exclude(record: LedgerRecord, rows: number, unadmitted: number = 0): void {
    this.count("excluded", record, rows);
    this.#work.excluded.add({ key: record.key, extent: extend(NOTHING, this.sliceOf(record), rows + unadmitted) });
  }

  increment(counter: Extract<Counter, "awaitingMarker" | "unkeepable" | "unrestored">): void {
    this.#work[counter]++;
  }

  sliceOf(record: LedgerRecord): Slice {
    return this.#slicing.ofFile(record) ?? record.slice;
  }
}
