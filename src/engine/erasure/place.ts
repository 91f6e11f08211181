import { rm } from "node:fs/promises";
import type { PlaceProgress } from "../../../state/erasures.js";
import type { Change } from "../../../state/intents.js";
import { deliversRows } from "../../config/config.js";
import { adviceOf } from "../../domain/advice.js";
import type { Erasure } from "../../domain/erasure.js";
import { FreshetError } from "../../domain/errors.js";
import { newId } from "../../domain/ids.js";
import { erasuresIn } from "../../domain/mark.js";
import { describeImpact } from "../../domain/notice.js";
import { counted, listed } from "../../domain/phrases.js";
import { Blocked } from "../../domain/plan.js";
import { labelOf } from "../../domain/run.js";
import type { ShareSpec } from "../../ports/connector.js";
import { withPlaceJob } from "../access/place-job.js";
import { withOwnNotes } from "../access/place-notes.js";
import { cleanUp } from "../commit/cleanup.js";
import { commit, recover } from "../commit/commit.js";
import type { Context } from "../context/context.js";
import { countErasures } from "../context/erasure-scope.js";
import { failureOf } from "../context/failure.js";
import { configured } from "../context/known-entities.js";
import type { Job } from "../entity/job.js";
import type { Lease } from "../entity/lease.js";
import { laterOwnerOf, type Placement, type ShareTarget } from "../entity/placements.js";
import { dropUnits } from "../tasks/abandoned-units.js";
import { openTarget } from "../wiring.js";
import { cleanContents } from "./contents.js";

const MIRROR = "Its files are copied byte for byte. Correct or remove them in the source, and run a full backfill.";

type PlaceTarget = Awaited<ReturnType<typeof openTarget>>;

export const UNTOUCHED: PlaceProgress = { status: "pending", rows: 0, archivedRows: 0, notes: [] };

/** What an erasure would do at a place. It opens no share. */
export function previewAt(context: Context, placement: Placement, erasure: Erasure): Promise<PlaceProgress> {
  return atPlace(context, placement, undefined, async (job) => {
    if (isMirror(context, placement)) return { ...UNTOUCHED, status: "unreached", notes: [MIRROR] };
    if (placement.live?.archived === false)
      return { ...UNTOUCHED, notes: ["Its rows aren't in the archive yet, so they weren't counted."] };
    const { progress } = await cleanContents(job, erasure);
    return progress.status === "pending" ? { ...progress, status: outcomeOf(progress) } : progress;
  });
}

/**
 * Takes some erasures through one place: first the entity's contents, and then the share. Each step is recorded, and can
 * be cut off. Gives what stopped it, if that has left erased rows in the contents.
 */
export async function eraseAt(
  context: Context,
  placement: Placement,
  erasures: readonly Erasure[],
  lease: Lease,
): Promise<unknown> {
  const { state } = context;
  const { names, place } = placement;
  const entity = state.entities.register(names);
  const steps: Steps = {
    progressOf: ({ id }) => state.erasures.progress(id, entity, place) ?? UNTOUCHED,
    note(erasure, changes): void {
      state.erasures.setProgress(erasure.id, entity, place, {
        ...steps.progressOf(erasure),
        obstacle: undefined,
        ...changes,
      });
    },
  };
  if (isMirror(context, placement)) {
    for (const erasure of erasures) steps.note(erasure, { status: "unreached", notes: [MIRROR] });
    return undefined;
  }
  try {
    await atPlace(context, placement, lease, async (job) => {
      const clear = (): Promise<void> => rm(job.workFolder, { recursive: true, force: true });
      await clear();
      job.own({ close: clear });
      await withOwnNotes(job, placement, () => erase(job, placement, erasures, steps));
    });
    return undefined;
  } catch (error) {
    const obstacle = adviceOf(error instanceof Blocked ? error.blocker : failureOf(context, error, labelOf(names)));
    const pending = erasures.filter((one) => steps.progressOf(one).status === "pending");
    for (const erasure of pending) steps.note(erasure, { obstacle });
    return pending.some((one) => !steps.progressOf(one).replaced) ? error : undefined;
  } finally {
    for (const { id } of erasures) state.erasures.save(id);
  }
}

interface Steps {
  progressOf(erasure: Erasure): PlaceProgress;
  note(erasure: Erasure, changes: Partial<PlaceProgress>): void;
}

