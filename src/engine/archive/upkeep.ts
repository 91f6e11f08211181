import type { State } from "../../../state/state.js";
import type { Entry } from "../../domain/contents.js";
import { isKeyed } from "../../domain/definition.js";
import { DAY } from "../../domain/duration.js";
import { isWhereWithin, namesMissing } from "../../domain/entitlement.js";
import type { Generation } from "../../domain/generation.js";
import { groupBy } from "../../domain/grouping.js";
import { compact } from "./compaction.js";
import { rankedSince } from "./needs.js";
import { sweepOrphans, sweepTemporaries } from "./orphans.js";
import type { ArchiveKeeper } from "./rewrite.js";
import { removeSweptRows, trimDueChunks } from "./trim.js";

/**
 * Keeps the archive bounded: it removes what is due, and merges small segments. The job must not be reading the archive.
 * After a run that added nothing, and but for once a day, this only asks the state.
 */
export async function keepArchive(job: ArchiveKeeper): Promise<void> {
  const { state, archive } = job;
  await archive.sweep();
  const isDaily = startDay(job);
  const isRemoving = state.trims.any("removed");
  try {
    if (state.trims.any()) await trimDueChunks(job);
    if (isDaily) await removeSweptRows(job);
    if (isDaily || archive.hasWritten) await compact(job);
  } finally {
    await archive.sweep();
  }
  if (isDaily || (isRemoving && !state.trims.any("removed"))) {
    state.trims.sweepTexts();
    await sweepOrphans(state, archive.files, { atOnce: isRemoving });
  }
  await sweepTemporaries(state, archive.files);
}

/** Once a day, lists the chunks that may have something which `keepUnusedFor` lets go. Gives whether it did. */
function startDay(job: ArchiveKeeper): boolean {
  const { state, now, context } = job;
  const isDue = (): boolean => Math.abs(now() - Number(state.fact("retentionAt") ?? -Infinity)) >= DAY;
  if (!isDue() || state.segments.total().files === 0) return false;
  const before = now() - context.config.archive.keepUnusedFor;
  return state.transaction(() => {
    if (!isDue()) return false;
    state.setFact("retentionAt", String(now()));
    state.setFact("archiveSweep", "due");
    for (const { id } of state.entities.all()) {
      for (const live of state.generations.of(id).filter(({ status }) => status === "live")) {
        if (isKeyed(live.definition.pattern) && live.archived) rankedSince(job, live);
        // An entity's own runs do this too, but a retired or disabled one has none.
        if (state.leases.holder(id) || state.intents.of(id).length > 0) continue;
        for (const status of ["replaced", "undone"] as const) state.contents(live.id).deleteEnded(status, before);
      }
    }
    state.chunks.sweep();
    state.trims.addLoadedBefore(before);
    return true;
  });
}

/** Has the next `keepArchive` remove what a generation that was kept for a rollback has, and the live one lacks. */
export function trimDropped(state: State, ended: Generation, live: Generation | undefined): void {
  const kept = groupBy(live ? state.contents(live.id).all() : [], ({ chunk }) => chunk);
  const isKept = ({ chunk, terms }: Entry): boolean =>
    (kept.get(chunk) ?? []).some(
      (other) =>
        isWhereWithin(ended.withdrawal?.where ?? terms.where, other.terms.where) &&
        namesMissing(terms.columns, other.terms.columns).length === 0 &&
        JSON.stringify(terms.except) === JSON.stringify(other.terms.except),
    );
  const dropped = state
    .contents(ended.id)
    .all()
    .filter((entry) => !isKept(entry));
  if (dropped.length > 0)
    state.trims.add(
      dropped.map(({ chunk }) => chunk),
      "dropped",
    );
}

/** A warning if the archive still has some of what was removed from these chunks, since other runs are using them. */
export function delayedRemoval(state: State, chunks: readonly number[]): string[] {
  const isDelayed = state.trims.anyOf(chunks) || state.segments.unready().some(({ status }) => status === "dropped");
  return chunks.length > 0 && isDelayed
    ? ["Other runs or unfinished backfills are using the archive, so the removed data leaves it when they have ended."]
    : [];
}
