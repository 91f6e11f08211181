import { type LedgerRecord, recordOf } from "../../../domain/ledger.js";
import type { Worklist } from "../../files/worklist.js";
import type { TableRun } from "../table-run.js";
import type { Staged } from "./staging.js";

export function* loadedRecords({ loads }: Worklist, { rowsByFile }: Staged): Iterable<LedgerRecord> {
  for (const load of loads) yield { ...recordOf(load, load.slice), rows: rowsByFile.get(load.key)?.rows ?? 0 };
}

/** A table takes all of a run or none, so nothing counts as loaded before the commit. */
export function countLoaded({ attempt, forecast }: TableRun, work: Worklist, staged: Staged | undefined): void {
  const { done } = attempt;
  done.filesLoaded = forecast.files.toLoad;
  done.filesRemoved = forecast.files.toRemove;
  done.rows = staged?.parts.reduce((sum, { rows }) => sum + rows, 0) ?? 0;
  done.bytes = work.bytes;
}
