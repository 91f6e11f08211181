import type { Definition } from "../../../domain/definition.js";
import { FreshetError } from "../../../domain/errors.js";
import { isDelivered, type LedgerRecord } from "../../../domain/ledger.js";
import { listed as listedNames, quoted } from "../../../domain/phrases.js";
import { differInWords, possibleParts } from "../../../domain/same-date-snapshots.js";
import { marksSnapshot } from "../../../domain/snapshot-parts.js";
import {
  goByTime,
  isBefore,
  newestOf,
  type Ranked,
  type SnapshotPlace,
  snapshotPlaces,
} from "../../../domain/snapshots.js";
import type { SourceFile } from "../../../domain/source-file.js";
import type { Job } from "../../entity/job.js";
import { FileRanks } from "./file-ranks.js";
import { type DiffSides, ListingDiff } from "./listing-diff.js";
import type { Listing, SourceFolder } from "./source-folder.js";
import { unfinishedWarning } from "./unfinished-snapshot.js";

/** The files of one snapshot. */
interface Parts {
  readonly place: SnapshotPlace;
  readonly listed: SourceFile[];
  /** The delivered ones that the source no longer has, and whose rows stay. */
  readonly gone: LedgerRecord[];
}

/** `key` is the snapshot's name. */
interface Snapshot extends Ranked, Parts {
  /** The listed parts whose content isn't known to have been there before. */
  readonly changed: readonly SourceFile[];
}

interface SnapshotSearch extends DiffSides {
  readonly definition: Definition;
  /** Whether the run takes out the rows of files that are deleted or excluded, as a backfill does. */
  readonly rebuilds: boolean;
}

/**
 * A listing without the files that the newest whole snapshot supersedes, so that those are never read. Fails if one of
 * those may have come back as a mere copy.
 */
export async function fromNewestSnapshot(job: Job, source: SourceFolder, search: SnapshotSearch): Promise<Listing> {
  return search.definition.snapshots.length === 0 ? search.listing : new SnapshotChoice(job, source, search).listing();
}

class SnapshotChoice {
  readonly #job: Job;
  readonly #source: SourceFolder;
  readonly #search: SnapshotSearch;
  readonly #ranks: FileRanks;
  readonly #placeOf: (key: string) => SnapshotPlace | undefined;
  /** The warning for each snapshot that is unfinished, by name. */
  readonly #unfinished = new Map<string | undefined, string>();

  constructor(job: Job, source: SourceFolder, search: SnapshotSearch) {
    this.#job = job;
    this.#source = source;
    this.#search = search;
    this.#ranks = new FileRanks(job, source, search);
    this.#placeOf = snapshotPlaces(search.definition.snapshots, job.route.reading.sameDateSnapshots);
  }

  async listing(): Promise<Listing> {
    const { live } = this.#search;
    const snapshot = await this.#newestWhole();
    const listing = this.#withWaits();
    if (snapshot) return this.#from(snapshot, listing);
    // Deltas alone would make a first table that lacks most of its rows.
    return live || this.#unfinished.size === 0 ? listing : { ...listing, readiness: { waitOf: () => "unfinished" } };
  }

  async #newestWhole(): Promise<Snapshot | undefined> {
    const { definition, listing } = this.#search;
    const snapshots = await this.#snapshots();
    const newest = newestOf(snapshots, definition.fileOrder);
    if (newest) this.#refusePossibleParts(newest, snapshots);
    if (!newest || !(await this.#mayBeUnfinished(newest))) return newest;
    const previous = newestOf(
      snapshots.filter((one) => one !== newest),
      definition.fileOrder,
    );
    const warning = await unfinishedWarning(this.#job, this.#source, listing, {
      place: newest.place,
      previous: previous?.place,
      goneMarker: goneMarkerOf(newest) ?? (previous && goneMarkerOf(previous)),
      isPart: (key) => this.#placeOf(key)?.name === newest.key,
    });
    if (warning === undefined) return newest;
    this.#unfinished.set(newest.key, warning);
    return this.#newestWhole();
  }

