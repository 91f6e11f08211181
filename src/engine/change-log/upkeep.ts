import type { LogSlot } from "../../../state/log-slots.js";
import type { Config } from "../../config/config.js";
import { FreshetError } from "../../domain/errors.js";
import { quoted } from "../../domain/phrases.js";
import type { ChangeLog } from "../../ports/change-log.js";
import type { TableSourceSpec } from "../../ports/connector.js";
import type { ArchiveAccess } from "../archive/archive.js";
import { openStandalone } from "../archive/standalone.js";
import type { Context } from "../context/context.js";
import { capture } from "./capture.js";
import { trimFeed } from "./retention.js";
import { type ClaimedLog, isUnbroken, measureSlot, restartAt } from "./slot.js";
import { withSlotClaim } from "./slot-claim.js";
import { usersOf, usesFeed } from "./users.js";

/** Syncs read the log. Upkeep reads it for them once this much has piled up, as while they are paused or failing. */
const MOST_UNREAD_BYTES = 16 * 2 ** 20;

/** The configured sources that reach a slot's database, those with its publication first. */
export function sourcesOf({ sources }: Config, { database, publication }: LogSlot): TableSourceSpec[] {
  const specs = [...sources.values()].flatMap((spec) =>
    !(spec instanceof FreshetError) && spec.holds === "tables" && spec.log?.database === database ? spec : [],
  );
  const isOwn = (spec: TableSourceSpec): number => Number(spec.log?.publication === publication);
  return specs.sort((a, b) => isOwn(b) - isOwn(a));
}

/** How to drop a slot by hand. */
export function dropStatement(slot: string): string {
  return `\`SELECT pg_drop_replication_slot('${slot}')\``;
}

/**
 * Keeps a slot from filling its server's disk, and its keys from filling the archive: it drops what no entity uses, and
 * reads a log that has piled up. It creates nothing. Gives whether it dropped the slot.
 */
export async function keepSlot(context: Context, known: LogSlot): Promise<boolean> {
  const { state } = context;
  const config = context.latestConfig();
  const users = usersOf({ state, config }, known);
  const routes = users.flatMap(({ entity: { route } }) => (route instanceof FreshetError ? [] : route));
  const spec = routes[0]?.source ?? sourcesOf(config, known)[0];
  if (spec?.holds !== "tables") {
    if (users.length > 0) return false;
    const problem = `No source in the config reaches ${known.database}, so its replication slot ${quoted(known.name)} can't be dropped.`;
    throw new FreshetError(
      "config",
      problem,
      `Put the source back and run again, or run ${dropStatement(known.name)} there.`,
    );
  }
  // Through a source with another publication, only the slot itself can be dealt with.
  const isOwn = spec.log?.publication === known.publication;
  if (!isOwn && users.length > 0) return false;
  return withSlotClaim(context, known, (claim) =>
    withLog(context, spec, claim.token, async (log, access) => {
      const slot = state.logSlots.find(known);
      if (!slot) return false;
      const claimed = { state, log, place: slot, claim };
      const isUnused = usersOf({ state, config: context.latestConfig() }, slot).length === 0;
      await (isUnused ? drop(claimed, slot, isOwn) : maintain(context, claimed, slot, access));
      await access.archive.sweep();
      return isUnused;
    }),
  );
}

async function drop({ state, log, claim }: ClaimedLog, { name }: LogSlot, unpublishes: boolean): Promise<void> {
  await log.dropSlot(name);
  if (unpublishes) await log.unpublish(name, []);
  claim.record(() => state.logSlots.delete(name));
}

async function maintain(context: Context, claimed: ClaimedLog, slot: LogSlot, access: ArchiveAccess): Promise<void> {
  const { state, log, claim } = claimed;
  const users = (): ReturnType<typeof usersOf> => usersOf({ state, config: context.latestConfig() }, slot);
  const [feeds, before] = [state.logFeeds.of(slot.name), users()];
  const unused = feeds.filter((feed) => !before.some((user) => usesFeed(user, feed)));
  if (unused.length > 0) {
    const kept = feeds.filter((feed) => !unused.includes(feed)).flatMap(({ published }) => published.relations);
    await log.unpublish(slot.name, kept);
    for (const { id } of unused) claim.record(() => state.logFeeds.delete(id));
  }

  const { position, unreadBytes = 0, retainedBytes = 0 } = (await measureSlot(state, log, slot)) ?? {};
  // Each read decodes all that is retained, which is much while an old transaction is open.
  if (position !== undefined && unreadBytes >= Math.max(MOST_UNREAD_BYTES, retainedBytes / 4)) {
    if (!isUnbroken(slot, position)) restartAt(claimed, slot, position, (warning) => context.log.warn(warning));
    await capture(claimed, access);
    await measureSlot(state, log, slot);
  }
  claim.record(() => {
    const all = users();
    for (const feed of state.logFeeds.of(slot.name))
      trimFeed(
        state,
        feed,
        all.filter((user) => usesFeed(user, feed)),
      );
  });
}

/** Opens a source's log and the archive, without an entity. `token` is that of the slot's claim. */
async function withLog<Result>(
  context: Context,
  spec: TableSourceSpec,
  token: string,
  work: (log: ChangeLog, access: ArchiveAccess) => Promise<Result>,
): Promise<Result> {
  const { signal, config, sourceReads } = context;
  const source = await spec.open({
    signal,
    concurrency: 1,
    memoryLimit: config.memoryLimit,
    scratch: await sourceReads.folder(),
  });
  try {
    if (!source.log) throw new Error("The source has no log");
    return await work(source.log, await openStandalone(context, token));
  } finally {
    await source.close();
  }
}
