import type { Change } from "../../../../state/intents.js";
import { type Generation, newGeneration } from "../../../domain/generation.js";
import { newId } from "../../../domain/ids.js";
import type { LedgerRecord } from "../../../domain/ledger.js";
import type { RunSpec } from "../../../domain/run-spec.js";
import { type CommitTarget, commit } from "../../commit/commit.js";
import { beginFileReceipt } from "../../commit/file-receipts.js";
import type { Job } from "../../entity/job.js";
import type { EntityRecords } from "../../entity/job-parts.js";
import type { PendingCommit } from "../../pipeline/target.js";
import type { ShareFolder } from "./share-folder.js";

/** What it takes to change a file share. */
export interface FileContext {
  readonly job: Job;
  readonly folder: ShareFolder;
  readonly target: CommitTarget;
}

/** A commit to a file share. It writes only the mark: the files are written before it, and removed after it. */
export function markCommit(folder: ShareFolder, change: Change, records?: Iterable<LedgerRecord>): PendingCommit {
  return { change, records, receipt: "ledger", write: ({ mark }) => folder.writeMark(mark) };
}

/**
 * Changes the share's mark before the first write, as the commit does after the last. A state that is restored from a
 * backup made in between, or earlier, then can't match the share, and is reported as `stateMissing`.
 */
export async function markBeforeWriting({ job, folder, target }: FileContext, change: Change): Promise<void> {
  job.confirm();
  beginFileReceipt(job);
  return commit(job, target, { ...markCommit(folder, change), receipt: undefined });
}

export function* pendingRemoval(records: Iterable<LedgerRecord>): Iterable<LedgerRecord> {
  for (const record of records) yield { ...record, pending: "remove" };
}

/** A live generation for a target that holds nothing of Freshet's. It has no baseline until it is published. */
export function startAfresh(job: EntityRecords, { definition }: RunSpec): Generation {
  const { generations } = job.state;
  const { id: entity, place } = job;
  const createdAt = job.now();
  return job.state.transaction(() => {
    for (const status of ["live", "snapshot", "displaced"] as const) generations.discard(entity, place, status);
    return generations.put(
      newGeneration({ id: newId(createdAt), entity, place, status: "live", definition, createdAt }),
    );
  });
}
