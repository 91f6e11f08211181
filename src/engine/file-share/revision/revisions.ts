import type { Generation } from "../../../domain/generation.js";
import type { LedgerRecord } from "../../../domain/ledger.js";
import { keyUnder } from "../../../domain/relocation.js";
import { FilesFailed } from "../../failure.js";
import { fileInventory, lostByUndoing } from "../../files/file-slices.js";
import { undoableRecords } from "../../slices/revision-change.js";
import type { Revisions } from "../../slices/revisions.js";
import { planUndo, type UndoStep } from "../../slices/undo.js";
import { auditFiles } from "./audit.js";
import { fileRange } from "./range.js";
import { type FileParties, replaceFiles } from "./replace.js";

export function fileRevisions(parties: FileParties): Revisions {
  const { job, source, target } = parties;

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
      origin: ({ key }) => target.require(key, displaced.id),
      stands: (_record, failed) => failed.length === 0,
      outcome: (failed) => (failed.length > 0 ? { impact } : { impact, restored: displaced.id, finishes }),
    });
    if (failures.length > 0)
      throw new FilesFailed(failures, "The rollback removed nothing, and carries on when run again.");
    for (const { pending } of records) attempt.done.filesLoaded += pending === null ? 1 : 0;
  }

  return {
    ...fileInventory(job, source),
    range: (situation, order, range) => fileRange(parties, situation, order, range),
    audit: (_situation, live, order) => auditFiles(parties, live, order),
    undo: (situation, order) =>
      planUndo(job, situation, order, {
        loss: (live, displaced) => lostByUndoing(job, source, live, displaced),
        takeBack,
      }),
  };
}
