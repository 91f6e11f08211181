import { type LedgerRecord, recordOf } from "../../../../domain/ledger.js";
import type { Worklist } from "../../../pipeline/worklist.js";
import type { TableRun } from "../../../table-rules/named-columns.js";
import type { Staged } from "./read.js";

/** In a sync, a rewritten file that is skipped leaves the rows of its last good version in the table. */
export function* loadedRecords({ loads }: Worklist, { files }: Staged, keepsSkipped = false): Iterable<LedgerRecord> {
  for (const load of loads) {
    const { rows = 0, skipped = null } = files.get(load.key) ?? {};
    const held = skipped !== null && keepsSkipped ? (load.before?.rows ?? 0) : rows;
    yield { ...recordOf(load, load.slice), rows: held, skipped };
  }
}

/** A table takes all of a run or none, so nothing counts as loaded before the commit. */
export function countLoaded({ attempt, forecast }: TableRun, work: Worklist, staged: Staged | undefined): void {
  const { done } = attempt;
  done.filesLoaded = forecast.files.toLoad;
  for (const { skipped } of staged?.files ?? []) done.filesLoaded -= skipped === null ? 0 : 1;
  done.filesRemoved = forecast.files.toRemove;
  done.rows = staged?.parts.reduce((sum, { rows }) => sum + rows, 0) ?? 0;
  done.bytes = work.bytes;
}
