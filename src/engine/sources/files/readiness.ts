import { createHash } from "node:crypto";
import { MINUTE } from "../../../domain/duration.js";
import { canonicalGlobs } from "../../../domain/globs.js";
import {
  type FolderFiles,
  isMarker,
  type Marker,
  type MarkerRecord,
  NO_FILES,
  ReadyMarkers,
  type WaitReason,
} from "../../../domain/ready-markers.js";
import type { SourceFile } from "../../../domain/source-file.js";
import type { EntityRecords } from "../../entity/job-parts.js";

const DIGEST_BYTES = 6;
const RUNS_SEARCHED = 50;
/** How far a store's clock may be behind this machine's. */
const CLOCK_SKEW = MINUTE;

/** Which folders have a `readyWhen` marker that covers their files. Keys are relative to the entity's location. */
export interface Readiness {
  /** Why a change to this key must wait, be it a new file, a rewrite or a deletion. Undefined if it needn't. */
  waitOf(key: string): WaitReason | undefined;
  /** The entity's note of the markers that have been used, for the next run. Absent without `readyWhen`. */
  readonly note?: string;
}

export const ALWAYS_READY: Readiness = { waitOf: () => undefined };

/** Gathers what `readyWhen` needs from one listing. It keeps the store's own keys, which outlast an edit of `location`. */
export class MarkerScan {
  readonly #job: EntityRecords;
  readonly #name: string;
  readonly #record: MarkerRecord | undefined;
  readonly #startedAt: number;
  #endedAt: number;
  readonly #markers = new Map<string, Marker>();
  readonly #folders = new Map<string, FolderFiles>();

  /** `startedAt` is when the listing began, which for a shared one may be long before this job. */
  constructor(job: EntityRecords, name: string, startedAt: number) {
    this.#job = job;
    this.#name = name;
    this.#startedAt = startedAt;
    this.#endedAt = startedAt;
    const note = job.state.entities.note(job.id, "drops");
    this.#record = note === undefined ? undefined : (JSON.parse(note) as MarkerRecord);
  }

  see({ key, size, version, modified, arrived }: SourceFile, isSelected: boolean): void {
    const folder = folderOf(key);
    if (isMarker(key, this.#name)) {
      // An empty marker has the same ETag each time.
      this.#markers.set(folder, { key, stamp: `${version} ${modified}`, modified, arrived });
    } else if (isSelected) {
      const { digest, earliest, latest, arrived: last = 0 } = this.#folders.get(folder) ?? NO_FILES;
      const hash = createHash("sha256").update(`${key}\0${size}\0${version}`).digest().readUIntBE(0, DIGEST_BYTES);
      this.#folders.set(folder, {
        digest: (digest + hash) % 256 ** DIGEST_BYTES,
        earliest: Math.min(earliest, modified),
        latest: Math.max(latest, modified),
        arrived: arrived && Math.max(last, arrived),
      });
    }
  }

  /** Records when the listing ended. Files count as unchanged only up to then. */
  end(at: number): void {
    this.#endedAt = at;
  }

  /**
   * Whether a marker may have been written during the listing, which could then lack the last files that the marker
   * covers.
   */
  get mayBeTorn(): boolean {
    const used = new Map(this.#record?.used);
    const isRecent = ({ modified }: Marker): boolean => modified > this.#startedAt - CLOCK_SKEW;
    return [...this.#markers.values()].some((marker) => isRecent(marker) && used.get(marker.key) !== marker.stamp);
  }

  /** Decides which folders are ready. Given an `earlier` listing, only the markers that are the same in both count. */
  conclude(earlier: MarkerScan = this): Readiness {
    const { state, id, route } = this.#job;
    const markers = new Map(
      [...this.#markers].filter(([folder, { stamp }]) => earlier.#markers.get(folder)?.stamp === stamp),
    );
    const runs = this.#record ? [] : state.history.runs([id], RUNS_SEARCHED);
    const lastRun = runs.find(({ status }) => status === "succeeded");
    const listing = {
      markers,
      folders: this.#folders,
      globs: JSON.stringify([route.location, canonicalGlobs(route.definition.globs)]),
      now: this.#endedAt,
      unrecordedRun: lastRun && Date.parse(lastRun.startedAt),
    };
    const ready = new ReadyMarkers(listing, this.#record);
    return {
      waitOf: (key) => ready.waitOf(folderOf(route.location + key)),
      note: JSON.stringify(ready.record),
    };
  }
}

function folderOf(key: string): string {
  return key.slice(0, key.lastIndexOf("/") + 1);
}
