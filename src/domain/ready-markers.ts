import { HOUR, SECOND } from "./duration.js";

/**
 * Files that all follow their marker within this time were written together with it, as when a small folder is copied.
 */
const SAME_COPY = 2 * SECOND;
/** When files follow their marker more slowly, the copy counts as finished once nothing has changed for this long. */
export const STILL_FOR = HOUR;

/** A `readyWhen` marker, as it is listed. */
export interface Marker {
  readonly key: string;
  /** Differs each time the marker is written. */
  readonly stamp: string;
  readonly modified: number;
  /** As in `SourceFile`. */
  readonly arrived?: number;
}

/** A summary of the selected files directly in a folder, not counting its marker. */
export interface FolderFiles {
  /** Differs when a file comes, goes or changes. */
  readonly digest: number;
  readonly earliest: number;
  readonly latest: number;
  /** The latest `arrived` of the files, where the store gives that. */
  readonly arrived?: number;
}

export const NO_FILES: FolderFiles = {
  digest: 0,
  earliest: Number.POSITIVE_INFINITY,
  latest: Number.NEGATIVE_INFINITY,
};

/** A folder as it was when a marker declared it complete: the marker's key, its files' digest, and the latest time. */
type AcceptedFolder = readonly [marker: string, digest: number, latest: number];

/** What the state stores about markers between runs, as JSON. */
export interface MarkerRecord {
  /** The globs that the digests were taken under. */
  readonly globs: string;
  /**
   * The key and stamp of each marker that has been used. It declares nothing more complete until it is written again.
   */
  readonly used: readonly (readonly [string, string])[];
  readonly drops: readonly (readonly [folder: string, AcceptedFolder])[];
}

/** The markers and the files that a listing found, by folder. */
export interface MarkerListing {
  readonly markers: ReadonlyMap<string, Marker>;
  readonly folders: ReadonlyMap<string, FolderFiles>;
  readonly globs: string;
  readonly now: number;
  /** For an entity that last ran before markers were recorded: the time of that run. Older markers count as used. */
  readonly unrecordedRun?: number;
}

/**
 * Why a folder's changes aren't delivered yet: it has no marker, its marker is used, or a copy in progress may have
 * written the marker before the files. Without `readyWhen`, a snapshot of several parts may be `unfinished`.
 */
export type WaitReason = "unmarked" | "used" | "early" | "unfinished";

/**
 * Decides which folders are complete under `readyWhen`. Each write of a marker counts once: it covers the folders as
 * they are when a run first accepts it.
 */
export class ReadyMarkers {
  readonly #listing: MarkerListing;
  readonly #used: Map<string, string>;
  readonly #drops = new Map<string, AcceptedFolder>();
  /** The folders whose marker may belong to a copy that is still in progress. */
  readonly #early = new Set<string>();

