import { isKeyed } from "../../../../domain/definition.js";
import type { Generation } from "../../../../domain/generation.js";
import { isSameFile, type LedgerRecord, recordOf } from "../../../../domain/ledger.js";
import { FILE_COLUMN } from "../../../../domain/schema.js";
import { everything } from "../../../../workbench/rows/revision.js";
import { type Rows, unionOf, where } from "../../../../workbench/rows/rows.js";
import type { TableRun } from "../../../pipeline/rows.js";
import type { Worklist } from "../../../pipeline/worklist.js";
import { rowsByFile, rowsOfFiles } from "../../../schema/file-rows.js";
import { asPartlyDelivered } from "./reread.js";

/** The rows that come (`fresh`) and go (`stale`) when slices that a column gives are published. */
interface SliceReplacement {
  readonly fresh: Rows;
  readonly stale: Rows;
  /** The files' rows outside the slices. */
  readonly outside: readonly Rows[];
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
  { job, table }: TableRun,
  live: Generation,
  { loads }: Worklist,
  replacement: SliceReplacement,
): Promise<LedgerRecord[]> {
  const ledger = job.state.ledger(live.id);
  const [come, gone] = [await rowsByFile(job, replacement.fresh), await rowsByFile(job, replacement.stale)];
  const touched = [...new Set([...come.keys(), ...gone.keys()])].map((key) => ({ key }));
  const held = await table.held(live, live.columns, { match: await rowsOfFiles(job, [touched]) });
  const staying = await rowsByFile(job, where(everything(held), `NOT ${replacement.isInside}`));
  const beyond = await rowsByFile(job, await unionOf(await job.bench(), replacement.outside, [FILE_COLUMN]));

  return touched.flatMap(({ key }): LedgerRecord[] => {
    const [before, load] = [ledger.get(key), loads.get(key)];
    const rows = (come.get(key) ?? 0) + (staying.get(key) ?? 0);
    if (!load) return before ? [staying.has(key) ? { ...before, rows } : { ...before, pending: "remove" }] : [];
    if (before && isSameFile(before, load) && before.skipped === null) return [];
    const record = { ...recordOf(load, load.slice), rows };
    if (!staying.has(key) && !beyond.has(key) && !replacement.trimmed) return [record];
    // Under primary keys, a rewritten file keeps its old record, so that the next sync reports the rewrite.
    return before && isKeyed(live.definition.pattern) ? [] : [asPartlyDelivered(record, live.definition)];
  });
}
