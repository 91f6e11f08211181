import type { Change, Intent } from "../../../state/intents.js";
import { newId } from "../../domain/ids.js";
import { newMark } from "../../domain/mark.js";
import { countErasures } from "../context/erasure-scope.js";
import { dataFree } from "../context/journal.js";
import type { Job } from "../entity/job.js";
import type { PendingCommit, TargetStore } from "../pipeline/target.js";
import { beginFileReceipt } from "./file-receipts.js";
import { refuseLateErasures } from "./late-erasures.js";
import { recordChange } from "./record-change.js";

/** What a commit needs of a target to find out, after a failure, whether the share has taken it. */
export type CommitTarget = Pick<TargetStore, "inspect" | "drop">;

/**
 * Changes the share and the state as one, although they are two systems. It stores an intent, has the share commit with
 * the intent's id as its mark, and then applies the intent to the state. If it is cut off, `recover` takes over.
 */
export async function commit(job: Job, target: CommitTarget, pending: PendingCommit): Promise<void> {
  const { state } = job;
  const { records = [], entries = [], write } = pending;
  await refuseLateErasures(job, pending);
  const change = await withReceipt(job, pending);
  job.confirm();
  if (!write) {
    return state.transaction(() => {
      const owner = newId(job.now());
      state.ledger(owner).put(records);
      state.contents(owner).put(entries);
      recordChange(job, change, { owner });
    });
  }

  const definition = change.update?.definition ?? state.generations.get(change.generation).definition;
  // No erasure reaches files that are copied as they are.
  const erasures = pending.receipt === "ledger" ? 0 : countErasures(job.context, job.names);
  const intent: Intent = { id: newMark(job.now(), definition, erasures), entity: job.id, place: job.place, change };
  const { mark: base } = state.generations.get(change.publishes?.replaced ?? change.generation);
  state.transaction(() => {
    state.intents.add(intent);
    state.ledger(intent.id).put(records);
    state.contents(intent.id).put(entries);
  });
  try {
    await write({ base: base ?? undefined, mark: intent.id, erases: change.erase });
  } catch (error) {
    // The answer may have been lost rather than the commit. If the share can't say, the next run asks again.
    const committed = await resolveIntent(job, target, intent).catch(() => false);
    if (committed) return;
    throw error;
  }
  applyIntent(job, intent);
}

/** The change with its receipt, which the intent then stores. So a receipt exists if and only if its commit went through. */
async function withReceipt(job: Job, { change, receipt }: PendingCommit): Promise<Change> {
  if (!receipt) return change;
  const { purpose } = job;
  if (receipt !== "ledger") return { ...change, receipt: { purpose, measured: await receipt(job) } };
  job.confirm();
  beginFileReceipt(job);
  return { ...change, receipt: { purpose } };
}

/** Applies or forgets each intent that an earlier run left open, as the share's mark says. It needs the lease. */
export async function recover(job: Job, target: CommitTarget): Promise<void> {
  for (const intent of job.state.intents.of(job.id).filter(({ place }) => place === job.place)) {
    const committed = await resolveIntent(job, target, intent);
    job.log.info(dataFree({ ...job.names, committed }), "recovered a commit that was cut off");
  }
}

/** Applies an intent if the share has its commit, and otherwise forgets it. Gives whether it was applied. */
async function resolveIntent(job: Job, target: CommitTarget, intent: Intent): Promise<boolean> {
  const committed = (await target.inspect())?.mark === intent.id;
  const { generation, publishes } = intent.change;
  // A switch that stopped part-way may have left a copy of the live generation in the private place.
  const live = committed ? generation : publishes?.replaced;
  if (publishes && live) await target.drop(live);
  if (committed) applyIntent(job, intent);
  else {
    job.state.transaction(() => {
      job.state.intents.delete(intent.id);
      job.state.ledger(intent.id).clear();
      job.state.contents(intent.id).clear();
    });
  }
  return committed;
}

function applyIntent(job: Job, { id, change }: Intent): void {
  job.state.transaction(() => {
    if (job.state.intents.delete(id)) recordChange(job, change, { owner: id, mark: id });
  });
}
