import type { Change, Intent, Publishing, Revising } from "../../../state/intents.js";
import { joinImpacts } from "../../domain/backfill.js";
import type { LedgerRecord } from "../../domain/ledger.js";
import { newMark } from "../../domain/mark.js";
import type { Notice } from "../../domain/notice.js";
import type { Commit } from "../../ports/table-share.js";
import { recommendDownstream } from "../entity/downstream.js";
import type { Job } from "../entity/job.js";
import type { Keeper } from "../pipeline/delivery.js";

/**
 * Changes the share and the state as one, although they are two systems: records the intent, has the share commit
 * under the intent's id, and settles. If it is cut off anywhere, `recover` finishes or forgets it.
 */
export async function commit(
  job: Job,
  keeper: Keeper,
  change: Change & { readonly records?: Iterable<LedgerRecord> },
  write: (commit: Commit) => Promise<void>,
): Promise<void> {
  const { state } = job;
  const { records = [], ...stored } = change;
  const definition = change.update?.definition ?? state.generations.get(change.generation).definition;
  const intent: Intent = {
    id: newMark(job.context.now(), definition),
    entity: job.id,
    place: job.place,
    change: stored,
  };
  await job.confirm();
  const { mark: base } = state.generations.get(change.publishes?.replaced ?? change.generation);
  state.transaction(() => {
    state.intents.add(intent);
    state.ledger(intent.id).put(records);
  });
  try {
    await write({ base: base ?? undefined, mark: intent.id });
  } catch (error) {
    // The answer may have been lost rather than the commit. If the share can't say, the next run asks again.
    const committed = await resolve(job, keeper, intent).catch(() => false);
    if (committed) return;
    throw error;
  }
  settle(job, intent);
}

/** Puts right whatever an earlier run was cut off in. Needs the lease. */
export async function recover(job: Job, keeper: Keeper): Promise<void> {
  for (const intent of job.state.intents.of(job.id).filter(({ place }) => place === job.place)) {
    const committed = await resolve(job, keeper, intent);
    job.context.log.info({ ...job.names, committed }, "recovered a commit that was cut off");
  }
}

async function resolve(job: Job, keeper: Keeper, intent: Intent): Promise<boolean> {
  const committed = (await keeper.inspect())?.mark === intent.id;
  const { generation, publishes } = intent.change;
  // A switch that stopped part-way may have left a copy of the live generation in the private place.
  const live = committed ? generation : publishes?.replaced;
  if (publishes && live) await keeper.drop(live);
  if (committed) settle(job, intent);
  else {
    job.state.transaction(() => {
      job.state.intents.delete(intent.id);
      job.state.ledger(intent.id).clear();
    });
  }
  return committed;
}

function settle(job: Job, { id, change }: Intent): void {
  const { state } = job;
  const { generation, replaces = [], evidence = [] } = change;
  state.transaction(() => {
    if (!state.intents.delete(id)) return;
    if (change.publishes) recordPublication(job, generation, change.publishes);
    state.generations.update(generation, { ...change.update, mark: id });
    if (replaces.includes("ledger")) state.ledger(generation).clear();
    state.ledger(generation).absorb(state.ledger(id));
    if (replaces.includes("evidence")) state.generations.setEvidence(generation, evidence);
    else state.generations.addEvidence(generation, evidence);
    if (change.revises) recordRevision(job, generation, change.revises);
    if (change.overwrites) state.generations.discard(job.id, job.place, "displaced");
    if (change.notice) recordNotice(job, change.notice);
    if (change.erase) state.entities.setNote(job.id, "eraseDue", id);
    for (const event of change.events ?? []) job.record(event);
  });
}

function recordPublication(job: Job, generation: string, publishing: Publishing): void {
  const { generations, flags, entities } = job.state;
  const now = job.context.now();
  if (publishing.previous !== null) {
    generations.discard(job.id, job.place, "previous");
    generations.update(publishing.previous, { status: "previous", retiredAt: now, backfill: publishing.backfill });
  }
  for (const status of ["live", "snapshot", "displaced"] as const) generations.discard(job.id, job.place, status);
  generations.update(generation, { status: "live", publishedAt: now });
  job.state.ledger(generation).clearWriters();
  flags.useUp(job.id, publishing.flag, publishing.labels);
  if (publishing.backfill !== null) recordSuccess(job, publishing.backfill);
  entities.setNote(job.id, "exposed", undefined);
  entities.setNote(job.id, "autoSuspended", publishing.suspends ?? undefined);
}

function recordRevision(job: Job, live: string, revising: Revising): void {
  const { state } = job;
  const { backfill, slices = [], displaced, restored } = revising;
  const now = job.context.now();
  if (displaced) state.generations.update(displaced, { status: "displaced", retiredAt: now });
  const undone = restored && state.generations.update(restored, { status: "discarded" }).backfill;
  if (undone && revising.finishes) {
    // So that a retry does those slices again.
    state.slices.move(undone, ["succeeded"], "cancelled");
    state.backfills.update(undone, { message: `It was rolled back by ${backfill}.` });
  }
  if (revising.suspends) state.entities.setNote(job.id, "autoSuspended", revising.suspends);
  if (revising.forgets) state.ledger(live).forgetRemoved();
  state.slices.put(backfill, slices, now);
  if (revising.finishes) recordSuccess(job, backfill);
}

/** Even if it was cancelled too late. */
function recordSuccess({ state, context }: Job, backfill: string): void {
  state.backfills.update(backfill, { status: "succeeded", building: false, message: null, updatedAt: context.now() });
}

/** A share holds nothing but data until part of that is replaced. From then on its notices tell of every backfill. */
function recordNotice(job: Job, notice: Notice): void {
  const { backfills, entities, notices } = job.state;
  const backfill = backfills.get(notice.backfillId);
  if (backfill) backfills.update(backfill.id, { impact: joinImpacts(backfill.impact, notice) });
  job.onPublished?.(notice);
  if (notice.changed?.length === 0 && !notice.schemaChanged) return;
  if (notice.kind === "range" || notice.kind === "repair") entities.setNote(job.id, "noticesAt", job.place);
  if (entities.note(job.id, "noticesAt") === job.place) notices.add(job.id, job.place, notice);
  recommendDownstream(job, notice);
}
