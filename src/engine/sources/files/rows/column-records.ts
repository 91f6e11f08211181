import { isKeyed } from "../../../../domain/definition.js";
import type { Generation } from "../../../../domain/generation.js";
import { isSameFile, type LedgerRecord, recordOf } from "../../../../domain/ledger.js";
import { ADMITTED } from "../../../../workbench/rows/archived-rows.js";
import { type Rows, where } from "../../../../workbench/rows/rows.js";
import type { TableRun } from "../../../pipeline/rows.js";
import type { Worklist } from "../../../pipeline/worklist.js";
import { rowsByFile } from "../../../schema/file-rows.js";
import { asPartlyDelivered } from "./reread.js";

/** The rows concerned when slices that a column gives are published. */
interface SliceReplacement {
  readonly fresh: Rows;
  /** All archived rows of the files whose rows in the slices are replaced. */
  readonly stale: Rows;
  /** The same for only some files, and the rows that the source has in those outside the slices. */
  ofFiles(keys: ReadonlySet<string | null>): Promise<{ readonly stale: Rows; readonly outside: Rows }>;
  /** A condition for the table's rows in the slices. */
  readonly isInside: string;
  /** Columns that the table lacks were left out of the rows. */
  readonly trimmed: boolean;
}

/**
 * The ledger records that change when slices are published. A file counts as delivered, or as gone, only if none of its
 * rows lies outside the slices.
 */
export async function changedRecords(
  { job }: TableRun,
  live: Generation,
  { loads }: Worklist,
  replacement: SliceReplacement,
): Promise<LedgerRecord[]> {
  const ledger = job.state.ledger(live.id);
  const counted = isKeyed(live.definition.pattern) ? "true" : ADMITTED;
  const count = (rows: Rows, condition: string = "true"): Promise<Map<string, number>> =>
    rowsByFile(job, where(rows, `${counted} AND ${condition}`));
  const [come, gone] = [await count(replacement.fresh), await count(replacement.stale, replacement.isInside)];
  const isChanged = (key: string): boolean => {
    const [before, load] = [ledger.get(key), loads.get(key)];
    return !(before && load && isSameFile(before, load) && before.skipped === null);
  };
  const touched = [...new Set([...come.keys(), ...gone.keys()])].filter(isChanged);
  if (touched.length === 0) return [];
  const { stale, outside } = await replacement.ofFiles(new Set(touched));
  const staying = await count(stale, `NOT ${replacement.isInside}`);
  const beyond = await rowsByFile(job, outside);

  return touched.flatMap((key): LedgerRecord[] => {
    const [before, load] = [ledger.get(key), loads.get(key)];
    const rows = (come.get(key) ?? 0) + (staying.get(key) ?? 0);
    if (!load) return before ? [staying.has(key) ? { ...before, rows } : { ...before, pending: "remove" }] : [];
    const record = { ...recordOf(load, load.slice), rows };
    if (!staying.has(key) && !beyond.has(key) && !replacement.trimmed) return [record];
    // Under primary keys, a rewritten file keeps its old record, so that the next sync replaces all of its rows.
    return before && isKeyed(live.definition.pattern) ? [] : [asPartlyDelivered(record, live.definition)];
  });
}
