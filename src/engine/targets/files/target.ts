import type { Generation } from "../../../domain/generation.js";
import type { EntitySnapshot } from "../../../domain/run-spec.js";
import type { Sample } from "../../../domain/sample.js";
import type { FileShare } from "../../../ports/connector.js";
import type { Job } from "../../entity/job.js";
import type { Attempt } from "../../pipeline/attempt.js";
import type { EarlyTarget } from "../../pipeline/early-copy.js";
import type { DeliveredFiles, FileShadow, FileUpdate } from "../../pipeline/files.js";
import type { CheckedUpdate, Prepared, Pruner, Target } from "../../pipeline/target.js";
import type { Undoer } from "../../pipeline/undoer.js";
import type { Load } from "../../pipeline/worklist.js";
import { done, type Stoppable } from "../../tasks/stop.js";
import { Sweeper } from "../sweeper.js";
import { adoptCollisions } from "./adopt-files.js";
import { deliveredFiles } from "./delivered.js";
import { prepareRepair, prepareUndo } from "./edit.js";
import { FolderStore } from "./folder-store.js";
import { type FileContext, startAfresh } from "./marks.js";
import { filePruner } from "./pruner.js";
import { beginFirstBuild, prepareRebuild } from "./rebuild.js";
import { firstFiles } from "./sample.js";
import { ShareFolder } from "./share-folder.js";
import { fileShadow } from "./slice-shadow.js";
import { prepareSlices, sizeAfterSlices } from "./slices.js";
import { prepareSync } from "./sync.js";
import { fileUndoer } from "./undoer.js";

interface CheckedFiles extends CheckedUpdate {
  readonly update: FileUpdate;
}

/** An entity's folder in a file share, which takes files byte for byte. */
export class FileTarget extends FolderStore implements Target<FileUpdate, FileShadow, CheckedFiles>, EarlyTarget {
  readonly delivered: DeliveredFiles;
  readonly pruner: Pruner;
  readonly undoer: Undoer;
  readonly #context: FileContext;
  readonly #sweeper: Sweeper;
  /** The live generation once this attempt has published slices. */
  #published: Generation | undefined;

  constructor(job: Job, share: FileShare) {
    const [folder, sweeper] = [new ShareFolder(job, share), new Sweeper(job, share)];
    super(job, folder, sweeper);
    this.delivered = deliveredFiles(job, folder, this);
    this.undoer = fileUndoer({ job, folder, target: this });
    this.#context = { job, folder, target: this };
    this.pruner = filePruner(this.#context);
    this.#sweeper = sweeper;
  }

  sample(limit: number): Promise<Sample> {
    return firstFiles(this.#context.folder, limit);
  }

  /** Measures the size after publishing slices. For a sync or a rebuild, the plan has counted the files already. */
  async check(update: FileUpdate, { snapshot }: Attempt): Promise<CheckedFiles> {
    const live = this.#liveIn(snapshot);
    if (update.kind !== "slices" || !live) return { update };
    return { update, size: await sizeAfterSlices(this.#context.job.state.ledger(live.id), update) };
  }

  async prepare({ update }: CheckedFiles, attempt: Attempt): Promise<Stoppable<Prepared>> {
    if (update.kind === "sync" && update.work.loads.size + update.work.removals.size === 0) return done({});
    const endWriting = this.#sweeper.begin();
    const prepared = await this.#write(update, attempt);
    if (prepared.kind !== "done") return prepared;
    const finish = async (): Promise<void> => {
      await prepared.value.finish?.();
      endWriting();
    };
    return done({ ...prepared.value, finish });
  }

  async copyEarly(pages: AsyncIterable<Load[]>, attempt: Attempt): Promise<void> {
    const endWriting = this.#sweeper.begin();
    if (await beginFirstBuild(this.#context, pages, attempt)) endWriting();
  }

  openShadow(generation: string, { executor }: Attempt): FileShadow {
    return fileShadow(this.#context.job, this.#sweeper, generation, executor.pool);
  }

  previewShadow(): FileShadow {
    return { generation: "", async add(): Promise<void> {} };
  }

  canResume(): boolean {
    return true;
  }

  #liveIn({ live }: EntitySnapshot): Generation | undefined {
    return this.#published ?? live;
  }

  async #write(update: FileUpdate, attempt: Attempt): Promise<Stoppable<Prepared>> {
    const context = this.#context;
    const { job } = context;
    if (update.kind === "repair") return done(await prepareRepair(context, update, attempt));
    if (update.kind === "undo") return done(await prepareUndo(context, update, attempt));
    if (update.kind === "slices") {
      const prepared = await prepareSlices(context, update, attempt, this.#liveIn(attempt.snapshot));
      this.#published = job.generation("live");
      return done(prepared);
    }
    const live = attempt.snapshot.live ?? startAfresh(job, attempt.spec);
    await adoptCollisions(job, live, update.collisions);
    const run = { ...context, ...update, attempt, live, evidence: job.state.generations.evidence(live.id) };
    return update.kind === "sync" ? prepareSync(run) : prepareRebuild(run);
  }
}
