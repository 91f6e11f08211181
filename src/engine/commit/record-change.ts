import type { Change, Publishing, Revising } from "../../../state/intents.js";
import { joinImpacts } from "../../domain/backfill.js";
import { asNamedIn } from "../../domain/changed-names.js";
import type { Definition } from "../../domain/definition.js";
import { hidesPartition, type Notice, withoutDates } from "../../domain/notice.js";
import { entitlementInForce } from "../../domain/receipt.js";
import { setWindowStand } from "../archive/window-clock.js";
import { recommendDownstream } from "../entity/downstream.js";
import { answerDrift } from "../entity/drift-record.js";
import type { Job } from "../entity/job.js";
import type { EntityRecords } from "../entity/job-parts.js";
import { recordObservations } from "../entity/observations.js";
import { noteProvedEqual, provedAt } from "../entity/proved-equal.js";
import { knownCounts, noteCounts } from "../entity/slice-counts.js";
import { recordNewData } from "./arrivals.js";
import { recordFileReceipt } from "./file-receipts.js";
import { recordTableReceipt } from "./receipts.js";
import { recordUndo } from "./record-undo.js";

/**
 * Applies a committed change to the state. Call it in a transaction. `owner` has the ledger records and the entries that
 * change. `mark` is absent if the share wasn't written to.
 */
export function recordChange(
  job: Job,
  change: Change,
  { owner, mark }: { readonly owner: string; readonly mark?: string },
): void {
  const { state } = job;
  const { generation, replaces = [], evidence = [], sliceCounts } = change;
  if (change.publishes) recordPublication(job, generation, change.publishes);
  const counts = sliceCounts && knownCounts(job, state.generations.get(generation));
  const updated = state.generations.update(generation, { ...change.update, ...(mark !== undefined && { mark }) });
  if (counts) noteCounts(job, updated, [...counts, ...sliceCounts]);
  if (replaces.includes("ledger")) state.ledger(generation).clear();
  state.ledger(generation).absorb(state.ledger(owner));
  state.contents(generation).absorb(state.contents(owner));
  if (replaces.includes("evidence")) state.generations.setEvidence(generation, evidence);
  else state.generations.addEvidence(generation, evidence);
  if (change.windowsAt !== undefined) setWindowStand(state, job.id, job.place, { at: change.windowsAt });
  if (change.forgets) state.ledger(generation).forgetRemoved();
  if (change.revises) recordRevision(job, generation, change.revises);
  if (change.undoes) recordUndo(job, generation, change.undoes);
  if (change.overwrites) state.generations.discard(job.id, job.place, "displaced");
  const { purpose: given, measured } = change.receipt ?? {};
  const entitlement = entitlementInForce(updated.definition, asNamedIn(updated, job.route.definition));
  const purpose = given && { ...given, entitlement: given.entitlement ?? entitlement };
  if (purpose && measured) recordTableReceipt(job, updated, purpose, measured);
  else if (purpose) recordFileReceipt(job, purpose);
  if (change.newData) recordNewData(job, change.newData, measured?.counts);
  if (change.notice) recordNotice(job, change.notice, updated.definition);
  if (change.erase) state.entities.setNote(job.id, "eraseDue", mark ?? generation);
  if (change.erase) recordObservations(job, { exposed: undefined });
  if (change.erased) state.erasures.noteRepublished(job.id, job.place, change.erased);
  if (change.eraseDeleted) state.entities.setNote(job.id, "eraseDeletedDue", mark ?? generation);
  for (const event of change.events ?? []) job.record(event);
}

function recordPublication(job: EntityRecords, generation: string, publishing: Publishing): void {
  const { generations, flags, entities } = job.state;
  const now = job.now();
  if (publishing.previous !== null) {
    generations.discard(job.id, job.place, "previous");
    job.state.undoneFiles.forgetChanged(job.id);
    generations.update(publishing.previous, { status: "previous", retiredAt: now, backfill: publishing.backfill });
  }
  for (const status of ["live", "snapshot", "displaced"] as const) generations.discard(job.id, job.place, status);
  generations.update(generation, { status: "live", publishedAt: now });
  job.state.ledger(generation).clearWriters();
  flags.useUp(job.id, publishing.flag, publishing.labels);
  if (publishing.backfill !== null) recordSuccess(job, publishing.backfill);
  const backfill = publishing.backfill === null ? undefined : job.state.backfills.get(publishing.backfill);
  if (backfill)
    noteProvedEqual(job, backfill.kind === "rollback" ? null : provedAt(backfill.startedAt ?? now, "backfill"));
  // A withdrawal leaves the files that only a glob without `!`, or the location, excludes.
  if (publishing.backfill !== null) entities.setNote(job.id, "exposed", undefined);
  entities.setNote(job.id, "autoSuspended", publishing.suspends ?? undefined);
}

function recordRevision(job: EntityRecords, live: string, revising: Revising): void {
  const { state } = job;
  const { backfill, slices = [], displaced, restored } = revising;
  const now = job.now();
  if (displaced) state.generations.update(displaced, { status: "displaced", retiredAt: now });
  const undone = restored && state.generations.update(restored, { status: "discarded" }).backfill;
  if (undone && revising.finishes) {
    // The rolled-back slices count as cancelled, so that a retry reads them again.
    state.slices.move(undone, ["succeeded"], "cancelled");
    const message = `It was rolled back by ${backfill}.`;
    state.backfills.update(undone, { message, alertText: message });
  }
  if (revising.suspends) state.entities.setNote(job.id, "autoSuspended", revising.suspends);
  if (revising.forgets) state.ledger(live).forgetRemoved();
  state.slices.put(backfill, slices, now);
  const published = slices.filter(({ status }) => status === "succeeded").map(({ slice }) => slice);
  answerDrift(job, live, backfill, new Set(published));
  if (restored) noteProvedEqual(job, null);
  if (revising.finishes) recordSuccess(job, backfill);
}

/** Marks a published backfill as succeeded, even if a request to cancel it came too late. */
function recordSuccess({ state, now }: EntityRecords, backfill: string): void {
  state.backfills.update(backfill, { status: "succeeded", building: false, message: null, updatedAt: now() });
}

/**
 * Adds a notice's impact to its backfill, and queues the notice for consumers. A share gets no notices until its first
 * range backfill, repair or undo, and from then on gets one for every backfill.
 */
function recordNotice(job: Job, notice: Notice, delivered: Definition): void {
  const { backfills, entities, notices } = job.state;
  const backfill = backfills.get(notice.backfillId);
  if (backfill) backfills.update(backfill.id, { impact: joinImpacts(backfill.impact, notice) });
  if (notice.changed?.length === 0 && !notice.schemaChanged) return;
  if (["range", "repair", "undo"].includes(notice.kind)) entities.setNote(job.id, "noticesAt", job.place);
  const { definition, reading } = job.route;
  const isDateHidden = [definition, delivered].some((one) => hidesPartition(one, reading.partition));
  if (entities.note(job.id, "noticesAt") === job.place)
    notices.add(job.id, job.place, isDateHidden ? withoutDates(notice) : notice);
  recommendDownstream(job, notice);
}
