import { advice, type Wording } from "../../domain/advice.js";
import { FreshetError } from "../../domain/errors.js";
import type { Readers, TableShare } from "../../ports/table-share.js";
import { NOBODY } from "../access/grants.js";
import { withPlaceJob } from "../access/place-job.js";
import { revokeAt } from "../access/revoke.js";
import { recordEvent } from "../alerts/raise.js";
import { delayedRemoval } from "../archive/upkeep.js";
import { releaseChunks } from "../commit/cleanup.js";
import { recordPurge } from "../commit/receipts.js";
import type { Context } from "../context/context.js";
import { configured } from "../context/known-entities.js";
import { isRetired, retirementOf, setRetirement } from "../context/stoppage.js";
import type { EntityRecords, Monitoring } from "../entity/job-parts.js";
import type { Lease } from "../entity/lease.js";
import { laterOwnerOf, type Placement, updatePlacement } from "../entity/placements.js";
import { dropUnits } from "../tasks/abandoned-units.js";
import { type Amount, amountAt, describeAmount } from "./leftovers.js";
import { filePurge, type Purge, requireOwnership, tablePurge } from "./purge.js";
import { dropWithdrawnFiles } from "./withdrawn-files.js";

/** What retiring did at one place, or in a dry run would do. */
export interface RetiredPlace {
  readonly place: string;
  /** Who lost a grant that Freshet had made. */
  readonly revoked: readonly string[];
  /** Consumers can still read the data: it is in a share without grants, or others have granted it too. */
  readonly readable: boolean;
  /** How much live data, and how many other generations, were removed. Null without a purge. */
  readonly purged: (Amount & { readonly generations: number }) | null;
}

export interface RetireRequest {
  /** Also removes all that Freshet wrote. The caller has had that confirmed. */
  readonly purge?: boolean;
  /** Only what `status` lists as left over. An entity that is in the config goes on running. */
  readonly leftovers?: boolean;
  /** With `leftovers`: removes them from the state, without contacting any share. */
  readonly forget?: boolean;
  /** Purges even where the state doesn't know the share's last commit. */
  readonly adopt?: boolean;
  readonly dryRun?: boolean;
}

/**
 * Retires an entity at one place. Without a lease it is a dry run. `report` is called after each step, so that a
 * failure doesn't hide the steps before it.
 */
export async function retirePlace(
  context: Context,
  placement: Placement,
  request: RetireRequest,
  lease: Lease | undefined,
  report: (outcome: RetiredPlace, warnings: readonly Wording[]) => void,
): Promise<void> {
  const { place, shareTarget, generations, live, isCurrent } = placement;
  const untouched = { place, revoked: [], readable: false, purged: null };
  const isTakenOver = !isCurrent && laterOwnerOf(context.state, placement) !== undefined;
  const takenOver = `Another entity has taken over ${place}, so its data and its grants stay.`;
  if (request.forget || (isTakenOver && (shareTarget instanceof FreshetError || !request.purge))) {
    if (lease && (request.forget || request.purge)) await forgetPlace(context, placement, null);
    const forgotten = `Whatever ${place} holds stays there, with its grants, and Freshet can no longer remove it.`;
    return report({ ...untouched, readable: true }, [isTakenOver ? takenOver : forgotten]);
  }
  if (shareTarget instanceof FreshetError) throw shareTarget;

  await withPlaceJob(context, placement, shareTarget, lease, async (job) => {
    const { share: spec } = shareTarget;
    const opened = spec.holds === "tables" ? job.own(await spec.open(job.openOptions)) : await job.fileShare();
    const plan = (): Promise<Purge> =>
      "store" in opened ? filePurge(job, placement, opened) : tablePurge(job, placement, opened);
    if (isTakenOver) {
      if (lease) await (await plan()).dropOwn();
      if (lease) eraseChunks(job, placement, false);
      if (lease) await forgetPlace(context, placement, null);
      if (lease) await releaseChunks(job);
      return report({ ...untouched, readable: true }, [takenOver]);
    }

    const access = "store" in opened || !opened.access ? undefined : await revokeAll(job, opened);
    const still = access ? [...access.readers.granted, ...access.readers.others] : [];
    const revoked = {
      ...untouched,
      revoked: access?.revoked ?? [],
      readable: access ? still.length > 0 : live !== undefined,
    };
    const purging = job.step({ action: "retire", ...(!isCurrent && { leftovers: true }), purge: true });
    const caveat = access
      ? `${place} is still open to ${still.join(", ")}, by grants that Freshet didn't make.`
      : `${place} has no grants to revoke, so its data stays readable to whoever can reach it.`;
    report(revoked, revoked.readable ? [advice`${caveat} To remove the data, run ${purging}.`] : []);
    if (!request.purge) return;

    const purge = await plan();
    requireOwnership(job, placement, purge, request.adopt ?? false);
    const others = generations.filter(({ status }) => status !== "live" && status !== "discarded").length;
    const purged = { ...amountAt(context, placement), generations: others };
    const retirement = retirementOf(context.state, job.names);
    const isWhole = !request.leftovers || !configured(context.config, job.names);
    if (lease && retirement && isWhole) setRetirement(context.state, job.names, { ...retirement, purge: "begun" });
    if (lease) await dropUnits(job);
    const warnings = lease ? await purge.removeAll(request.adopt ?? false) : [];
    const chunks = lease ? eraseChunks(job, placement, isWhole) : [];
    if (lease && (generations.length > 0 || purge.mark !== undefined)) await forgetPlace(context, placement, purged);
    if (lease) await releaseChunks(job);
    report({ ...revoked, readable: false, purged }, [...warnings, ...delayedRemoval(context.state, chunks)]);
  });
}

