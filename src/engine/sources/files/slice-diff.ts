import { createHash } from "node:crypto";
import type { SpillMap } from "../../../../state/spill-map.js";
import { type Circumstances, type Consent, decideExpired, type ExpiredPolicy } from "../../../domain/consent.js";
import { FreshetError } from "../../../domain/errors.js";
import { isDelivered, type LedgerRecord, recordOf } from "../../../domain/ledger.js";
import { counted, listed } from "../../../domain/phrases.js";
import { type Extent, extend, join, NOTHING } from "../../../domain/plan.js";
import { consentFor, type EntitySnapshot, type RunSpec } from "../../../domain/run-spec.js";
import type { Slice } from "../../../domain/slices.js";
import type { SourceFile } from "../../../domain/source-file.js";
import type { Job } from "../../entity/job.js";
import { EXPIRED, type SliceEstimate, type StagedSlice } from "../../pipeline/slices.js";
import { type Load, Worklist } from "../../pipeline/worklist.js";
import { archivedWarnings } from "./archived.js";
import { deliveredBy, storeFindings } from "./delivered-files.js";
import { countExcludedAndGone, type ExcludedFile } from "./excluded-files.js";
import { loader, type Survey } from "./listing-diff.js";
import { classifyAbsent } from "./missing-files.js";
import type { FileSource } from "./source-folder.js";

/** Why a delivered file isn't read again. */
type Departure = "excluded" | "deleted" | "expired" | "alreadyKept";

/** What the share has of a slice from the files that aren't. */
export type Departed = Readonly<Record<Departure, Extent>>;

export const NONE_DEPARTED: Departed = { excluded: NOTHING, deleted: NOTHING, expired: NOTHING, alreadyKept: NOTHING };

/** Its key is the slice and then the file's own, so that a slice's files stand together. */
type Entry = { readonly key: string } & (
  | { readonly load: Load }
  | { readonly record: LedgerRecord; readonly why: Departure }
);

interface SliceTally extends Record<Departure, Extent> {
  files: number;
  bytes: number;
  /** Rows that were delivered from the files to read. */
  rows: number;
  loaded: boolean;
  flawed: boolean;
  waiting: number;
}

const UNDECIDED =
  "Some of its files have left the source. Redo the rest with --keep-expired, or give those up with --accept-loss.";

const STILL_SHARED = "Its excluded files stay in the share too, until a full backfill.";

/** The files of some slices, in the source and in the live ledger. */
export class SliceSurvey {
  /** With every file of these slices among its `loads`. */
  readonly work: Worklist;
  readonly warnings: string[] = [];
  readonly #survey: Survey;
  readonly #job: Job;
  readonly #snapshot: EntitySnapshot;
  readonly #spec: RunSpec;
  readonly #entries: SpillMap<Entry>;
  readonly #tallies = new Map<Slice, SliceTally>();

  private constructor(job: Job, survey: Survey, snapshot: EntitySnapshot, spec: RunSpec) {
    this.work = survey.work;
    this.#survey = survey;
    this.#job = job;
    this.#snapshot = snapshot;
    this.#spec = spec;
    this.#entries = job.spillMap();
  }

  /** `sliceOf` gives null for a file whose slice isn't wanted, and undefined for one that has none. */
  static async take(
    { job, source }: { readonly job: Job; readonly source: FileSource },
    { snapshot, spec }: { readonly snapshot: EntitySnapshot; readonly spec: RunSpec },
    sliceOf: (record: LedgerRecord) => Slice | null | undefined,
  ): Promise<SliceSurvey> {
    const live = snapshot.live && deliveredBy(job, snapshot.live);
    const listing = await source.listingToReread();
    const survey = {
      work: new Worklist(job),
      listing,
      live,
      current: snapshot.definition,
      skips: false,
      slicing: job.slicing,
    };
    const taken = new SliceSurvey(job, survey, snapshot, spec);
    await taken.#findLoads(sliceOf);
    await taken.#findDepartures(sliceOf);
    const isInRange = (file: SourceFile): boolean =>
      sliceOf(live?.get(file.key) ?? recordOf(file, job.slicing.arrival(file.modified))) != null;
    taken.warnings.push(...archivedWarnings(listing, isInRange));
    return taken;
  }

