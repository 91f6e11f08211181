import { randomBytes } from "node:crypto";
import { stat } from "node:fs/promises";
import type { Chunk, Chunks } from "../../../state/chunks.js";
import type { Segment } from "../../../state/segments.js";
import type { State } from "../../../state/state.js";
import type { Route, Transfer } from "../../config/config.js";
import type { Entry } from "../../domain/contents.js";
import { namesMissing } from "../../domain/entitlement.js";
import { FreshetError } from "../../domain/errors.js";
import { type Screen, testedColumns } from "../../domain/screen.js";
import type { Column } from "../../domain/type-model.js";
import type { LocatedEntry } from "../../workbench/rows/archived-rows.js";
import type { Workbench } from "../../workbench/session/workbench.js";
import { maskKeyOf } from "./mask-keys.js";
import { waitForSweep } from "./orphans.js";
import type { SegmentFiles } from "./segment-files.js";
import { withArchiveSize } from "./size.js";
import type { WindowClock } from "./window-clock.js";

/** What the archive needs of the job that uses it. */
export interface ArchiveUser {
  readonly state: State;
  /** The entity's id, under which chunks are pinned. */
  readonly id: number;
  /** Without a lease nothing is stored: what is added stays where it is, and lasts as long as the job. */
  readonly lease: { readonly token: string } | undefined;
  /** Absent where no rows are delivered. */
  readonly route?: Pick<Route, "share">;
  readonly transfer?: Pick<Transfer, "shareName">;
}

/** What functions over archived rows ask for. */
export interface ArchiveAccess {
  readonly archive: Archive;
  readonly windows: Pick<WindowClock, "at">;
  bench(): Promise<Workbench>;
}

/** A chunk, with its segment's columns. */
export interface StoredChunk extends Chunk {
  readonly stored: readonly Column[];
}

/** A Parquet file that is to become a segment. Besides `columns` it has `_freshet_file` and `_freshet_row`. */
export interface SegmentDraft {
  readonly path: string;
  readonly columns: readonly Column[];
  readonly chunks: readonly Omit<Chunk, "id" | "segment">[];
}

/** Whose names some rows' columns have. The two differ while an edit of `rename` awaits its backfill. */
export type ColumnNames = "config" | "live";

/** How a job keeps erased rows out of the chunks that it gets. */
export interface Screening {
  /** Undefined if no erasure has the entity in its scope. */
  screen(names: ColumnNames): Screen | undefined;
  /** A draft without its erased rows, or the same draft if it has none. */
  screened(screen: Screen, draft: SegmentDraft): Promise<SegmentDraft>;
  /** Those of some chunks that have erased rows, by id. */
  matching(screen: Screen, chunks: readonly StoredChunk[]): Promise<ReadonlyMap<number, unknown>>;
}

export type EntryFields = Pick<Entry, "chunk" | "terms"> & Partial<Omit<Entry, "id">>;

/** The archive, as one job sees it: its chunks, and the files that they lie in. */
export class Archive {
  readonly files: SegmentFiles;
  /** Whether the job has stored a segment. */
  hasWritten = false;
  readonly #user: ArchiveUser;
  readonly #located = new Set<string>();
  readonly #unstored = new Map<number, StoredChunk>();
  readonly #screening: Screening | undefined;
  #screens: [Screen | undefined] | undefined;
  #firstScreen: [Screen | undefined] | undefined;
  #lastEntryId = 0;
  #idKey: string | undefined;
  #maskKey: Buffer | undefined;

  constructor(user: ArchiveUser, files: SegmentFiles, screening?: Screening) {
    this.#user = user;
    this.files = files;
    this.#screening = screening;
  }

  /** What `add` and `find` apply, so that no erased row reaches the entity's entries, and from there its share. */
  get screen(): Screen | undefined {
    this.#screens ??= [this.#screening?.screen("config")];
    this.#firstScreen ??= this.#screens;
    return this.#screens[0];
  }

  /** Takes in the erasures that have been recorded during the job. Gives whether that changed the screen. */
  renewScreen(): boolean {
    const before = this.screen?.tag;
    this.#screens = undefined;
    return this.screen?.tag !== before;
  }

  /** The screen as it is now, if erasures have been recorded since the job first used one, and the columns that only those test. */
  lateScreen(): { readonly screen: Screen; readonly newColumns: readonly string[] } | undefined {
    const [first] = this.#firstScreen ?? [];
    const screen = this.#firstScreen && this.#screening?.screen("config");
    if (!screen || screen.rules.length <= (first?.rules.length ?? 0)) return undefined;
    return { screen, newColumns: namesMissing(testedColumns(screen), testedColumns(first)) };
  }

