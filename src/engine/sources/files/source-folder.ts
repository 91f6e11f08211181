import type { SpillMap } from "../../../../state/spill-map.js";
import type { FreshetError } from "../../../domain/errors.js";
import type { Selection } from "../../../domain/globs.js";
import { isNoticeKey } from "../../../domain/notice.js";
import type { NextExpiry } from "../../../domain/plan.js";
import { bareFile, type SourceFile } from "../../../domain/source-file.js";
import { type Expiry, expiryOf, type Ttl } from "../../../domain/ttl.js";
import type { FileSourceSpec } from "../../../ports/connector.js";
import type { ObjectStore } from "../../../ports/object-store.js";
import { inParallel } from "../../connections/parallel.js";
import type { Origin } from "../../connections/store-files.js";
import type { Job } from "../../entity/job.js";
import type { SourceFiles } from "../../pipeline/files.js";
import type { Source } from "../../pipeline/source.js";
import { CommitFilter } from "./commit-filter.js";
import { DataFiles } from "./data-files.js";
import { FolderReaders } from "./folder-readers.js";
import { type FolderScan, scanFolder } from "./folder-scan.js";
import { ALWAYS_READY, MarkerScan, type Readiness } from "./readiness.js";
import { readTtl } from "./source-ttl.js";
import { UndoneFilter } from "./undone-files.js";

/** One listing of an entity's source folder. Keys are relative to the entity's location. */
export interface Listing {
  /** False for the stand-in of a source that can't be listed. */
  readonly complete: boolean;
  /** The files that the current globs select, and that aren't archived. */
  readonly files: SpillMap<SourceFile>;
  /** The archived files, which must be restored before they can be read. They count as expired. */
  readonly archived: SpillMap<SourceFile>;
  /** How many of `files` may be archived, and weren't asked about, since they have been delivered. */
  readonly unchecked: number;
  /** The keys of the files that `files` leaves out, since their content has been undone. */
  readonly undone: ReadonlySet<string>;
  /** The files that their writer's commits say aren't data, listed or not. Rows that were delivered from one go. */
  readonly withdrawn: Pick<ReadonlySet<string>, "has" | "size">;
  readonly readiness: Readiness;
  readonly selection: Selection;
  /** Says which files are left out although they may be data. */
  readonly warnings: readonly string[];
  /** Why the folder can't be backfilled, although its syncs go on. */
  readonly refusal?: FreshetError;
  readonly ttl: Ttl;
  /** Why the TTL is unknown, for some files or all, with the fix. */
  readonly ttlUnknown: string | undefined;
  readonly nextExpiry: NextExpiry | null;
  expiryOf(file: SourceFile): Expiry;
  /** Whether a snapshot has taken a file's place. Absent until `fromNewestSnapshot` has taken such files out of `files`. */
  isSuperseded?(file: SourceFile): boolean;
  /** The entity's note of those files, for the next run. */
  readonly supersededNote?: string;
}

type OnFile = (file: SourceFile, ttl: Ttl) => void;

/** An entity's folder in a store of files. */
export class SourceFolder implements SourceFiles {
  readonly store: ObjectStore;
  readonly #job: Job;
  readonly #spec: FileSourceSpec;
  #listing: Promise<Listing> | undefined;
  #hasListed = false;

  constructor(job: Job, spec: FileSourceSpec, store: ObjectStore) {
    this.store = store;
    this.#job = job;
    this.#spec = spec;
  }

  /** Lists the folder. The listing is cached until `forget`. */
  listing(): Promise<Listing> {
    this.#listing ??= this.#list(false);
    return this.#listing;
  }

