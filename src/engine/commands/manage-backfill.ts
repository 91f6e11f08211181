import type { Backfill } from "../../../state/backfills.js";
import { namesOf, type Selected, select } from "../../config/config.js";
import { advice, seeing } from "../../domain/advice.js";
import { type BackfillStatus, isUnfinished, UNFINISHED } from "../../domain/backfill.js";
import { type Consent, joinConsents, supersededBlocker } from "../../domain/consent.js";
import { FreshetError } from "../../domain/errors.js";
import { quoted } from "../../domain/phrases.js";
import { Blocked } from "../../domain/plan.js";
import { type EventName, labelOf, type Run } from "../../domain/run.js";
import { endBackfill } from "../backfills/records.js";
import { type BackfillDetail, detailOf } from "../backfills/summary.js";
import { cleanUp } from "../commit/cleanup.js";
import type { Context } from "../context/context.js";
import { failureOf } from "../context/failure.js";
import { stoppageOf } from "../context/stoppage.js";
import { isClaimed, isCutOff } from "../entity/claims.js";
import { withLockedEntity } from "../run/locked-entity.js";
import { observe } from "../run/observe.js";
import { runStored } from "../run/stored-backfills.js";

/** A backfill after a command on it, with the run that the command made, if any. */
export interface Managed {
  readonly backfill: BackfillDetail;
  readonly runs: Run[];
  readonly warnings: string[];
}

export function findBackfill({ state }: Pick<Context, "state">, id: string): Backfill {
  const backfill = state.backfills.get(id);
  if (backfill) return backfill;
  throw new FreshetError(
    "usage",
    `There is no backfill ${quoted(id)}.`,
    advice`See ${seeing("backfills list", "the list of backfills")}.`,
  );
}

/** Pauses a backfill. A running backfill stops when its current slice or unit ends. */
export function pause(context: Pick<Context, "state" | "now" | "actor">, id: string): Managed {
  transition(context, id, ["scheduled", "running", "paused"], "paused", () => {
    context.state.backfills.update(id, { status: "paused", updatedAt: context.now() });
  });
  return managed(context, id);
}

/**
 * Options for `resume` and `retry`: any consent that the backfill lacked, and `defer` to leave running it to the
 * service.
 */
export interface RestartOptions {
  readonly consent: Consent;
  readonly defer?: boolean;
}

/**
 * Resumes a backfill. This process doesn't run it if its start time is still to come, or if its own process hasn't
 * noticed the pause yet.
 */
export function resume(context: Context, id: string, restart: RestartOptions): Promise<Managed> {
  return restartBackfill(context, id, restart, [UNFINISHED, "resumed"], () => {});
}

/** Reruns only the slices that failed or weren't reached. A full backfill carries on from its finished units. */
export function retry(context: Context, id: string, restart: RestartOptions): Promise<Managed> {
  const { state } = context;
  return restartBackfill(context, id, restart, [["failed", "cancelled"], "retried"], ({ deletedAt, kind }) => {
    const why =
      deletedAt !== null
        ? "has been deleted"
        : kind === "rollback"
          ? "is a rollback"
          : isClaimed(state, id) && "is still stopping";
    if (why) throw new FreshetError("usage", `${id} ${why}, so it can't be retried.`, "Ask for it again instead.");
    state.slices.move(id, ["failed", "cancelled"], "queued");
  });
}

async function restartBackfill(
  context: Context,
  id: string,
  { consent, defer }: RestartOptions,
  [from, verb]: readonly [readonly BackfillStatus[], "resumed" | "retried"],
  prepare: (backfill: Backfill) => void,
): Promise<Managed> {
  const { state, now } = context;
  const selected = entityOf(context, findBackfill(context, id));
  const stoppage = stoppageOf(state, selected);
  if (stoppage)
    throw new FreshetError("usage", `The backfill ${id} of ${labelOf(stoppage)} can't be ${verb}.`, stoppage);
  const backfill = transition(context, id, from, verb, (before) => {
    if (supersededBlocker(consent, before.fingerprint)) {
      const problem = `The backfill ${id} is of another definition than the fingerprint names, so it wasn't ${verb}.`;
      throw new FreshetError("usage", problem, advice`See ${{ action: "show", backfillId: id }}.`);
    }
    prepare(before);
    const isEarly = before.startedAt === null && (before.options.startAt ?? 0) > now();
    const status = !isClaimed(state, id) && (defer || isEarly) ? "scheduled" : "running";
    const stored = { ...before.consent, consent: joinConsents([before.consent.consent, consent]) };
    state.backfills.update(id, { status, consent: stored, message: null, updatedAt: now() });
  });
  return managed(context, id, isCutOff(state, backfill) ? await runStored(context, selected, backfill, consent) : []);
}