  get circumstances(): Circumstances {
    return {
      fingerprint: this.#snapshot.fingerprint,
      ttl: this.#survey.listing.ttl,
      unexplained: this.work.unexplained,
    };
  }

  get consent(): Consent {
    return consentFor(this.#spec, this.circumstances);
  }

  readonly remember = (): void => {
    storeFindings(this.#job, this.#snapshot, this.work);
    this.#survey.listing.readiness.remember();
  };

  /** What becomes of a departed file's data: it stays under `keep`, goes under `drop`, and under `ask` holds up its slice. */
  policyFor(why: Departure): ExpiredPolicy {
    const { fresh, kept } = decideExpired(this.#job.transfer.backfill.onExpired, this.consent, false);
    return why === "expired" ? fresh : why === "alreadyKept" ? kept : "drop";
  }

  estimate(slice: Slice): SliceEstimate {
    const tally = this.#tallies.get(slice) ?? newTally();
    const { files, bytes, loaded, flawed, waiting } = tally;
    return {
      ...this.verdictOn(tally, { offered: files + waiting > 0, loaded }),
      loaded,
      flawed,
      files,
      bytes,
      rows: 0,
    };
  }

  /** A slice is never emptied because the source has expired it, and loses no expired file without a decision. */
  verdictOn(
    departed: Departed,
    { offered, loaded }: Readonly<Record<"offered" | "loaded", boolean>>,
  ): Pick<SliceEstimate, "leftAlone" | "fates"> {
    const { excluded, deleted, expired, alreadyKept } = departed;
    const under = (policy: ExpiredPolicy): Extent =>
      join(
        this.policyFor("expired") === policy ? expired : NOTHING,
        this.policyFor("alreadyKept") === policy ? alreadyKept : NOTHING,
      );
    const cause =
      !offered && expired.files + alreadyKept.files > 0 ? EXPIRED.message : under("ask").files > 0 && UNDECIDED;
    if (cause)
      return { leftAlone: { status: "expired", message: excluded.files > 0 ? `${cause} ${STILL_SHARED}` : cause } };
    if (!offered && !loaded && excluded.files + deleted.files === 0) return { leftAlone: { status: "empty" } };
    return { fates: { loss: under("drop"), kept: under("keep"), excluded, deleted } };
  }

  /** Rows that were delivered from the files that a slice reads again. */
  rowsBefore(slice: Slice): number {
    return this.#tallies.get(slice)?.rows ?? 0;
  }

  /** Throws while a drop is being written, since its old files may have gone before its new ones count. */
  requireReady(slice: Slice): void {
    const waiting = this.#tallies.get(slice)?.waiting ?? 0;
    if (waiting === 0) return;
    const problem = `${counted(waiting, "file")} of it ${waiting === 1 ? "waits" : "wait"} for ${this.#job.route.reading.readyWhen}.`;
    throw new FreshetError("fileChanged", problem, "Retry once that has been written.");
  }

  async *loads(slice: Slice): AsyncIterable<Load[]> {
    for await (const page of this.#entries.under(`${slice}/`))
      yield page.flatMap((entry) => ("load" in entry ? entry.load : []));
  }

  async *departures(slice: Slice): AsyncIterable<{ readonly record: LedgerRecord; readonly why: Departure }[]> {
    for await (const page of this.#entries.under(`${slice}/`)) yield page.filter((entry) => "record" in entry);
  }

  /** The departed files whose data goes. */
  async *leaving(slice: Slice): AsyncIterable<LedgerRecord[]> {
    for await (const page of this.departures(slice)) {
      yield page.filter(({ why }) => this.policyFor(why) === "drop").map(({ record }) => record);
    }
  }

  /** Of the excluded files of some slices, those that the source no longer has. */
  async excludedAndGone(source: FileSource, slices: readonly Slice[]): Promise<Extent | undefined> {
    const excluded = this.#job.spillMap<ExcludedFile>();
    for (const slice of slices.filter((one) => this.#tallies.get(one)?.excluded.files)) {
      for await (const page of this.departures(slice)) {
        for (const { record } of page.filter(({ why }) => why === "excluded"))
          excluded.add({ key: record.key, extent: extend(NOTHING, slice, record.rows) });
      }
    }
    return countExcludedAndGone(this.#job, source, this.#snapshot.definition, excluded);
  }

  /** The same for as long as a slice has the same files. */
  async signature(slice: Slice): Promise<string> {
    const hash = createHash("sha256");
    for await (const page of this.loads(slice)) {
      hash.update(
        page.map(({ key, size, version, modified }) => JSON.stringify([key, size, version, modified])).join(""),
      );
    }
    return hash.digest("hex");
  }

  /** The slices whose files are no longer those that were read. */
  async changedSince(staged: readonly StagedSlice[]): Promise<Slice[]> {
    const changed: Slice[] = [];
    for (const { slice, staging } of staged) {
      if (this.estimate(slice).leftAlone || (await this.signature(slice)) !== staging.signature) changed.push(slice);
    }
    return changed;
  }

  async #findLoads(sliceOf: (record: LedgerRecord) => Slice | null | undefined): Promise<void> {
    const { work, listing, live, slicing } = this.#survey;
    const add = loader(this.#survey);
    const undated = { sample: [] as string[], count: 0 };
    for await (const page of listing.files.pages()) {
      for (const file of page) {
        const before = live?.get(file.key);
        const slice = sliceOf(recordOf(file, before?.slice ?? slicing.arrival(file.modified)));
        if (slice === undefined && file.size > 0 && undated.count++ < 5) undated.sample.push(file.key);
        if (slice == null) continue;
        add(file, before);
        const load = work.loads.get(file.key);
        const tally = this.#tallyOf(slice);
        if (load) this.#entries.add({ key: `${slice}/${file.key}`, load });
        tally[load ? "files" : "waiting"]++;
        tally.bytes += file.size;
        tally.rows += before?.rows ?? 0;
        tally.loaded ||= before !== undefined && isDelivered(before);
        tally.flawed ||= before?.skipped != null;
      }
    }
    if (undated.count > 0)
      this.warnings.push(
        `In no slice, for want of a date that partition.path finds: ${listed(undated.sample, undated.count)}.`,
      );
  }

  async #findDepartures(sliceOf: (record: LedgerRecord) => Slice | null | undefined): Promise<void> {
    const { listing, live } = this.#survey;
    for await (const page of live?.pages() ?? []) {
      for (const record of page.filter(({ key, pending }) => pending !== "remove" && !listing.files.has(key))) {
        const slice = sliceOf(record);
        if (slice == null) continue;
        const why = this.#whyGone(record);
        const tally = this.#tallyOf(slice);
        if (why === "deleted" && this.work.holdBack(record.key, listing.readiness)) tally.waiting++;
        this.#entries.add({ key: `${slice}/${record.key}`, record, why });
        tally[why] = extend(tally[why], this.#job.slicing.ofFile(record) ?? record.slice, record.rows);
        tally.loaded ||= isDelivered(record);
      }
    }
  }

  #whyGone(record: LedgerRecord): Departure {
    const { listing, live } = this.#survey;
    if (!listing.selection.selects(record.key)) return "excluded";
    if (live?.definition.pattern === "overwrite" || !isDelivered(record)) return "deleted";
    const { absence } = classifyAbsent(this.#survey, record, record.key);
    return absence === "expired" && record.kept ? "alreadyKept" : absence;
  }

  #tallyOf(slice: Slice): SliceTally {
    const tally = this.#tallies.get(slice) ?? newTally();
    this.#tallies.set(slice, tally);
    return tally;
  }
}

function newTally(): SliceTally {
  return { files: 0, bytes: 0, rows: 0, loaded: false, flawed: false, waiting: 0, ...NONE_DEPARTED };
}