  /** `listing`, for work that reads delivered files again. It costs a request for each file that may be archived. */
  async listingToReread(): Promise<Listing> {
    if (!this.#listing || (await this.#listing).unchecked > 0) this.#listing = this.#list(true);
    return this.#listing;
  }

  /** As `listingToReread`, but it lists afresh, and calls `onFile` as each file is added to the listing. */
  watchedListing(onFile: OnFile): Promise<Listing> {
    this.#listing = this.#list(true, onFile);
    return this.#listing;
  }

  /** An empty listing with an unknown TTL, which stands in for a source that can't be listed. */
  unreachable(): Listing {
    const { selection } = new DataFiles(this.#job);
    const ttl = { kind: "unknown" } as const;
    return {
      complete: false,
      files: this.#job.spillMap(),
      archived: this.#job.spillMap(),
      unchecked: 0,
      undone: new Set(),
      withdrawn: new Set(),
      readiness: ALWAYS_READY,
      selection,
      warnings: [],
      ttl,
      ttlUnknown: undefined,
      nextExpiry: null,
      expiryOf: () => "unknown",
    };
  }

  /** The methods of a `Source` that are the same whether files are copied or read as rows. */
  common(): Pick<Source, "define" | "probe" | "confirm" | "forget"> {
    const { definition, location } = this.#job.route;
    return {
      define: async () => ({ definition }),
      probe: async () => {
        await this.store.requireFolder?.(location);
        for await (const _page of this.store.list(location, () => false)) break;
      },
      confirm: async () => {},
      forget: () => {
        this.#listing = undefined;
        this.#hasListed = false;
        this.#job.context.sourceReads.noteChange(this.#spec.locate(location).address);
      },
    };
  }

  originOf(file: SourceFile): Origin {
    return { store: this.store, file: this.inStore(file) };
  }

  /** The file with its key in the store, which includes the entity's location. */
  inStore<File extends { readonly key: string }>(file: File): File {
    return { ...file, key: this.#job.route.location + file.key };
  }

  /** Undefined for a file that has gone, or is archived. */
  async stat(key: string): Promise<SourceFile | undefined> {
    const file = await this.store.stat(this.#job.route.location + key);
    return file && !(await this.isArchived(file)) ? { ...bareFile(file), key } : undefined;
  }

  /** Whether a file must be restored before it can be read. `file` has its key in the store. */
  async isArchived(file: SourceFile): Promise<boolean> {
    return file.archived === "yes" || (file.archived !== undefined && (await this.store.isArchived?.(file)) === true);
  }

  async #list(rereads: boolean, onFile?: OnFile): Promise<Listing> {
    const [job, { location, reading }] = [this.#job, this.#job.route];
    await this.store.requireFolder?.(location);
    // A job that lists again may have committed since, so until `forget` it doesn't go back to a shared listing.
    const shared = this.#hasListed ? undefined : (await FolderReaders.of(job))?.listingFor(job);
    this.#hasListed = true;
    try {
      const scan = await scanFolder(job, this.store, shared);
      if (reading.readyWhen === undefined)
        return { ...(await this.#collect(scan, rereads, undefined, onFile)), readiness: ALWAYS_READY };
      const first = new MarkerScan(job, reading.readyWhen, scan.startedAt);
      const listing = await this.#collect(scan, rereads, first);
      if (!first.mayBeTorn) return { ...listing, readiness: first.conclude() };
      await this.store.requireFolder?.(location);
      const rescan = await scanFolder(job, this.store, scan.isShared ? shared?.second() : undefined);
      const second = new MarkerScan(job, reading.readyWhen, rescan.startedAt);
      const relisted = await this.#collect({ ...rescan, expiryRules: scan.expiryRules }, rereads, second);
      return { ...relisted, readiness: second.conclude(first) };
    } finally {
      shared?.release();
    }
  }

  async #collect(
    scan: FolderScan,
    rereads: boolean,
    markers?: MarkerScan,
    onFile?: OnFile,
  ): Promise<Omit<Listing, "readiness">> {
    const { location } = this.#job.route;
    const data = new DataFiles(this.#job);
    const files = this.#job.spillMap<SourceFile>();
    const [archived, doubtful] = [this.#job.spillMap<SourceFile>(), this.#job.spillMap<SourceFile>()];
    const { ttl, unknown } = await readTtl(this.#job, this.#spec, scan);
    const now = this.#job.now();
    const dayOf = (instant: number): string => this.#job.slicing.at(instant, "day");
    let next: { at: number; files: number } | undefined;

    const filter = new UndoneFilter(this.#job);
    const commits = new CommitFilter(this.#job, this.store);
    const take = (found: SourceFile): void => {
      const isSelected = !isNoticeKey(found.key) && data.admits(found.key.slice(location.length), found.size);
      if (!commits.holds(found, isSelected)) see(found, isSelected);
    };
    const see = (found: SourceFile, isSelected: boolean): void => {
      const key = found.key.slice(location.length);
      markers?.see(found, isSelected);
      if (isSelected && !filter.holds({ ...found, key })) sort(found, key);
    };
    const sort = (found: SourceFile, key: string): void => {
      if (found.archived === undefined) add(found, key);
      else (found.archived === "yes" ? archived : doubtful).add({ ...found, key });
    };
    const add = (found: SourceFile, key: string): void => {
      const file = { ...bareFile(found), key };
      files.add(file);
      onFile?.(file, ttl);
      const expiry = expiryOf(ttl, found);
      if (typeof expiry !== "number") return;
      const at = Math.max(expiry, now);
      if (next && dayOf(at) === dayOf(next.at)) next = { at: Math.min(at, next.at), files: next.files + 1 };
      else if (!next || at < next.at) next = { at, files: 1 };
    };
    const endedAt = await scan.files(take);
    await commits.settle(scan.startedAt, data.selection.reaches, (part) => see(part, true));
    markers?.end(endedAt);
    const { keptOut: undone, changed } = await filter.settle((file) => this.originOf(file));
    for (const file of changed) sort(this.inStore(file), file.key);
    // An overwrite also removes files that other programs wrote, which weren't held back.
    for (const { key } of commits.withdrawn) for (const list of [files, archived, doubtful]) list.delete(key);

    let unchecked = 0;
    const live = rereads ? undefined : this.#job.generation("live");
    for await (const page of doubtful.pages()) {
      const toRead = new Set(live ? this.#job.state.ledger(live.id).news(page) : page);
      unchecked += page.length - toRead.size;
      await inParallel(page, this.#job.transfer.concurrency, async (file) => {
        if (toRead.has(file) && (await this.isArchived(this.inStore(file)))) archived.add(file);
        else add(this.inStore(file), file.key);
      });
    }

    return {
      complete: true,
      files,
      archived,
      unchecked,
      undone,
      withdrawn: commits.withdrawn,
      selection: data.selection,
      warnings: [...data.warnings, ...commits.warnings],
      refusal: data.refusal,
      ttl,
      ttlUnknown: unknown,
      nextExpiry: next ? { at: new Date(next.at).toISOString(), files: next.files } : null,
      expiryOf: (file) => expiryOf(ttl, this.inStore(file)),
    };
  }
}