/** Lists a place's chunks for trimming, and gives their ids. The purge of a whole entity also lets go of its pins. */
function eraseChunks({ state, id }: EntityRecords, { generations }: Placement, isWhole: boolean): number[] {
  const chunks = isWhole
    ? state.trims.chunksOf(id)
    : generations.flatMap((generation) => state.contents(generation.id).all()).map(({ chunk }) => chunk);
  state.trims.add(chunks, isWhole ? "removed" : "dropped");
  if (isWhole) state.chunks.unpin(id);
  return chunks;
}

async function revokeAll(
  job: EntityRecords & Monitoring,
  share: TableShare,
): Promise<{ revoked: readonly string[]; readers: Readers }> {
  const { state, names, place } = job;
  if (!job.lease) {
    const { granted = [], others = [] } = (await share.access?.readers(job.route.target)) ?? {};
    return { revoked: granted, readers: { granted: [], others } };
  }
  const outcome = await revokeAt(job, share, "all");
  if (isRetired(state, names)) updatePlacement(state, names, place, (stored) => ({ ...stored, aligned: NOBODY }));
  return outcome;
}

/** Removes a place from the state. This comes last, since only the state says what to remove from the share. */
async function forgetPlace(context: Context, placement: Placement, purged: RetiredPlace["purged"]): Promise<void> {
  const { names, place, generations } = placement;
  await dropWithdrawnFiles(context, placement);
  const { state } = context;
  const id = state.entities.find(names);
  state.transaction(() => {
    for (const intent of state.intents.of(id).filter((one) => one.place === place)) {
      state.intents.delete(intent.id);
      state.ledger(intent.id).clear();
      state.contents(intent.id).clear();
    }
    if (purged && placement.live) recordPurge({ state, id, place, now: context.now }, placement.live);
    for (const generation of generations) state.generations.delete(generation.id);
    state.oldVersions(id, place).clear();
    for (const notice of state.notices.due(id, place)) state.notices.delete(notice.id);
    if (state.entities.note(id, "noticesAt") === place) state.entities.setNote(id, "noticesAt", undefined);
    updatePlacement(state, names, place, () => undefined);
    const message = purged
      ? `All that Freshet wrote to ${place} was removed, including ${describeAmount(purged)} of live data.`
      : `The state's record of ${place} was removed. What is live there was left alone.`;
    recordEvent(context, names, { event: "share.purged", message, details: { place, purged } });
  });
}
