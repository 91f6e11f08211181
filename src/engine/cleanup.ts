import { readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { DAY } from "../domain/duration.js";
import { isId } from "../domain/ids.js";
import type { Keeper } from "./delivery.js";
import type { Job } from "./job.js";

/** Gives up on an unfinished backfill, with its finished units. */
export function abandonBackfill(job: Job, why: string): void {
  const { state } = job;
  const unfinished = state.backfills.unfinished(job.id);
  if (!unfinished) return;
  state.transaction(() => {
    state.backfills.finish(unfinished.id, "abandoned", job.context.now());
    const message = `An unfinished ${unfinished.kind} was abandoned: ${why}.`;
    job.record({ event: "backfill.abandoned", message, details: { backfillId: unfinished.id } });
  });
}

/** Frees what is no longer needed, in the state and in the share. Each step can be cut off and done again. */
export async function cleanUp(job: Job, keeper: Keeper): Promise<void> {
  const { state } = job;
  // Until the share has said whether a commit went through, nothing is known to be unneeded.
  if (state.intents.of(job.id).some(({ place }) => place === job.place)) return;
  retire(job);
  for (const { id, place, status } of state.generations.of(job.id)) {
    if (status !== "discarded" || place !== job.place) continue;
    await keeper.drop(id);
    state.generations.delete(id);
  }
  if (state.entities.note(job.id, "strangersDue") !== undefined) await dropStrangers(job, keeper);
  await keeper.tidy();
}

/** What a lost state kept in the private place can never be rolled back to, and may hold excluded data. */
async function dropStrangers(job: Job, keeper: Keeper): Promise<void> {
  const known = new Set(job.state.generations.of(job.id).map(({ id }) => id));
  for (const id of await keeper.generations()) if (isId(id) && !known.has(id)) await keeper.drop(id);
  job.state.entities.setNote(job.id, "strangersDue", undefined);
}

/** Empties the entity's work folder, but for what an unfinished backfill will resume from. */
export async function clearWorkFolder(job: Job): Promise<void> {
  const kept = job.state.backfills.unfinished(job.id)?.id;
  for (const name of await readdir(job.workFolder).catch((): string[] => [])) {
    if (name !== kept) await rm(join(job.workFolder, name), { recursive: true, force: true });
  }
}

function retire(job: Job): void {
  const { state } = job;
  const { keepPreviousFor } = job.transfer.backfill;
  const now = job.context.now();
  const patience = Math.max(keepPreviousFor, DAY);

  const unfinished = state.backfills.unfinished(job.id);
  if (unfinished && unfinished.updatedAt + patience <= now) abandonBackfill(job, "nobody asked for it again");

  const [shadow, snapshot, previous, live] = (["shadow", "snapshot", "previous", "live"] as const).map((status) =>
    job.generation(status),
  );
  if (shadow) state.generations.discard(job.id, job.place, "shadow");
  // Files from another location are yet to be published or taken back, and only the snapshot tells them apart.
  const mixed =
    (state.entities.note(job.id, "writingFrom") ?? live?.definition.sourceLocation) !== live?.definition.sourceLocation;
  if (snapshot && !unfinished && !mixed && snapshot.createdAt + patience <= now) {
    state.transaction(() => {
      state.generations.discard(job.id, job.place, "snapshot");
      if (live) state.ledger(live.id).clearWriters();
    });
  }
  if (previous && (previous.retiredAt ?? now) + keepPreviousFor <= now) {
    state.transaction(() => {
      state.generations.discard(job.id, job.place, "previous");
      job.record({
        event: "previous.dropped",
        message: "The previous generation was removed: keepPreviousFor has ended.",
      });
    });
  }
}