/**
 * Cancels a backfill, and keeps what it has published. A running backfill stops when its current slice or unit ends.
 */
export async function cancel(context: Context, id: string): Promise<Managed> {
  const backfill = transition(context, id, [...UNFINISHED, "cancelled"], "cancelled", () => {
    const why = `The backfill was cancelled by ${context.actor}.`;
    endBackfill(context, id, "cancelled", why, why);
  });
  const flagged = backfill.options.trigger === "flagged" || backfill.options.trigger === "auto";
  const warnings = [
    ...(flagged ? ["What started it still stands, so the next run starts another."] : []),
    ...(isClaimed(context.state, id) ? [] : await freeSpace(context, backfill)),
  ];
  return managed(context, id, [], warnings);
}

/**
 * Deletes a backfill's shadows, its finished units and the data that it replaced, so it can't be rolled back. Its
 * record stays.
 */
export async function remove(context: Context, id: string): Promise<Managed> {
  const backfill = transition(context, id, ["succeeded", "failed", "cancelled"], "deleted", ({ deletedAt }) => {
    context.state.backfills.update(id, { building: false, deletedAt: deletedAt ?? context.now() });
  });
  return managed(context, id, [], await freeSpace(context, backfill));
}

/**
 * Applies `update` to a backfill whose status is one of `from`, and records the event. Any other status is a usage
 * error.
 */
function transition(
  context: Pick<Context, "state" | "now" | "actor">,
  id: string,
  from: readonly BackfillStatus[],
  verb: "paused" | "resumed" | "retried" | "cancelled" | "deleted",
  update: (backfill: Backfill) => void,
): Backfill {
  const { state, now, actor } = context;
  return state.transaction(() => {
    const backfill = findBackfill(context, id);
    if (!from.includes(backfill.status)) {
      const { status } = backfill;
      const next = isUnfinished(status)
        ? "Let it finish, or cancel it first."
        : advice`See ${{ action: "show", backfillId: id }}.`;
      throw new FreshetError("usage", `The backfill ${id} can't be ${verb}: its status is ${status}.`, next);
    }
    update(backfill);
    const event: EventName = `backfill.${verb}`;
    const occurrence = { event, message: `The backfill ${id} was ${verb}.`, details: { backfillId: id }, actor };
    state.history.addEvent(backfill.entity, now(), occurrence);
    return findBackfill(context, id);
  });
}

function managed(context: Pick<Context, "state">, id: string, runs: Run[] = [], warnings: string[] = []): Managed {
  return { backfill: detailOf(context.state, findBackfill(context, id)), runs, warnings };
}

function entityOf({ state, config }: Pick<Context, "state" | "config">, backfill: Backfill): Selected {
  const label = labelOf(state.entities.namesOf(backfill.entity) ?? { transfer: "", entity: "" });
  const selected = select(config, {}).find((one) => state.entities.find(namesOf(one)) === backfill.entity);
  if (selected) return selected;
  throw new FreshetError("usage", `The config no longer has ${label}.`, "Put it back to go on with this backfill.");
}

/** Frees a backfill's space in the share. Returns a warning if that has to wait for the next run. */
async function freeSpace(context: Context, backfill: Backfill): Promise<string[]> {
  try {
    await withLockedEntity(context, entityOf(context, backfill), async ({ job, delivery }) => {
      if (!(await observe(job, delivery)).untracked) await cleanUp(job, delivery.target);
    });
    return [];
  } catch (error) {
    const { message } = error instanceof Blocked ? error : failureOf(context, error, backfill.id);
    return [`Its space couldn't be freed now, and the next run will free it. ${message}`];
  }
}
