import { successorsOf } from "../../../state/generations.js";
import type { Change, Revising } from "../../../state/intents.js";
import { type Impact, rangeOf } from "../../domain/backfill.js";
import { type Generation, newGeneration } from "../../domain/generation.js";
import { newId } from "../../domain/ids.js";
import { type LedgerRecord, UNKNOWN_VERSION } from "../../domain/ledger.js";
import { mixedData } from "../../domain/reasons.js";
import { driftWhere } from "../../domain/recorded-drift.js";
import { isInRange } from "../../domain/slices.js";
import { driftOf } from "../entity/drift-record.js";
import type { EntityRecords } from "../entity/job-parts.js";
import type { Attempt } from "../pipeline/attempt.js";
import { noticeOf } from "./publication.js";

/** What one commit of a range backfill, a repair or the rollback of either has changed. */
export interface Revised extends Omit<Revising, "backfill"> {
  readonly impact: Impact;
  /** How many of the delivered files the baseline's globs don't select. */
  readonly newlySelected?: number;
}

/** What the state must record when part of the live generation is replaced, in any kind of share. */
export function revisionChange(job: EntityRecords, attempt: Attempt, live: Generation, revised: Revised): Change {
  const { impact, newlySelected = 0, ...revising } = revised;
  const { id, spec } = attempt;
  const notice = noticeOf(job, attempt, impact);
  const { from = null, to = null } = spec.options ?? {};
  const hasChanged = impact.changed?.length !== 0;
  const returning = hasChanged && revising.restored ? job.state.generations.evidence(revising.restored) : [];
  // `auto` would otherwise answer the returning reason with a backfill, and so undo the rollback.
  const suspends = returning.length > 0 ? attempt.snapshot.fingerprint : undefined;
  return {
    generation: live.id,
    evidence: hasChanged ? [...mixedData(live.definition, spec.definition, newlySelected), ...returning] : [],
    revises: { ...revising, backfill: id, suspends },
    notice,
    events: [
      {
        event: spec.kind === "rollback" ? "rollback.published" : "backfill.published",
        message: notice.message,
        details: { backfillId: id, trigger: spec.trigger, mode: notice.kind, from, to, ...impact },
      },
    ],
  };
}

/**
 * Stores a generation for what a revision takes out. It counts as discarded until the commit makes it displaced. Its
 * ledger has the old state of the live records that change, where pending removal stands for a file that wasn't there.
 * Its evidence is what the revision clears: drift, or a change upstream.
 */
export function startDisplaced(
  job: EntityRecords,
  { id, spec }: Attempt,
  live: Generation,
  changing: Iterable<LedgerRecord>,
): Generation {
  const { state } = job;
  const [latest] = state.generations.displaced(job.id, job.place);
  const createdAt = Math.max(Math.floor(job.now()), (latest?.createdAt ?? 0) + 1);
  const ledger = state.ledger(live.id);
  function* before(): Iterable<LedgerRecord> {
    for (const record of changing)
      yield { ...(ledger.get(record.key) ?? { ...record, pending: "remove" }), saved: false };
  }
  const { entity, place, definition, columns, position, archived } = live;
  const fields = { entity, place, definition, columns, position, archived, createdAt, backfill: id };
  const range = rangeOf(spec.options);
  const repaired = spec.options?.mode === "repair" ? driftOf(state, live.id) : undefined;
  const answered = driftWhere(repaired, ({ slice }) => !range || isInRange(slice, range));
  return state.transaction(() => {
    const displaced = state.generations.put(newGeneration({ ...fields, id: newId(createdAt), status: "discarded" }));
    state.ledger(displaced.id).put(before());
    state.ledger(successorsOf(displaced.id)).put(changing);
    state.generations.addEvidence(displaced.id, answered);
    return displaced;
  });
}

/** A displaced generation's records, less those of the files that a sync has delivered or removed since. */
export async function* undoableRecords(
  { state }: EntityRecords,
  live: Generation,
  displaced: Generation,
): AsyncIterable<LedgerRecord[]> {
  const [ledger, written] = [state.ledger(live.id), state.ledger(successorsOf(displaced.id))];
  const isAs = (now: LedgerRecord | undefined, then: LedgerRecord | undefined): boolean =>
    now && then
      ? then.pending !== "remove" && now.size === then.size && now.version === then.version
      : then?.pending === "remove";
  for await (const page of state.ledger(displaced.id).pages()) {
    yield page.filter((before) => {
      const now = ledger.get(before.key);
      // A revision of a file share that was cut off may have left a file unwritten, or of unknown version.
      return (
        isAs(now, written.get(before.key)) ||
        (now !== undefined && isAs(now, before)) ||
        now?.version === UNKNOWN_VERSION
      );
    });
  }
}
