import { advice } from "../../../domain/advice.js";
import { FreshetError } from "../../../domain/errors.js";
import type { Generation } from "../../../domain/generation.js";
import { isId } from "../../../domain/ids.js";
import { type LedgerRecord, recordOf } from "../../../domain/ledger.js";
import { FULL_BACKFILL } from "../../../domain/next-step.js";
import { isNoticeKey } from "../../../domain/notice.js";
import { quoted } from "../../../domain/phrases.js";
import { keyUnder } from "../../../domain/relocation.js";
import type { SourceFile } from "../../../domain/source-file.js";
import type { FileShare } from "../../../ports/connector.js";
import type { KeyFailure, ObjectStore } from "../../../ports/object-store.js";
import { WithdrawnFiles } from "../../archive/withdrawn-files.js";
import { inParallel } from "../../connections/parallel.js";
import {
  copyFile,
  generationFolder,
  type Origin,
  readText,
  removeAll,
  writeText,
} from "../../connections/store-files.js";
import type { EntityRecords, Workspace } from "../../entity/job-parts.js";

/** The mark's key, within the target's folder in the private place. */
export const MARK = "mark.json";

/**
 * An entity's folder in a file share, and its folder in the private place. The private folder holds the mark, and a
 * folder for each earlier generation with the files that the share no longer has. Keys are relative to the target.
 */
export class ShareFolder {
  /** The files that the config excludes, which may not stay even in the private place. */
  readonly withdrawn: WithdrawnFiles;
  readonly #job: EntityRecords & Workspace;
  readonly #share: FileShare;
  readonly #prefix: string;

  constructor(job: EntityRecords & Workspace, share: FileShare) {
    this.withdrawn = new WithdrawnFiles(job.state, job.archive.files);
    this.#job = job;
    this.#share = share;
    this.#prefix = job.route.target;
  }

