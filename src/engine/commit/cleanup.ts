import type { RunSettings } from "../../config/run-settings.js";
import { isUnfinished } from "../../domain/backfill.js";
import { DAY, storedDuration } from "../../domain/duration.js";
import type { Generation } from "../../domain/generation.js";
import { isId } from "../../domain/ids.js";
import { keepArchive, trimDropped } from "../archive/upkeep.js";
import type { Job } from "../entity/job.js";
import type { EntityRecords } from "../entity/job-parts.js";
import type { TargetStore } from "../pipeline/target.js";
import { forgetWithdrawn } from "./withdrawn.js";

/** Gives up on an unfinished backfill, with the chunks that it has read. */
export function abandonBackfill(job: EntityRecords, why: string): void {
  const { state } = job;
  const building = state.backfills.building(job.id);
  if (!building) return;
  const message = `An unfinished ${building.kind} was abandoned: ${why}.`;
  const ending = isUnfinished(building.status) && {
    status: "cancelled" as const,
    message,
    updatedAt: job.now(),
  };
  state.transaction(() => {
    state.backfills.update(building.id, { building: false, ...ending });
    job.record({ event: "backfill.abandoned", message, details: { backfillId: building.id } });
  });
}

/** Until when a rollback can bring back a previous or displaced generation. */
export function keptUntil({ state, transfer, now }: EntityRecords, { backfill, retiredAt }: Generation): number {
  const record = backfill === null ? undefined : state.backfills.get(backfill);
  if (record?.deletedAt != null) return 0;
  const isOverridden = Object.keys(record?.options.overrides ?? {}).some((key) => key.endsWith("keepPreviousFor"));
  const { keepPreviousFor } = (isOverridden && record ? (record.options.settings as RunSettings) : transfer).backfill;
  return (retiredAt ?? now()) + storedDuration(keepPreviousFor);
}

/** Frees what is no longer needed, in the state and in the share. Each step can be cut off and done again. */
export async function cleanUp(job: Job, target: TargetStore): Promise<void> {
  const { state } = job;
  // Until the share has said whether a commit went through, nothing is known to be unneeded.
  if (state.intents.of(job.id).some(({ place }) => place === job.place)) return;
  await forgetUnneeded(job, target);
  if (state.entities.note(job.id, "strangersDue") !== undefined) await dropUntrackedGenerations(job, target);
  await target.tidy();
  await releaseChunks(job);
}

/** The part of `cleanUp` that opens the share only if a generation has ended. */
export async function forgetUnneeded(job: Job, target: TargetStore): Promise<void> {
  const { state } = job;
  discardUnneeded(job);
  const live = job.generation("live");
  if (live) forgetUnused(job, live);
  await forgetWithdrawn(job);
  for (const generation of state.generations.of(job.id)) {
    if (generation.status !== "discarded" || generation.place !== job.place) continue;
    await target.drop(generation.id);
    state.transaction(() => {
      if (generation.retiredAt !== null) trimDropped(state, generation, live);
      state.generations.delete(generation.id);
    });
  }
}

/**
 * Drops the generations that a lost state left in the private place. No rollback can reach them, and they may hold
 * excluded data.
 */
async function dropUntrackedGenerations(job: EntityRecords, target: TargetStore): Promise<void> {
  const known = new Set(job.state.generations.of(job.id).map(({ id }) => id));
  for (const id of await target.generations()) if (isId(id) && !known.has(id)) await target.drop(id);
  job.state.entities.setNote(job.id, "strangersDue", undefined);
}

/** Lets go of the chunks that the run hasn't committed, unless a backfill will resume from them, and tidies the archive. */
export async function releaseChunks(job: Job): Promise<void> {
  if (!job.state.backfills.building(job.id)) {
    job.state.chunks.unpin(job.id);
    job.state.entities.setNote(job.id, "tableParts", undefined);
  }
  await (job.signal.aborted ? job.archive.sweep() : keepArchive(job));
}

/** Forgets what can no longer be put back, since `keepUnusedFor` has passed. */
function forgetUnused(job: Job, { id }: Generation): void {
  const { state, now, context } = job;
  const before = now() - context.config.archive.keepUnusedFor;
  const contents = state.contents(id);
  for (const status of ["replaced", "undone"] as const) {
    if (contents.hasEnded(status, before)) contents.deleteEnded(status, before);
  }
}

function discardUnneeded(job: EntityRecords): void {
  const { state } = job;
  const { keepPreviousFor } = job.transfer.backfill;
  const now = job.now();
  const gracePeriod = Math.max(keepPreviousFor, DAY);

  const building = state.backfills.building(job.id);
  if (building?.status === "failed" && building.updatedAt + gracePeriod <= now) {
    abandonBackfill(job, "nobody asked for it again");
  }
  discardRevisions(job);

  const [shadow, outgoing, previous, live] = (["shadow", "snapshot", "previous", "live"] as const).map((status) =>
    job.generation(status),
  );
  if (shadow) state.generations.discard(job.id, job.place, "shadow");
  // While a backfill's files from another location are in the share, only the snapshot tells them from the live ones.
  const mixed =
    (state.entities.note(job.id, "writingFrom") ?? live?.definition.sourceLocation) !== live?.definition.sourceLocation;
  if (outgoing && !building && !mixed && (outgoing.createdAt + gracePeriod <= now || keptUntil(job, outgoing) === 0)) {
    state.transaction(() => {
      state.generations.discard(job.id, job.place, "snapshot");
      if (live) state.ledger(live.id).clearWriters();
    });
  }
  if (previous && keptUntil(job, previous) <= now) {
    state.transaction(() => {
      state.generations.discard(job.id, job.place, "previous");
      job.record({
        event: "previous.dropped",
        message: `The previous generation was removed: ${keptUntil(job, previous) === 0 ? "its backfill was deleted" : "keepPreviousFor has ended"}.`,
      });
    });
  }
}

/**
 * Discards the shadows of ended range backfills, and the displaced generations that can no longer be rolled back to.
 * Rollbacks go in order, so when one generation goes, so do all before it.
 */
function discardRevisions(job: EntityRecords): void {
  const { generations, backfills } = job.state;
  const displaced = generations.displaced(job.id, job.place);
  const first = displaced.findIndex((generation) => keptUntil(job, generation) <= job.now());
  const unfinished = new Set(backfills.unfinished(job.id).map(({ id }) => id));
  const shadows = generations
    .of(job.id)
    .filter(({ status, backfill }) => status === "sliceShadow" && !unfinished.has(backfill ?? ""));
  for (const { id } of [...shadows, ...(first < 0 ? [] : displaced.slice(first).reverse())]) {
    generations.update(id, { status: "discarded" });
  }
}
