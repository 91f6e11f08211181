import { advice, type Wording } from "../../../domain/advice.js";
import { describeExcluded, isAnyExcluded } from "../../../domain/excluded.js";
import { FULL_BACKFILL } from "../../../domain/next-step.js";
import type { EntityRecords, Workspace } from "../../entity/job-parts.js";
import { placementRecord, updatePlacement } from "../../entity/placements.js";
import type { Pruner } from "../../pipeline/target.js";
import { countExcludedRows } from "../../plan/excluded-rows.js";
import { findExcluded } from "../../plan/exposure.js";
import type { ShareTable } from "./share-table.js";

/**
 * Grants the table to its readers, as the last step of a run, whether or not it had anything to deliver. New readers
 * wait while the table holds anything that the config excludes: one edit may have changed both who reads it and whose
 * rows it is to have.
 */
export async function letReadersIn(
  job: EntityRecords & Workspace,
  table: ShareTable,
  warn?: (warning: Wording) => void,
): Promise<void> {
  const { state, names, place, route, transfer } = job;
  const live = job.generation("live");
  if (!live) return;
  if (hasNewReaders(job)) {
    const count: Pruner["countRows"] = (...args) => countExcludedRows({ job, table }, ...args);
    const found = await findExcluded(job, live, route.definition, count);
    const excluded = { ...found, rows: found.obstacle ? null : found.rows };
    if (isAnyExcluded(excluded)) {
      const remedy = found.obstacle ? job.step(FULL_BACKFILL) : job.step({ action: found.files > 0 ? "prune" : "run" });
      const problem = `New readers weren't let in, since the table holds excluded data: ${describeExcluded(excluded)}.`;
      return warn?.(advice`${problem} Remove it with ${remedy}.`);
    }
  }
  await table.share.exports?.write(table.name);
  await table.share.access?.grant(table.name);
  updatePlacement(state, names, place, (stored) => {
    const changesHands = stored.openTo !== undefined && stored.openTo !== transfer.shareName;
    return { ...stored, openTo: transfer.shareName, ...(changesHands && { historyFrom: job.now() }) };
  });
}

/** Whether the config names a reader, or a share that publishes, that hasn't been given the table yet. */
export function hasNewReaders({ state, names, place, route: { share }, transfer }: EntityRecords): boolean {
  const { openTo, readers } = placementRecord(state, names, place);
  if (share.holds === "tables" && share.publishes) return openTo !== transfer.shareName;
  const known = [...(readers?.granted ?? []), ...(readers?.others ?? [])];
  return share.audience?.some((one) => !known.includes(one)) ?? false;
}