  list(): AsyncIterable<SourceFile[]> {
    return listFolder(this.#share.store, this.#prefix);
  }

  async stat(key: string): Promise<SourceFile | undefined> {
    const file = await this.#share.store.stat(this.#prefix + key);
    return file && { ...file, key };
  }

  write(key: string, origin: Origin): Promise<void> {
    return copyFile(origin, this.#share.store, this.#prefix + key);
  }

  /** Puts a file in the private place, under a generation. */
  keep(generation: string, key: string, origin: Origin): Promise<void> {
    return copyFile(origin, this.#share.private, this.#prefixOf(generation) + key);
  }

  async remove(keys: readonly string[]): Promise<KeyFailure[]> {
    const versioned: string[] = [];
    const failures = await this.#share.store.remove(
      keys.map((key) => this.#prefix + key),
      (key) => versioned.push(key.slice(this.#prefix.length)),
    );
    this.noteOldVersions(versioned);
    return failures.map(({ key, error }) => ({ key: key.slice(this.#prefix.length), error }));
  }

  /** Remembers keys for `eraseOldVersions`, since the ledger forgets a file once it has gone. */
  noteOldVersions(keys: readonly string[]): void {
    if (keys.length === 0 || !this.#share.store.eraseOldVersions) return;
    const { state, id, place } = this.#job;
    state.oldVersions(id, place).put(keys.map((key) => recordOf({ key, size: 0, version: "", modified: 0 }, "")));
  }

  /**
   * In a versioned bucket, deletes for good what has been removed from the share and from the private place. `when`
   * says whether to ask the share even if no key is noted. Gives how many other deleted files it saw old versions of.
   */
  async eraseOldVersions(when: "always" | "noted", isAlsoDue?: (key: string) => boolean): Promise<number> {
    const { state, id, place } = this.#job;
    const noted = state.oldVersions(id, place);
    const nameOf = (key: string): string => key.slice(this.#prefix.length);
    const isNoted = (key: string): boolean => noted.get(nameOf(key)) !== undefined || isAlsoDue?.(nameOf(key)) === true;
    const isDue = when === "always" || noted.count() > 0;
    const others = isDue ? await this.#share.store.eraseOldVersions?.(this.#prefix, isNoted) : 0;
    noted.clear();
    await this.#share.private.eraseOldVersions?.(
      this.#prefix,
      (key) => nameOf(key) === MARK || isId(nameOf(key).split("/")[0] ?? ""),
    );
    return others ?? 0;
  }

  /** Where to read the bytes of a file that `list` gave. */
  originOf(file: SourceFile): Origin {
    return { store: this.#share.store, file: { ...file, key: this.#prefix + file.key } };
  }

  /** A file as the share has it now, or with `generation` as that one saved it. */
  async find(key: string, generation?: string): Promise<Origin | undefined> {
    const store = generation === undefined ? this.#share.store : this.#share.private;
    const file = await store.stat((generation === undefined ? this.#prefix : this.#prefixOf(generation)) + key);
    if (file) return { store, file };
    return generation === undefined ? undefined : this.withdrawn.find(generation, key);
  }

  async require(key: string, generation?: string): Promise<Origin> {
    const origin = await this.find(key, generation);
    if (origin) return origin;
    throw new FreshetError(
      "notFound",
      `${quoted(key)} is missing from the share${generation === undefined ? "" : "'s private place"}.`,
      advice`Put it back, or rebuild without it: ${this.#job.step({ ...FULL_BACKFILL, acceptLoss: true })}.`,
    );
  }

  /** The generations that have saved files in the private place. */
  async generations(): Promise<string[]> {
    const found = new Set<string>();
    for await (const page of listFolder(this.#share.private, this.#prefix)) {
      for (const { key } of page) found.add(key.slice(0, Math.max(0, key.indexOf("/"))));
    }
    return [...found];
  }

  /** Saves the live files that an earlier generation still relies on. Call it before they are replaced or removed. */
  async preserve(generation: string, live: readonly LedgerRecord[]): Promise<void> {
    const ledger = this.#job.state.ledger(generation);
    const keyNow = keyUnder(this.#job.state.generations.get(generation).definition, this.#job.route.definition);
    const save = async ({ key, size, version }: LedgerRecord): Promise<LedgerRecord[]> => {
      const held = ledger.get(key);
      const origin = held && !held.saved && held.size === size && held.version === version && (await this.find(key));
      if (!origin) return [];
      if (keyNow(key) === undefined) {
        this.withdrawn.ledger(generation).put([held]);
        await this.withdrawn.write(generation, key, origin);
      } else await this.keep(generation, key, origin);
      return [{ ...held, saved: true }];
    };
    const saved = (await inParallel(live, this.#job.transfer.concurrency, save)).flat();
    if (saved.length > 0) ledger.put(saved);
  }

  /** Moves a generation's saved files that the config excludes from the private place to the archive. */
  async withdrawSaved({ id, entity, definition }: Generation): Promise<void> {
    const { state, route, transfer } = this.#job;
    const [store, prefix, keyNow] = [this.#share.private, this.#prefixOf(id), keyUnder(definition, route.definition)];
    const files = this.#job.spillMap<SourceFile>();
    for await (const page of listFolder(store, prefix)) {
      for (const file of page) if (keyNow(file.key) === undefined) files.add(file);
    }
    for await (const page of files.pages()) {
      state.entities.setNote(entity, "eraseDue", id);
      this.withdrawn.ledger(id).put(page.map((file) => recordOf(file, "")));
      await inParallel(page, transfer.concurrency, (file) =>
        this.withdrawn.write(id, file.key, { store, file: { ...file, key: prefix + file.key } }),
      );
      await removeAll(
        store,
        page.map(({ key }) => prefix + key),
      );
    }
  }

  async drop(generation: string): Promise<void> {
    // What the live generation has in the archive stays for as long as its withdrawal can be reverted.
    if (generation !== this.#job.generation("live")?.id) {
      await this.withdrawn.drop({ id: generation, columns: [] });
      await this.withdrawn.dropUndone(generation);
    }
    const prefix = this.#prefixOf(generation);
    const files = this.#job.spillMap<SourceFile>();
    for await (const page of this.#share.private.list(prefix)) for (const file of page) files.add(file);
    for await (const page of files.pages())
      await removeAll(
        this.#share.private,
        page.map(({ key }) => key),
      );
  }

  async readMark(): Promise<string | undefined> {
    const written = await readText(this.#share.private, this.#prefix + MARK);
    // A damaged mark still shows that Freshet wrote here, and matches no state.
    return written === undefined ? undefined : (/"mark":\s*"(\w+)"/.exec(written)?.[1] ?? "damaged");
  }

  writeMark(mark: string): Promise<void> {
    return writeText(this.#share.private, this.#prefix + MARK, `${JSON.stringify({ mark })}\n`);
  }

  removeMark(): Promise<void> {
    return removeAll(this.#share.private, [this.#prefix + MARK]);
  }

  #prefixOf(generation: string): string {
    return generationFolder(this.#prefix, generation);
  }
}

async function* listFolder(store: ObjectStore, prefix: string): AsyncIterable<SourceFile[]> {
  for await (const page of store.list(prefix)) {
    yield page.filter(({ key }) => !isNoticeKey(key)).map((file) => ({ ...file, key: file.key.slice(prefix.length) }));
  }
}
