import type { Generation } from "../../../../domain/generation.js";
import type { LedgerRecord } from "../../../../domain/ledger.js";
import { keyUnder } from "../../../../domain/relocation.js";
import { undoableRecords } from "../../../commit/revision-change.js";
import { FilesFailed } from "../../../context/failure.js";
import type { Revisions } from "../../../pipeline/slices.js";
import { planUndo, type UndoStep } from "../../../plan/plan-undo.js";
import { type FileParties, replaceFiles } from "../../../targets/files/edit.js";
import { fileRange } from "../../../targets/files/slice-shadow.js";
import { fileInventory, lostByUndoing } from "../file-slices.js";
import { auditFiles } from "./audit.js";

export function fileRevisions(parties: FileParties): Revisions {
  const { job, source, folder } = parties;

  /** The ledger goes back with the files, so the next sync delivers again whatever the source now has. */
  async function takeBack({ attempt, finishes }: UndoStep, live: Generation, displaced: Generation): Promise<void> {
    const keyNow = keyUnder(live.definition, job.route.definition);
    const ledger = job.state.ledger(live.id);
    const records = job.spillMap<LedgerRecord>();
    const dates = new Set<string>();
    for await (const page of undoableRecords(job, live, displaced)) {
      for (const record of page) {
        const counts = record.pending === "remove" ? ledger.get(record.key) : record.saved && keyNow(record.key);
        if (!counts) continue;
        records.add({ ...record, saved: false });
        dates.add(job.slicing.ofFile(record) ?? record.slice);
      }
    }
    const impact = { changed: [...dates].sort(), schemaChanged: false };
    const failures = await replaceFiles(parties, attempt, live, {
      records,
      origin: ({ key }) => folder.require(key, displaced.id),
      stands: (_record, failed) => failed.length === 0,
      outcome: (failed) => (failed.length > 0 ? { impact } : { impact, restored: displaced.id, finishes }),
    });
    if (failures.length > 0)
      throw new FilesFailed(failures, "The rollback removed nothing, and carries on when run again.");
    for (const { pending } of records) attempt.done.filesLoaded += pending === null ? 1 : 0;
  }

  return {
    ...fileInventory(job, source),
    range: (snapshot, spec, range) => fileRange(parties, snapshot, spec, range),
    audit: (_snapshot, live, spec) => auditFiles(parties, live, spec),
    undo: (snapshot, spec) =>
      planUndo(job, snapshot, spec, {
        loss: (live, displaced) => lostByUndoing(job, source, live, displaced),
        takeBack,
      }),
  };
}
