import { type Generation, newGeneration } from "../../domain/generation.js";
import { newId } from "../../domain/ids.js";
import type { EntitySnapshot, UntrackedData } from "../../domain/run-spec.js";
import { setWindowStand, windowStand } from "../archive/window-clock.js";
import type { EntityRecords } from "../entity/job-parts.js";
import type { TargetInventory, TargetStore } from "../pipeline/target.js";

const UNFINISHED = "The share was adopted, and the backfill that rebuilds it hasn't been published.";

/**
 * Makes what the share holds this state's live generation, so that a backfill can replace it like any other and keep
 * it as the previous one. How it was built is unknown, so it carries `stateMissing` for as long as it is live.
 */
export async function adopt(
  job: EntityRecords,
  target: TargetStore,
  snapshot: EntitySnapshot,
  untracked: UntrackedData,
): Promise<EntitySnapshot> {
  const { state, place } = job;
  const now = job.now();
  const inventory = await target.inventory();
  const draft = state.generations.put({
    ...generationOfInventory(job, untracked, inventory),
    id: newId(now),
    status: "discarded",
  });
  for await (const page of inventory.pages()) state.ledger(draft.id).put(page);

  state.transaction(() => {
    for (const status of ["live", "previous", "snapshot", "displaced"] as const)
      state.generations.discard(job.id, place, status);
    state.generations.addEvidence(draft.id, [{ code: "stateMissing", cause: UNFINISHED }]);
    state.entities.setNote(job.id, "strangersDue", draft.id);
    job.record({ event: "share.adopted", message: `What ${place} held was adopted.` });
    state.generations.update(draft.id, { status: "live" });
  });
  await target.archive?.();
  return { ...snapshot, live: state.generations.get(draft.id), previous: undefined, untracked: undefined };
}

/** What the share itself says that it holds, as a live generation that the state doesn't have. */
export function generationOfInventory(
  job: EntityRecords,
  { definition, mark }: UntrackedData,
  inventory: TargetInventory,
): Generation {
  const now = job.now();
  return newGeneration({
    id: "",
    entity: job.id,
    place: job.place,
    status: "live",
    definition,
    columns: inventory.columns,
    withheld: inventory.withheld ?? [],
    masked: inventory.masked ?? {},
    rows: inventory.rows,
    mark: mark ?? null,
    createdAt: now,
    publishedAt: now,
  });
}

/** Takes back an adoption that has led to no commit, so that the share's data counts as untracked again. */
export function undoAdoption(job: EntityRecords, untracked: UntrackedData): void {
  const live = job.generation("live");
  const isUntouched = live?.mark === (untracked.mark ?? null) && job.state.intents.of(job.id).length === 0;
  if (isUntouched) job.state.generations.delete(live.id);
}

/** Follows a share that has been moved, with its mark, to the entity's new place. */
export function followMove(job: EntityRecords, { live }: EntitySnapshot): boolean {
  if (!live || live.place === job.place) return false;
  const { generations, receipts } = job.state;
  job.state.transaction(() => {
    for (const { id } of generations.of(job.id).filter(({ place }) => place === job.place)) generations.delete(id);
    for (const { id } of generations.of(job.id).filter(({ place }) => place === live.place)) {
      generations.update(id, { place: job.place });
    }
    const stand = windowStand(job.state, job.id, live.place);
    if (stand) setWindowStand(job.state, job.id, job.place, stand);
    receipts.move(job.id, live.place, job.place);
    job.state.receiptedFiles(job.id, job.place).absorb(job.state.receiptedFiles(job.id, live.place));
  });
  return true;
}
