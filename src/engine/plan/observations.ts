import type { Ledger } from "../../../state/ledger.js";
import type { LedgerRecord } from "../../domain/ledger.js";
import type { EntitySnapshot } from "../../domain/run-spec.js";
import type { EntityRecords } from "../entity/job-parts.js";
import type { Observations } from "../pipeline/source-plan.js";

/** Stores what planning has learned of the source. It needs the lease. */
export function storeObservations(
  job: EntityRecords,
  { live, previous }: EntitySnapshot,
  { records, notes }: Observations,
): void {
  const { state } = job;
  if (live && records.size > 0) {
    const isSameSource = previous?.definition.sourceLocation === live.definition.sourceLocation;
    state.transaction(() => {
      state.ledger(live.id).put(records);
      if (isSameSource) copyAbsences(records, state.ledger(previous.id));
    });
  }
  for (const [name, value] of notes) state.entities.setNote(job.id, name, value);
}

/** The previous generation must know why a file has gone too, or a rollback would take a deleted file for an expired one. */
function copyAbsences(records: Iterable<LedgerRecord>, previous: Ledger): void {
  for (const { key, missedAt, absence } of records) {
    const record = previous.get(key);
    if (record) previous.put([{ ...record, missedAt, absence }]);
  }
}
