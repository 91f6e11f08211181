// When an entity got new data. That is recorded with the commit that delivers it, so that no kill can lose it.

import type { NewData } from "../../../state/intents.js";
import type { State } from "../../../state/state.js";
import type { ChangeCounts } from "../../domain/delivered.js";
import { ARRIVALS_KEPT, type Arrivals, withArrivals } from "../../domain/freshness.js";
import { isRevision, type RunSpec } from "../../domain/run-spec.js";
import type { EntityConfig, EntityRecords } from "../entity/job-parts.js";
import type { CheckedUpdate } from "../pipeline/target.js";

export function arrivalsOf(state: State, id: number): Arrivals | undefined {
  const note = state.entities.note(id, "arrivals");
  return note === undefined ? undefined : (JSON.parse(note) as Arrivals);
}

/** Whether the commit of an update may bring new data. A sync that copies files tells of them by its receipt instead. */
export function newDataIn({ route, now }: EntityConfig, spec: RunSpec, { counts }: CheckedUpdate): NewData | undefined {
  if (spec.kind === "backfill" && !isRevision(spec)) return { at: now(), by: "backfill" };
  const loaded = route.source.holds === "tables" ? counts?.rows : counts?.filesLoaded;
  return spec.kind === "sync" && loaded ? { at: now(), by: "sync" } : undefined;
}

/**
 * Records a commit's new data, given what it did to the customer's `rows`. A full backfill reads old data too, so a
 * table's changed rows tell, or the files' modification times.
 */
export function recordNewData(job: EntityRecords, { at, by }: NewData, rows?: ChangeCounts): void {
  const { state, id, route } = job;
  const known = arrivalsOf(state, id) ?? { since: at, times: [] };
  const fromFiles = route.source.holds === "files";
  const isNews = by === "sync" || (!fromFiles && rows !== undefined && rows.added + rows.changed > 0);
  // The files' times also tell of the time before the record began.
  const asksFiles = fromFiles && (by === "backfill" || known.times.length === 0);
  const found = asksFiles ? modifiedSince(state, job.generation("live")?.id, known, at) : [];
  state.entities.setNote(id, "arrivals", JSON.stringify(withArrivals(known, isNews ? [...found, at] : found)));
}

/** The last modification time on each day among a generation's files, where that is after the `known` arrivals. */
export function modifiedSince(state: State, generation: string | undefined, known: Arrivals, now: number): number[] {
  const last = known.times.at(-1);
  const modified = generation === undefined ? [] : state.ledger(generation).lastModifiedByDay(ARRIVALS_KEPT);
  // A file from the future can't be told from one that earlier runs have seen, so it counts only the first time.
  const found =
    last === undefined
      ? modified.map((time) => Math.min(time, now))
      : modified.filter((time) => time > last && time <= now);
  return found.map(Math.floor);
}