  /** Fails if the newest snapshot may be only a part of one, and the config doesn't settle that. */
  #refusePossibleParts(newest: Snapshot, snapshots: readonly Snapshot[]): void {
    const setting = this.#job.route.reading.sameDateSnapshots;
    if (setting === "separate") return;
    const isFile = ({ key, listed }: Snapshot): boolean => listed[0]?.key === key;
    const others = snapshots.filter((one) => one !== newest);
    const numbered = isFile(newest) ? possibleParts(newest, others.filter(isFile)) : [];
    const alike = others.filter((one) => numbered.includes(one) || differInWords(one.key, newest.key));
    if (alike.length === 0) return;
    throw new FreshetError(
      "badFile",
      `${listedNames([newest, ...alike].map(({ key }) => key))} may be the parts of one snapshot, or separate snapshots, of which only the newest is delivered.`,
      setting === "parts"
        ? "Nothing was changed. Parts must have the same name up to the date. Give each name an entity of its own with `globs`, or set `sameDateSnapshots` to `separate` if each has the whole table."
        : "Nothing was changed. Set `sameDateSnapshots` on the entity: `parts` if they have the table between them, or `separate` if each has all of it.",
      { dataFree: true },
    );
  }

  async #mayBeUnfinished({ key, place, listed }: Snapshot): Promise<boolean> {
    if (this.#job.route.reading.readyWhen !== undefined || !place.hasParts || this.#unfinished.has(key)) return false;
    // `listed` has a marker only while that is alone, as it is when a copy has brought it first.
    for (const file of listed) if (!(await this.#ranks.isDelivered(file))) return true;
    return false;
  }

  /** The listing, in which the changes to unfinished snapshots wait. */
  #withWaits(): Listing {
    const { listing } = this.#search;
    if (this.#unfinished.size === 0) return listing;
    return {
      ...listing,
      warnings: [...listing.warnings, ...this.#unfinished.values()],
      readiness: { waitOf: (key) => (this.#unfinished.has(this.#placeOf(key)?.name) ? "unfinished" : undefined) },
    };
  }

  /** The snapshots that the table could start from. One that waits counts only as it was delivered. */
  async #snapshots(): Promise<Snapshot[]> {
    const { live, rebuilds } = this.#search;
    const listing = this.#withWaits();
    const waits = (key: string): boolean => listing.readiness.waitOf(key) !== undefined;
    const found = new Map<string, Parts>();
    const partsOf = (key: string): Parts | undefined => {
      const place = this.#placeOf(key);
      if (place && !found.has(place.name)) found.set(place.name, { place, listed: [], gone: [] });
      return place && found.get(place.name);
    };
    for await (const page of listing.files.pages())
      for (const file of page) if (live?.get(file.key) || !waits(file.key)) partsOf(file.key)?.listed.push(file);
    const diff = new ListingDiff(this.#job, this.#search);
    const removesDeleted = rebuilds || this.#job.route.reading.onDeleted === "remove";
    for await (const page of live?.pages() ?? []) {
      for (const record of page.filter((one) => isDelivered(one) && !listing.files.has(one.key))) {
        const { cause } = diff.classify(record, record.key);
        if (!(cause === "deleted" && removesDeleted && !waits(record.key)) && !(cause === "excluded" && rebuilds))
          partsOf(record.key)?.gone.push(record);
      }
    }
    const snapshots: Snapshot[] = [];
    for (const parts of found.values()) snapshots.push(await this.#ranked(parts, waits));
    return snapshots;
  }

  /** A snapshot's place is that of its first part, since deltas may arrive while the others are written. */
  async #ranked(parts: Parts, waits: (key: string) => boolean): Promise<Snapshot> {
    const ranks = this.#ranks;
    // A marker that is written again changes no row. Alone, it stands for a snapshot without any.
    const data = parts.listed.filter(({ key }) => !marksSnapshot(parts.place, key));
    const listed = data.length + parts.gone.length > 0 ? data : parts.listed;
    const kept = parts.gone.map((record) => ranks.delivered(record));
    const changed: SourceFile[] = [];
    for (const file of listed) {
      const rank = (await ranks.kept(file)) ?? (waits(file.key) ? ranks.delivered(file) : undefined);
      if (rank === undefined) changed.push(file);
      else kept.push(rank);
    }
    const times = changed.length > 0 ? listed.map(({ modified }) => modified) : kept;
    return { ...parts, listed, key: parts.place.name, modified: times.reduce((a, b) => Math.min(a, b)), changed };
  }

  async #from(snapshot: Snapshot, listing: Listing): Promise<Listing> {
    const { live, definition } = this.#search;
    const ranks = this.#ranks;
    const { listed, changed } = snapshot;
    const isWrittenAgain = ({ key, modified }: SourceFile): boolean => live?.get(key)?.modified !== modified;
    const isRewritten =
      listed.some(({ key }) => !live?.get(key)) || (changed.length > 0 && listed.every(isWrittenAgain));
    const supersedes = ({ key, modified }: Ranked): boolean => {
      const name = this.#placeOf(key)?.name;
      if (name === undefined) return isBefore({ key, modified }, snapshot, definition.fileOrder);
      // A snapshot that is written again under the same name may have other parts.
      return name !== snapshot.key || (isRewritten && !listing.files.has(key));
    };
    const mayComeBack = (file: Ranked): boolean =>
      goByTime(file, snapshot, definition.fileOrder) &&
      this.#placeOf(file.key)?.name !== snapshot.key &&
      !listing.readiness.waitOf(file.key);

    if (changed.length > 0 && changed.every((file) => ranks.isDoubtful(file))) throw cannotTell(changed);
    const files = this.#job.spillMap<SourceFile>();
    for await (const page of listing.files.pages()) {
      for (const file of page) {
        const kept = await ranks.kept(file);
        const ranked = { key: file.key, modified: kept ?? file.modified };
        if (supersedes(ranked)) {
          if (mayComeBack(ranked)) await ranks.remember(file, ranked.modified);
          continue;
        }
        const isPart = this.#placeOf(file.key) !== undefined;
        if (kept === undefined && !isPart && ranks.isDoubtful(file)) throw cannotTell([file]);
        if (kept === undefined && !listing.readiness.waitOf(file.key)) ranks.forget(file.key);
        // A part that is the same in a new snapshot would otherwise take that back to the old one's place.
        if (kept !== undefined && isPart && changed.length > 0) await ranks.remember(file, file.modified);
        files.add(file);
      }
    }
    const isSuperseded = (file: SourceFile): boolean =>
      !files.has(file.key) &&
      (listing.files.has(file.key) || supersedes({ key: file.key, modified: ranks.delivered(file) }));
    for await (const page of live?.pages() ?? []) {
      for (const record of page)
        if (!listing.files.has(record.key) && mayComeBack(record) && isSuperseded(record)) ranks.rememberGone(record);
    }
    return { ...listing, files, isSuperseded, supersededNote: ranks.note };
  }
}

function goneMarkerOf({ place, gone }: Parts): string | undefined {
  return gone.find(({ key }) => marksSnapshot(place, key))?.key;
}

function cannotTell(files: readonly SourceFile[]): FreshetError {
  return new FreshetError(
    "badFile",
    `A snapshot had superseded ${listedNames(files.map(({ key }) => key))}, which has been written again with the same size. It was never read, so Freshet can't tell a copy, which would bring old rows back, from new data.`,
    `Nothing was changed. If it is a copy, remove it or add ${quoted(`!${files[0]?.key}`)} to \`globs\`. If it is new, give it a new name.`,
    { dataFree: true },
  );
}
