import type { LedgerRecord } from "../../../../domain/ledger.js";
import { keyUnder } from "../../../../domain/relocation.js";
import { undoableRecords } from "../../../commit/revision-change.js";
import type { EntityRecords, Workspace } from "../../../entity/job-parts.js";
import type { FileUndo } from "../../../pipeline/files.js";
import type { UndoStep } from "../../../pipeline/source.js";

/**
 * The update that takes back one commit of a range backfill or a repair. The ledger goes back with the files, so the
 * next sync delivers again whatever the source now has.
 */
export async function undoFiles(
  job: EntityRecords & Workspace,
  { live, displaced, finishes }: UndoStep,
): Promise<FileUndo> {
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
  return { kind: "undo", live, displaced, records, impact, finishes };
}
