import type { Change } from "../../../../state/intents.js";
import { type Generation, newGeneration } from "../../../domain/generation.js";
import { newId } from "../../../domain/ids.js";
import type { LedgerRecord } from "../../../domain/ledger.js";
import { quoted } from "../../../domain/phrases.js";
import { type Evidence, mixedData } from "../../../domain/reasons.js";
import type { RunSpec } from "../../../domain/run-spec.js";
import { commit } from "../../commit/commit.js";
import { FilesFailed } from "../../context/failure.js";
import type { Job } from "../../entity/job.js";
import type { Attempt, Keeper } from "../../pipeline/delivery.js";
import type { FilePlan } from "../../sources/files/plan.js";
import type { FileSource } from "../../sources/files/source-folder.js";
import { finishRemovals } from "./removals.js";
import type { ShareFolder } from "./share-folder.js";
import type { FileWriter } from "./writer.js";

/** One attempt at a file share. It changes the live generation in place, between two marks. */
export interface FileRun {
  readonly job: Job;
  readonly source: FileSource;
  readonly folder: ShareFolder;
  readonly keeper: Keeper;
  readonly plan: FilePlan;
  readonly attempt: Attempt;
  readonly live: Generation;
  /** What stood against it before this attempt. */
  readonly evidence: readonly Evidence[];
}

/** Moves the mark, so that no copy of the state from before this moment vouches for the share. */
export function mark(
  run: Pick<FileRun, "job" | "keeper" | "folder">,
  change: Change & { readonly records?: Iterable<LedgerRecord> },
): Promise<void> {
  const { job, keeper, folder } = run;
  return commit(job, keeper, change, (next) => folder.writeMark(next.mark));
}

/** From here on the share may hold files that were delivered under an edit. */
export function begin(run: FileRun): Promise<void> {
  const { live, plan, attempt } = run;
  const { loads, newlySelected } = plan.work;
  const mixes = live.publishedAt !== null && loads.size > 0;
  const evidence = mixes ? mixedData(live.definition, attempt.spec.definition, newlySelected) : [];
  return mark(run, { generation: live.id, evidence });
}

/** Deletes last, and then delivers what the deleted files were in the way of. Throws if any file failed. */
export async function finish(
  run: Pick<FileRun, "job" | "folder" | "attempt" | "live">,
  writer: FileWriter,
  outcome: string,
): Promise<void> {
  const { removed, failures } = await finishRemovals(run.folder, run.job.state.ledger(run.live.id));
  run.attempt.done.filesRemoved += removed;
  if (removed > 0) await writer.retryClashes();
  if (writer.failures.length + failures.length > 0) throw new FilesFailed([...writer.failures, ...failures], outcome);
}

export function goneWarning(key: string): string {
  return `${quoted(key)} left the source or was archived after it was listed, and wasn't delivered.`;
}

/** A live generation for a target that holds nothing of Freshet's. It has no baseline until it is published. */
export function startAfresh(job: Job, { definition }: RunSpec): Generation {
  const { generations } = job.state;
  const { id: entity, place } = job;
  const createdAt = job.context.now();
  return job.state.transaction(() => {
    for (const status of ["live", "snapshot", "displaced"] as const) generations.discard(entity, place, status);
    return generations.put(
      newGeneration({ id: newId(createdAt), entity, place, status: "live", definition, createdAt }),
    );
  });
}