async function erase(job: Job, placement: Placement, erasures: readonly Erasure[], steps: Steps): Promise<void> {
  const { state } = job;
  let opening: Promise<PlaceTarget> | undefined;
  const open = (): Promise<PlaceTarget> => {
    opening ??= openTarget(job, true);
    return opening;
  };
  if (state.intents.of(job.id).some(({ place }) => place === job.place)) await recover(job, await open());
  // Only the share has the rows of such a table. They are screened as they are archived, and so are counted only when it is written afresh.
  if (job.generation("live")?.archived === false && (await ownershipOf(job, await open())) === "own") {
    for (const erasure of erasures) steps.note(erasure, { republishes: true });
    await (await open()).archive?.();
  }
  for (const erasure of erasures.filter((one) => !steps.progressOf(one).replaced)) {
    const { progress, record } = await cleanContents(job, erasure);
    job.confirm();
    state.transaction(() => {
      record();
      steps.note(erasure, { ...progress, republishes: progress.republishes || steps.progressOf(erasure).republishes });
    });
  }
  const due = erasures.filter((one) => steps.progressOf(one).status === "pending");
  if (due.length === 0) return;
  const isHeld =
    state.generations.of(job.id).some(({ place }) => place === job.place) && !laterOwnerOf(state, placement);
  if (isHeld) await eraseFromShare(job, await open(), due, steps);
  else if (state.entities.note(job.id, "unitsAt") === job.place) await dropUnits(job);
  for (const erasure of due) steps.note(erasure, { status: outcomeOf(steps.progressOf(erasure)) });
}

function outcomeOf({ hasUnmatched, hasNoMatch }: PlaceProgress): PlaceProgress["status"] {
  return hasUnmatched ? "unreached" : hasNoMatch ? "noMatch" : "erased";
}

async function eraseFromShare(
  job: Job,
  target: PlaceTarget,
  erasures: readonly Erasure[],
  steps: Steps,
): Promise<void> {
  const { state } = job;
  const ownership = await ownershipOf(job, target);
  // After a restore, the share is ahead of the state, and has been through these erasures already.
  if (ownership === "unknown" && erasures.every(({ id }) => state.erasures.saved(id).reached.includes(job.place)))
    return;
  if (ownership === "unknown") {
    const problem = "The share's last commit isn't the one that the state recorded, so its rows were left as they are.";
    throw new Blocked({
      code: "foreignData",
      message: `${problem} See the entity's status, which says how to rebuild it.`,
    });
  }
  const live = job.generation("live");
  const rewriting = erasures.filter((one) => steps.progressOf(one).republishes);
  const eraser = ownership === "own" ? target.eraser : undefined;
  await dropUnits(job);
  job.purpose = { kind: "erase" };
  if (live && eraser && rewriting.length > 0)
    await commit(job, target, await eraser.republish(live, (rows) => changeOf(job, rewriting, rows)));
  else if (live && eraser) {
    // By the mark, a state from before the erasure finds out that it lacks one.
    if (erasuresIn(live.mark) < countErasures(job.context, job.names)) await commit(job, target, eraser.moveMark(live));
    // The share's old versions may have rows that the archive has let go.
    state.entities.setNote(job.id, "eraseDue", live.id);
  }
  await cleanUp(job, target);
  await eraser?.vacuum();
  const matched = erasures
    .map((one) => [one, steps.progressOf(one)] as const)
    .filter(([, { rows, archivedRows }]) => rows + archivedRows > 0);
  const remains = matched.length > 0 ? await eraser?.wipeStatistics() : undefined;
  for (const [erasure] of matched) steps.note(erasure, { remains });
}

/** Whether the share has the table that the state last committed, another, or none. */
async function ownershipOf(job: Job, target: PlaceTarget): Promise<"own" | "unknown" | "absent"> {
  const [found, live] = [await target.inspect(), job.generation("live")];
  if (!found || !live) return "absent";
  return found.mark === (live.mark ?? undefined) ? "own" : "unknown";
}

function changeOf({ now }: Job, erasures: readonly Erasure[], rows: number): Omit<Change, "generation"> {
  const [id, impact] = [newId(now()), { changed: null, schemaChanged: false }];
  const columns = [...new Set(erasures.flatMap(({ conditions }) => conditions.map(({ column }) => column)))];
  const message = `Erased ${counted(rows, "row")} by ${listed(columns)}.`;
  const publishedAt = new Date(now()).toISOString();
  const erased = { erasures: erasures.map((one) => one.id), rows };
  return {
    erase: true,
    erased,
    events: [{ event: "share.erased", message, details: erased }],
    notice: {
      id,
      backfillId: id,
      kind: "prune",
      publishedAt,
      ...impact,
      message: `Some data was erased. ${describeImpact(impact)}`,
    },
  };
}

function isMirror({ config }: Context, { names, live, isCurrent }: Placement): boolean {
  const route = isCurrent ? configured(config, names)?.entity.route : undefined;
  return live
    ? live.columns.length === 0
    : route !== undefined && !(route instanceof FreshetError) && !deliversRows(route);
}

/** The entity's contents can be cleaned although the config has no usable share for the place. */
export function atPlace<Result>(
  context: Context,
  placement: Placement,
  lease: Lease | undefined,
  work: (job: Job) => Promise<Result>,
): Promise<Result> {
  const { shareTarget, place } = placement;
  const unusable = (error: FreshetError): ShareTarget => {
    const share: ShareSpec = {
      holds: "tables",
      secrets: [],
      locate: () => ({ place, address: place }),
      privateAddress: () => place,
      open: () => Promise.reject(error),
    };
    return { shareName: "", share, target: "" };
  };
  const reached = shareTarget instanceof FreshetError ? unusable(shareTarget) : shareTarget;
  return withPlaceJob(context, placement, reached, lease, work, { definition: undefined });
}
