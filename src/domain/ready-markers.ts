import { HOUR, SECOND } from "./duration.js";

/** A marker that every file of its folder follows this soon was written together with them, as a small folder is copied. */
const SAME_COPY = 2 * SECOND;
/** How long a slower copy must have been still before it counts as finished. */
const STILL_FOR = HOUR;

/** A `readyWhen` marker, as it is listed. */
export interface Marker {
  readonly key: string;
  /** Differs each time the marker is written. */
  readonly stamp: string;
  readonly modified: number;
}

/** A folder's own selected files, without its marker. */
export interface FolderFiles {
  /** Differs when a file comes, goes or changes. */
  readonly digest: number;
  readonly earliest: number;
  readonly latest: number;
}

export const NO_FILES: FolderFiles = {
  digest: 0,
  earliest: Number.POSITIVE_INFINITY,
  latest: Number.NEGATIVE_INFINITY,
};

/** A folder as it was when a marker vouched for it. */
type AcceptedFolder = readonly [marker: string, digest: number, latest: number];

/** What runs remember of markers, as JSON. */
export interface MarkerRecord {
  /** The globs that the digests were taken under. */
  readonly globs: string;
  /** By key, the stamp of each marker that has vouched, and so never will again. */
  readonly used: readonly (readonly [string, string])[];
  readonly drops: readonly (readonly [folder: string, AcceptedFolder])[];
}

/** A listing, by folder. */
export interface MarkerListing {
  readonly markers: ReadonlyMap<string, Marker>;
  readonly folders: ReadonlyMap<string, FolderFiles>;
  readonly globs: string;
  readonly now: number;
  /** For an entity that ran before markers were recorded: when it last did. It has used the markers from before then. */
  readonly unrecordedRun?: number;
}

/** Why a folder's changes wait: it has no marker, a used one, or one that a copy in progress may have written first. */
export type WaitReason = "unmarked" | "used" | "early";

/** Decides which folders hold a whole drop. A marker vouches once, for the folders as they are when a run first accepts it. */
export class ReadyMarkers {
  readonly #listing: MarkerListing;
  readonly #used: Map<string, string>;
  readonly #drops = new Map<string, AcceptedFolder>();
  /** The folders of the markers that can't be judged yet. */
  readonly #early = new Set<string>();

  constructor(listing: MarkerListing, record: MarkerRecord | undefined) {
    this.#listing = listing;
    this.#used = new Map(record?.used);
    const { markers, folders } = listing;
    const standing = new Set([...markers.values()].filter((marker) => this.#isUsed(marker)).map(({ key }) => key));
    for (const [folder, drop] of record?.drops ?? []) {
      const contents = folders.get(folder);
      if (!contents && !standing.has(drop[0])) continue;
      // Other globs give another digest, and then only the times can show a change.
      const isReselected = record?.globs !== listing.globs && !(contents && contents.latest > drop[2]);
      this.#drops.set(folder, isReselected ? [drop[0], (contents ?? NO_FILES).digest, drop[2]] : drop);
    }
    const known = new Set(record?.drops.map(([folder]) => folder));
    const isNewlySelected = (folder: string): boolean =>
      record !== undefined && record.globs !== listing.globs && !known.has(folder);
    this.#accept(isNewlySelected);
  }

  /** Undefined if the folder is whole, or has gone with its marker. */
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

  /** From the top down, so that a folder's nearest marker is the one on record. */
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
      // A first marker with no files yet may have been copied ahead of them.
      if (below.length > 0 || this.#used.has(marker.key)) this.#used.set(marker.key, marker.stamp);
    }
  }

  /** The latest change that a marker covers, in its own folder and in those below. Undefined while a copy may be under way. */
  #vouchesUntil(
    { modified }: Marker,
    home: string,
    below: readonly string[],
  ): { own: number; below: number } | undefined {
    const { folders, now, unrecordedRun = Number.NEGATIVE_INFINITY } = this.#listing;
    if (modified <= unrecordedRun) return { own: unrecordedRun, below: modified };
    const own = folders.get(home);
    // With older files beside it, a newer one may be the start of the next drop, however soon it came.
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

/** From the root down to the key's own. */
export function foldersOf(key: string): string[] {
  return ["", ...[...key.matchAll(/\//g)].map(({ index }) => key.slice(0, index + 1))];
}