  /** The screen for rows that have the live generation's names. */
  get liveScreen(): Screen | undefined {
    return this.screen && this.#screening?.screen("live");
  }

  /** The secret from which `_freshet_id` is derived. */
  get idKey(): string {
    const { state, lease } = this.#user;
    this.#idKey ??= lease ? state.randomFact("rowIdKey") : (state.fact("rowIdKey") ?? "");
    return this.#idKey;
  }

  /** The secret under which the job's share gets its hashed columns. */
  get maskKey(): Buffer {
    const { state, lease, route, transfer } = this.#user;
    if (!route || !transfer) throw new Error("Only a job with a share can hash columns");
    this.#maskKey ??= maskKeyOf(
      state,
      { name: transfer.shareName, place: route.share.locate("").place },
      lease !== undefined,
    );
    return this.#maskKey;
  }

  /** Stores a segment, less any erased rows, and pins its chunks. The draft's file is used up. */
  async add(given: SegmentDraft, names: ColumnNames = "config"): Promise<StoredChunk[]> {
    const screen = names === "live" ? this.liveScreen : this.screen;
    if (!screen || !this.#screening) return this.addScreened(given);
    const draft = await this.#screening.screened(screen, given);
    const digests = draft === given ? [] : draft.chunks.flatMap(({ digest, source }) => (!source && digest) || []);
    const same = await this.find((chunks) => digests.flatMap((digest) => chunks.withDigest(digest).slice(0, 1)));
    return same.length === draft.chunks.length && same.length > 0 ? same : this.addScreened(draft);
  }

  /** As `add`, for a draft that has been screened already. */
  async addScreened({ path, columns, chunks }: SegmentDraft): Promise<StoredChunk[]> {
    const { state, id: entity, lease } = this.#user;
    if (!lease) return chunks.map((chunk) => this.#keepUnstored({ ...chunk, segment: path, stored: columns }));
    const rows = chunks.reduce((sum, chunk) => sum + chunk.rows, 0);
    const segment = await this.write(path, { columns, rows });
    return state.transaction(() => {
      if (state.segments.get(segment.id)?.status !== "writing") throw lostLease();
      state.segments.put({ ...segment, status: "ready", users: [] });
      const added = state.chunks.add(chunks.map((chunk) => ({ ...chunk, segment: segment.id })));
      state.chunks.pin(entity, idsOf(added));
      return added.map((chunk) => ({ ...chunk, stored: columns }));
    });
  }

  /** Stores a segment's file, which is used up. The segment is swept when the job ends, unless it is made `ready`. */
  async write(path: string, contents: Pick<Segment, "columns" | "rows">): Promise<Segment> {
    const { state, lease } = this.#user;
    if (!lease) throw new Error("A job without a lease can't write to the archive");
    const [id, { size }] = [randomBytes(16).toString("hex"), await stat(path)];
    const segment: Segment = { ...contents, id, size, status: "writing", users: [lease.token] };
    state.segments.put(segment);
    await waitForSweep(state);
    await this.files.write(id, path).catch((error: unknown) => Promise.reject(withArchiveSize(error, state)));
    this.hasWritten = true;
    return segment;
  }

  /** Whether a segment that was located has been replaced since. Only a job without a lease can lose its file so. */
  isOutdated(): boolean {
    return [...this.#located].some((id) => !this.#user.state.segments.get(id));
  }

  /** Whether retention has removed rows from some entries' chunks. */
  hasLostRows(entries: readonly Entry[]): boolean {
    return this.#user.state.chunks.withLostRows(entries.map(({ chunk }) => chunk)).size > 0;
  }

  /** Records that a chunk which was made from another lacks the rows that the other had lost. */
  inheritLostRows(pairs: readonly (readonly [from: number, to: number])[]): void {
    const { state, lease } = this.#user;
    const lost = state.chunks.withLostRows(pairs.map(([from]) => from));
    if (lease) state.chunks.noteLostRows(pairs.flatMap(([from, to]) => (lost.has(from) ? to : [])));
  }

  /** The chunks that `lookUp` finds, whose files are there and that have no erased row. They are pinned, so no other run sweeps them. */
  async find(lookUp: (chunks: Chunks) => Chunk[]): Promise<StoredChunk[]> {
    const found = await this.#pin(lookUp);
    const screen = found.length > 0 ? this.screen : undefined;
    if (!screen || !this.#screening) return found;
    const matches = await this.#screening.matching(screen, found);
    if (this.#user.lease && matches.size > 0) this.#user.state.chunks.unpinOnly(this.#user.id, [...matches.keys()]);
    return found.filter(({ id }) => !matches.has(id));
  }

  async #pin(lookUp: (chunks: Chunks) => Chunk[]): Promise<StoredChunk[]> {
    const { state, id: entity, lease } = this.#user;
    if (lookUp(state.chunks).length === 0) return [];
    const missing = await this.files.missing();
    const usable = (): StoredChunk[] =>
      this.#withColumns(lookUp(state.chunks).filter(({ segment }) => !missing.has(segment)));
    if (!lease) return usable();
    return state.transaction(() => {
      const found = usable();
      state.chunks.pin(entity, idsOf(found));
      return found;
    });
  }

  /** The chunks of some entries, by id. */
  chunksOf(entries: readonly Pick<Entry, "chunk">[]): Map<number, StoredChunk> {
    const { state } = this.#user;
    const stored = state.snapshot(() =>
      this.#withColumns([...state.chunks.get(entries.map(({ chunk }) => chunk)).values()]),
    );
    return new Map([...this.#unstored, ...stored.map((chunk) => [chunk.id, chunk] as const)]);
  }

  /** Says where each entry's rows lie on this machine, and fetches the segments that are elsewhere. */
  async locate(entries: readonly Entry[]): Promise<LocatedEntry[]> {
    const chunks = this.chunksOf(entries);
    const found = entries.map((entry) => {
      const chunk = chunks.get(entry.chunk);
      if (chunk) return { entry, chunk };
      throw new FreshetError("superseded", "A run changed the archive while it was being read.", "Run again.");
    });
    const isStored = ({ chunk }: { readonly chunk: Chunk }): boolean => chunk.id > 0 && chunk.rows > 0;
    const segments = new Set(found.filter(isStored).map(({ chunk }) => chunk.segment));
    for (const id of segments) this.#located.add(id);
    const paths = await this.files.fetch(segments);
    return found.map(({ entry, chunk: { segment, slot, rows, stored } }) => ({
      entry,
      path: paths.get(segment) ?? segment,
      slot,
      rows,
      stored,
    }));
  }

  /** A live entry with an id of its own. By default it ranks after all earlier ones. */
  newEntry(fields: EntryFields): Entry {
    this.#lastEntryId = Math.max(this.#lastEntryId, this.#user.state.chunks.lastEntryId()) + 1;
    const id = this.#lastEntryId;
    const blank = { file: null, modified: null, loadedAt: null, addedBy: null, endedAt: null, endedBy: null };
    const origin = fields.origin ?? randomBytes(16).toString("hex");
    return { ...blank, status: "live", sequence: id, ...fields, origin, id };
  }

  /** Removes the chunks that no entry or pin keeps, and the files of segments that no run can be using. */
  async sweep(): Promise<void> {
    const { state, lease } = this.#user;
    state.chunks.sweep();
    const unready = state.segments.unready();
    // The keys from a log may be written under a slot's claim.
    const tokens = unready.length > 0 ? [...state.leases.tokens(), ...state.claims.tokens()] : [];
    const held = new Set(tokens.filter((token) => token !== lease?.token));
    const due = unready.filter(({ users }) => !users.some((token) => held.has(token)));
    if (due.length === 0) return;
    // A writer whose lease has timed out may still be at work, and must then fail to add its chunks.
    const dropped = state.transaction(() =>
      due.flatMap(({ id }) => {
        const segment = state.segments.get(id);
        if (!segment || segment.status === "ready") return [];
        if (segment.status === "writing") state.setFact("archiveSweep", "due");
        state.segments.put({ ...segment, status: "dropped" });
        return id;
      }),
    );
    await this.files.remove(dropped);
    state.transaction(() => {
      for (const id of dropped) state.segments.delete(id);
    });
  }

  #keepUnstored(chunk: Omit<StoredChunk, "id">): StoredChunk {
    const kept = { ...chunk, id: -1 - this.#unstored.size };
    this.#unstored.set(kept.id, kept);
    return kept;
  }

  #withColumns(chunks: readonly Chunk[]): StoredChunk[] {
    const { segments } = this.#user.state;
    const ids = new Set(chunks.map(({ segment }) => segment));
    const columns = new Map([...ids].map((id) => [id, segments.get(id)?.columns]));
    return chunks.flatMap((chunk) => {
      const stored = columns.get(chunk.segment);
      return stored ? { ...chunk, stored } : [];
    });
  }
}

function idsOf(chunks: readonly Chunk[]): number[] {
  return chunks.map(({ id }) => id);
}

function lostLease(): FreshetError {
  return new FreshetError("superseded", "Another run has taken over this entity.", "Let that one finish.");
}
