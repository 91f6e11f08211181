import type { Generation } from "../../../domain/generation.js";
import { type LedgerRecord, recordOf } from "../../../domain/ledger.js";
import { settleFileReceipt } from "../../commit/file-receipts.js";
import { inParallel } from "../../connections/parallel.js";
import type { Job } from "../../entity/job.js";
import type { TargetInventory, TargetStore } from "../../pipeline/target.js";
import type { Sweeper } from "../sweeper.js";
import { undoOtherLocationWrites } from "./other-location-writes.js";
import { finishRemovals } from "./removals.js";
import { forgetReturnedFiles, withdrawSavedFiles } from "./saved-files.js";
import type { ShareFolder } from "./share-folder.js";
import { forgetUndoneCopies } from "./undone-copies.js";

/** Observes, recovers and cleans up an entity's folder in a file share. */
export class FolderStore implements TargetStore {
  readonly #job: Job;
  readonly #folder: ShareFolder;
  readonly #sweeper: Sweeper;

  constructor(job: Job, folder: ShareFolder, sweeper: Sweeper) {
    this.#sweeper = sweeper;
    this.#job = job;
    this.#folder = folder;
  }

  /**
   * Reads the mark. Without a mark or a live generation, the folder counts as empty even if it has files: a run checks
   * each key for a collision before it writes.
   */
  async inspect(): Promise<{ readonly mark?: string } | undefined> {
    const { state, id } = this.#job;
    const [mark, filled] = await Promise.all([this.#folder.readMark(), this.hasFiles()]);
    const live = this.#job.generation("live");
    if (filled && mark !== undefined) return { mark };
    // The mark goes with a lost private place, and that doesn't make the ledger wrong.
    if (filled) return live && { mark: live.mark ?? undefined };
    // An empty target has been emptied by someone else, unless that is how a commit left it.
    const isSettled = live !== undefined && live.mark === mark && !state.ledger(live.id).hasConfirmed();
    const isUnsettled = state.intents.of(id).some((intent) => intent.id === mark);
    return isSettled || isUnsettled ? { mark } : undefined;
  }

  async inventory(): Promise<TargetInventory> {
    const records = this.#job.spillMap<LedgerRecord>();
    for await (const page of this.#folder.list()) {
      // Nothing says why a file has left the source, so any that has counts as loss.
      for (const file of page)
        records.add({ ...recordOf(file, this.#job.slicing.arrival(file.modified)), absence: "expired" });
    }
    return { columns: [], rows: 0, files: records.size, pages: () => records.pages() };
  }

  /**
   * Settles the writes and removals that a killed run left pending. Such a write left the old file, the new one or
   * none, so its version stays unknown.
   */
  async reconcile(live: Generation): Promise<void> {
    const ledger = this.#job.state.ledger(live.id);
    const { concurrency } = this.#job.transfer;
    for await (const page of ledger.pending("write")) {
      const found = await inParallel(page, concurrency, ({ key }) => this.#folder.stat(key));
      ledger.delete(page.filter((_, at) => !found[at]).map(({ key }) => key));
      ledger.put(page.filter((_, at) => found[at]).map((record) => ({ ...record, pending: null })));
    }
    // What can't be removed stays pending, and the run reports it.
    await finishRemovals(this.#folder, ledger);
    await undoOtherLocationWrites(this.#job, this.#folder, live);
  }

  generations(): Promise<string[]> {
    return this.#folder.generations();
  }

  drop(generation: string): Promise<void> {
    return this.#folder.drop(generation);
  }

  async tidy(): Promise<void> {
    const { state, id } = this.#job;
    settleFileReceipt(this.#job);
    await this.#sweeper.sweep();
    const live = this.#job.generation("live");
    await withdrawSavedFiles(this.#job, this.#folder);
    if (live) await forgetUndoneCopies(this.#job, this.#folder, live);
    if (live?.withdrawal) await forgetReturnedFiles(this.#job, this.#folder, live);
    if (state.entities.note(id, "eraseDue") === undefined) return;
    if (live) for await (const page of state.ledger(live.id).pending("remove")) if (page.length > 0) return;
    await this.#folder.eraseOldVersions("noted");
    state.entities.setNote(id, "eraseDue", undefined);
  }

  async hasFiles(): Promise<boolean> {
    for await (const page of this.#folder.list()) if (page.length > 0) return true;
    return false;
  }
}
