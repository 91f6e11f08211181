import { text } from "node:stream/consumers";
import type { SpillMap } from "../../../../state/spill-map.js";
import { deliversRows } from "../../../config/config.js";
import { commitMarkerOf, MARKER_PREFIXES, parseCommit, transactionOf } from "../../../domain/databricks-commits.js";
import { MINUTE } from "../../../domain/duration.js";
import { FreshetError } from "../../../domain/errors.js";
import { listed, quoted } from "../../../domain/phrases.js";
import type { SourceFile } from "../../../domain/source-file.js";
import type { ObjectStore } from "../../../ports/object-store.js";
import { consumeFile } from "../../../ports/reading.js";
import { inParallel } from "../../connections/parallel.js";
import { hasCode } from "../../context/failure.js";
import type { Job } from "../../entity/job.js";
import { ListingScope } from "./listing-scope.js";

/** A part this much older than a listing can't have been written during it, whatever the store's clock says. */
const SETTLED = 5 * MINUTE;
const MOST_NAMED = 5;
const MOST_MARKER_BYTES = 256 * 2 ** 20;

type Keys = SpillMap<{ readonly key: string }>;

/** Holds back, from one listing, the files that Databricks' markers say aren't data. It is given keys in the store. */
export class CommitFilter {
  /** The files that are uncommitted, stray or overwritten, listed or not, by their keys below the entity's location. */
  readonly withdrawn: Keys;
  readonly #job: Job;
  readonly #store: ObjectStore;
  readonly #isOn: boolean;
  readonly #parts: SpillMap<SourceFile>;
  readonly #added: Keys;
  /** These name a transaction by its folder and its id. `#written` has the time of its newest part. */
  readonly #written = new Map<string, number>();
  readonly #started = new Set<string>();
  readonly #markers = new Map<string, SourceFile>();
  readonly #committed = new Set<string>();
  readonly #uncommitted = { sample: [] as string[], count: 0 };

  constructor(job: Job, store: ObjectStore) {
    this.#job = job;
    this.#store = store;
    this.#isOn = deliversRows(job.route);
    this.#parts = job.spillMap();
    this.#added = job.spillMap();
    this.withdrawn = job.spillMap();
  }

  get warnings(): string[] {
    const { sample, count } = this.#uncommitted;
    const fate = "They are read once their `_committed_` file is there. If their job has failed, VACUUM the folder.";
    return count > 0 ? [`Not read, since Databricks hasn't committed them: ${listed(sample, count)}. ${fate}`] : [];
  }

  /** Sees each listed file, since markers count whatever the globs say. Gives whether it is a part that awaits `settle`. */
  holds(file: SourceFile, isSelected: boolean): boolean {
    if (!this.#isOn) return false;
    this.#noteMarker(file);
    const id = isSelected ? transactionOf(file.key) : undefined;
    if (id === undefined) return false;
    const transaction = folderOf(file.key) + id;
    this.#written.set(transaction, Math.max(file.modified, this.#written.get(transaction) ?? 0));
    this.#parts.add(file);
    return true;
  }

  /** Reads the markers, and gives `take` the held parts that are data. `reaches` tells the entity's folders. */
  async settle(
    listedAt: number,
    reaches: (folder: string) => boolean,
    take: (part: SourceFile) => void,
  ): Promise<void> {
    const { concurrency } = this.#job.transfer;
    await inParallel(this.#unlisted(listedAt), concurrency, async (prefix) => {
      for await (const page of this.#store.list(prefix)) for (const file of page) this.#noteMarker(file);
    });
    const folders = new Set([...this.#written.keys()].map(folderOf));
    await inParallel([...this.#markers], concurrency, async ([transaction, marker]) => {
      const folder = folderOf(transaction);
      const hasParts = folders.has(folder);
      if (hasParts || reaches(this.#relative(folder))) await this.#read(transaction, marker, hasParts);
    });
    for await (const page of this.#parts.pages()) {
      for (const part of page) {
        const [transaction, key] = [folderOf(part.key) + transactionOf(part.key), this.#relative(part.key)];
        const isCommitted = this.#committed.has(transaction);
        const isOpen = !isCommitted && this.#started.has(transaction);
        if (isOpen && this.#uncommitted.count++ < MOST_NAMED) this.#uncommitted.sample.push(key);
        if (isOpen || (isCommitted && !this.#added.has(part.key))) this.withdrawn.add({ key });
        else if (!this.withdrawn.has(key)) take(part);
      }
    }
  }

  /** An empty `_committed_` file is left by a cancelled job, and commits nothing. */
  #noteMarker(file: SourceFile): void {
    const marker = commitMarkerOf(file.key);
    if (marker?.kind === "started") this.#started.add(folderOf(file.key) + marker.id);
    else if (marker && file.size > 0) this.#markers.set(folderOf(file.key) + marker.id, file);
  }

  /** The prefixes of markers that the listing may lack: the globs don't reach them, or a job started during it. */
  #unlisted(listedAt: number): string[] {
    if (this.#written.size === 0) return [];
    const { prefixes } = new ListingScope([this.#job.route]);
    const unlisted = new Set<string>();
    for (const [transaction, modified] of this.#written) {
      const folder = folderOf(transaction);
      const isUnmarked = !this.#started.has(transaction) && !this.#markers.has(transaction);
      if (!prefixes.some((prefix) => folder.startsWith(prefix)))
        for (const name of Object.values(MARKER_PREFIXES)) unlisted.add(folder + name);
      else if (isUnmarked && modified > listedAt - SETTLED) unlisted.add(folder + MARKER_PREFIXES.started);
    }
    return [...unlisted];
  }

  /** Away from parts, a file that is only named like a marker is ignored. */
  async #read(transaction: string, marker: SourceFile, hasParts: boolean): Promise<void> {
    let content: string;
    try {
      content = marker.size > MOST_MARKER_BYTES ? "" : await consumeFile(this.#store, marker, text);
    } catch (error) {
      if (!hasCode(error, "archived", "fileChanged")) throw error;
      // An archived or vacuumed marker is an old one, whose parts count as committed.
      if (hasCode(error, "fileChanged") && (await this.#store.stat(marker.key))) throw error;
      this.#started.delete(transaction);
      return;
    }
    const commit = parseCommit(content);
    if (!commit && hasParts) {
      throw new FreshetError(
        "badFile",
        `File ${quoted(this.#relative(marker.key))} is no list of added and removed files, so it is unknown which of the parts beside it Databricks has committed.`,
        "Run again if it was being written. Otherwise replace it with a complete copy, or leave its folder out with `globs`.",
        { dataFree: true },
      );
    }
    if (!commit) return;
    const folder = folderOf(marker.key);
    this.#committed.add(transaction);
    for (const name of commit.added) this.#added.add({ key: folder + name });
    for (const name of commit.removed) this.withdrawn.add({ key: this.#relative(folder + name) });
  }

  #relative(key: string): string {
    return key.slice(this.#job.route.location.length);
  }
}

function folderOf(key: string): string {
  return key.slice(0, key.lastIndexOf("/") + 1);
}
