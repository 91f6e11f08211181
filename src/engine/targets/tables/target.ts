import type { Definition } from "../../../domain/definition.js";
import type { Generation } from "../../../domain/generation.js";
import type { Sample } from "../../../domain/sample.js";
import type { TableShare } from "../../../ports/table-share.js";
import { abandonBackfill } from "../../commit/cleanup.js";
import type { Job } from "../../entity/job.js";
import type { Attempt } from "../../pipeline/attempt.js";
import type { RecoverySource } from "../../pipeline/recovery.js";
import type { DeliveredRows, FillEarly, RowShadow, TableUpdate } from "../../pipeline/rows.js";
import type { Eraser, PendingCommit, Prepared, Pruner, Target, TargetInventory } from "../../pipeline/target.js";
import type { Undoer } from "../../pipeline/undoer.js";
import { done, type Stoppable } from "../../tasks/stop.js";
import type { CheckedRows, TableWrite } from "./checked.js";
import { fillEarlyShadow } from "./early-shadow.js";
import { tableEraser } from "./eraser.js";
import { judgeUpdate } from "./expectations.js";
import { checkGeneration, prepareGeneration } from "./generation.js";
import { checkIncrement, unchangedTable } from "./increment.js";
import { tablePruner } from "./pruner.js";
import { letReadersIn } from "./readers.js";
import { recoverArchive } from "./recovery/recover.js";
import { checkRevision, prepareRevision } from "./revision.js";
import { batchCommit } from "./shadow.js";
import { ShareTable } from "./share-table.js";
import { fitsLive, SliceShadow } from "./slice-shadow.js";
import { tableUndoer } from "./undoer.js";

/** An entity's table in a share, which takes rows. The share may be a database, a Delta folder or a folder of exports. */
export class TableTarget implements Target<TableUpdate, RowShadow, CheckedRows> {
  readonly delivered: DeliveredRows;
  readonly pruner: Pruner;
  readonly eraser: Eraser;
  readonly undoer: Undoer;
  readonly fillEarly: FillEarly = (attempt, segments) => fillEarlyShadow(this.#writeFor(attempt), segments);
  readonly #job: Job;
  readonly #shareFor: (definition: Definition) => TableShare;
  readonly #table: ShareTable;

  /** `shareFor` gives the share as a run under some definition writes to it, since that decides an export's format. */
  constructor(job: Job, shareFor: (definition: Definition) => TableShare) {
    this.#job = job;
    this.#shareFor = shareFor;
    this.#table = new ShareTable(job, shareFor(job.route.definition));
    this.delivered = this.#table;
    // A prune applies no other edit of the config, so the rows that stay are written in the baseline's format.
    const baseline = job.generation("live")?.definition ?? job.route.definition;
    this.undoer = tableUndoer(job, this.#table.through(shareFor(baseline)));
    this.eraser = tableEraser(job, this.#table.through(shareFor(baseline)));
    this.pruner = tablePruner(job, this.#table.through(shareFor(baseline)));
  }

  async check(update: TableUpdate, attempt: Attempt): Promise<CheckedRows> {
    const write = this.#writeFor(attempt);
    const checked = await this.#measure(write, update);
    return { ...checked, blocker: await judgeUpdate(write, checked) };
  }

  async #measure(write: TableWrite, update: TableUpdate): Promise<CheckedRows> {
    switch (update.kind) {
      case "increment":
        return checkIncrement(write, update);
      case "generation":
        return checkGeneration(write, update);
      case "revision":
        return checkRevision(write, update);
      case "none": {
        const { unchanged, ...rest } = update;
        return {
          ...rest,
          kind: "state",
          isIdle: !rest.damage?.length,
          change: unchanged && unchangedTable(write.attempt, unchanged),
        };
      }
    }
  }

  async prepare(checked: CheckedRows, attempt: Attempt): Promise<Stoppable<Prepared>> {
    const write = this.#writeFor(attempt);
    const { job, table } = write;
    if (checked.damage?.length) await table.share.exports?.mend(table.name, checked.damage);
    const ready = (commit: PendingCommit | undefined): Stoppable<Prepared> =>
      done({ commit, finish: () => letReadersIn(job, table, attempt.warn) });
    switch (checked.kind) {
      case "state":
        if (checked.abandons) abandonBackfill(job, "the source has no data yet");
        return ready(checked.change && { change: checked.change, records: checked.records, entries: checked.entries });
      case "batch": {
        const { batch, change, records, entries, shown } = checked;
        return ready(batchCommit(table, batch, { change, records, entries }, shown));
      }
      case "revision":
        return ready(await prepareRevision(write, checked));
      case "generation": {
        const built = await prepareGeneration(write, checked);
        return built.kind === "done" ? ready(built.value) : built;
      }
    }
  }

  openShadow(generation: string, attempt: Attempt): RowShadow {
    return new SliceShadow(this.#writeFor(attempt), generation);
  }

  previewShadow(attempt: Attempt): RowShadow {
    return new SliceShadow(this.#writeFor(attempt));
  }

  canResume(shadow: Generation): boolean {
    return fitsLive(shadow, this.#job.generation("live"));
  }

  inspect(): Promise<{ readonly mark?: string } | undefined> {
    return this.#table.inspect();
  }

  sample(limit: number): Promise<Sample> {
    return this.#table.share.sample(this.#table.name, limit);
  }

  inventory(): Promise<TargetInventory> {
    return this.#table.inventory();
  }

  archive(warn?: (warning: string) => void): Promise<boolean> {
    return this.#table.archive(warn);
  }

  recoverArchive(source: RecoverySource): Promise<string[]> {
    return recoverArchive(this.#job, this.#table, source);
  }

  generations(): Promise<string[]> {
    return this.#table.generations();
  }

  drop(generation: string): Promise<void> {
    return this.#table.drop(generation);
  }

  tidy(): Promise<void> {
    return this.#table.tidy();
  }

  #writeFor(attempt: Attempt): TableWrite {
    return { job: this.#job, table: this.#table.through(this.#shareFor(attempt.spec.definition)), attempt };
  }
}