  constructor(listing: MarkerListing, record: MarkerRecord | undefined) {
    this.#listing = listing;
    this.#used = new Map(record?.used);
    const { markers, folders } = listing;
    const usedKeys = new Set([...markers.values()].filter((marker) => this.#isUsed(marker)).map(({ key }) => key));
    for (const [folder, drop] of record?.drops ?? []) {
      const contents = folders.get(folder);
      if (!contents && !usedKeys.has(drop[0])) continue;
      // An edit to the globs changes the digest by itself, so then only the modification times can show a change.
      const isReselected = record?.globs !== listing.globs && !(contents && contents.latest > drop[2]);
      this.#drops.set(folder, isReselected ? [drop[0], (contents ?? NO_FILES).digest, drop[2]] : drop);
    }
    const known = new Set(record?.drops.map(([folder]) => folder));
    const isNewlySelected = (folder: string): boolean =>
      record !== undefined && record.globs !== listing.globs && !known.has(folder);
    this.#accept(isNewlySelected);
  }

  /** Why a folder must wait. Undefined if it is complete, or has been removed along with its marker. */
  waitOf(folder: string): WaitReason | undefined {
    const { markers, folders } = this.#listing;
    const drop = this.#drops.get(folder);
    if (!drop && !folders.has(folder) && !markers.has(folder)) return undefined;
    const above = foldersOf(folder).filter((one) => markers.has(one));
    if (above.length === 0) return "unmarked";
    if (above.some((one) => this.#early.has(one)) && markers.has(folder) && !folders.has(folder)) return "early";
    if (drop?.[1] === (folders.get(folder) ?? NO_FILES).digest) return undefined;
    if (above.some((one) => this.#early.has(one))) return "early";
    return drop || markers.has(folder) ? "used" : "unmarked";
  }

  get record(): MarkerRecord {
    const { markers, globs } = this.#listing;
    const kept = new Set([...markers.values()].map(({ key }) => key));
    for (const [marker] of this.#drops.values()) kept.add(marker);
    return { globs, used: [...this.#used].filter(([key]) => kept.has(key)), drops: [...this.#drops] };
  }

  #isUsed({ key, stamp }: Marker): boolean {
    return this.#used.get(key) === stamp;
  }

  /** Records the folders that each marker covers. It goes from the top down, so that a folder's nearest marker wins. */
  #accept(isNewlySelected: (folder: string) => boolean): void {
    const { markers, folders } = this.#listing;
    const covered = new Map([...markers.keys()].sort().map((folder) => [folder, [] as string[]]));
    for (const folder of folders.keys()) for (const above of foldersOf(folder)) covered.get(above)?.push(folder);

    for (const [home, below] of covered) {
      const marker = markers.get(home) as Marker;
      const isUsed = this.#isUsed(marker);
      const until = this.#vouchesUntil(marker, home, below);
      if (until === undefined) {
        if (!isUsed) this.#early.add(home);
        continue;
      }
      for (const folder of isUsed ? below.filter(isNewlySelected) : [home, ...below]) {
        const { digest, latest } = folders.get(folder) ?? NO_FILES;
        const limit = folder === home ? until.own : until.below;
        if (latest <= limit) this.#drops.set(folder, [marker.key, digest, Math.max(latest, marker.modified)]);
      }
      // A folder's first marker stays unused while there are no files, since it may have been copied ahead of them.
      if (below.length > 0 || this.#used.has(marker.key)) this.#used.set(marker.key, marker.stamp);
    }
  }

  /**
   * The latest modification time that a marker covers, in its own folder and in those below. Undefined while a copy may
   * be in progress.
   */
  #vouchesUntil(
    { modified, arrived = Number.POSITIVE_INFINITY }: Marker,
    home: string,
    below: readonly string[],
  ): { own: number; below: number } | undefined {
    const { folders, now, unrecordedRun = Number.NEGATIVE_INFINITY } = this.#listing;
    if (modified <= unrecordedRun) return { own: unrecordedRun, below: modified };
    // A copy that keeps the original times may bring the marker first, although that is the newest file.
    const isStillComing = ({ latest, arrived: last = Number.NEGATIVE_INFINITY }: FolderFiles): boolean =>
      latest <= modified && last > arrived + SAME_COPY && now - last < STILL_FOR;
    if (below.some((folder) => isStillComing(folders.get(folder) ?? NO_FILES))) return undefined;
    const own = folders.get(home);
    // If some files are older than the marker, a newer file may start the next delivery, however soon it came.
    const usual = { own: modified + (own && own.earliest < modified ? 0 : SAME_COPY), below: modified };
    const times = below.map((folder) => (folders.get(folder) ?? NO_FILES).latest);
    const latest = own?.latest ?? times.reduce((a, b) => Math.max(a, b), modified);
    const isOneCopy = latest <= modified + STILL_FOR;
    const cameFirst = own
      ? latest > usual.own && (isOneCopy || own.earliest > modified)
      : isOneCopy && times.length > 0 && times.every((time) => time > modified);
    if (!cameFirst) return usual;
    return now - latest < STILL_FOR ? undefined : { own: latest, below: own ? modified : latest };
  }
}

/** The folders that contain a key, from the root down. */
export function foldersOf(key: string): string[] {
  return ["", ...[...key.matchAll(/\//g)].map(({ index }) => key.slice(0, index + 1))];
}

export function isMarker(key: string, marker: string | undefined): boolean {
  return key.slice(key.lastIndexOf("/") + 1) === marker;
}
