import { randomUUID } from "node:crypto";
import type { Errand } from "../../../state/errands.js";
import { namesOf, type Selected } from "../../config/config.js";
import { runOrdinary } from "../backfills/request.js";
import type { Context } from "../context.js";
import { stoppageOf } from "../lifecycle/stoppage.js";
import { runEntity } from "../run.js";
import { backoffOf, isSetback, scheduleOf } from "./schedule.js";

/** Those that may start now. A scheduled one waits while its schedule is paused, and out any backoff. */
export function readyErrands(context: Context, selected: Selected, editedAt: number): Errand[] {
  const { state } = context;
  const { transfer } = selected;
  if (stoppageOf(state, selected)) return [];
  const isOnSchedule = (): boolean =>
    transfer.schedule !== undefined &&
    !scheduleOf(context, transfer).paused &&
    backoffOf(context, selected, editedAt).until <= context.now();
  return state.errands
    .of(state.entities.find(namesOf(selected)))
    .filter((errand) => !state.claims.holder(claimOn(errand)) && (errand.kind !== "scheduled" || isOnSchedule()));
}

/** It stays owed if a stop, a kill or an edit cuts it short, and a scheduled one also if it fails. */
export async function runErrand(given: Context, selected: Selected, errand: Errand): Promise<void> {
  const { errands, claims } = given.state;
  const { kind, actor, consent } = errand;
  const context = { ...given, actor };
  const token = randomUUID();
  // Another service on the same state may have got there first.
  if (claims.take(claimOn(errand), token)) return;
  try {
    if (!errands.of(errand.entity).some(({ id }) => id === errand.id)) return;
    if (kind === "rollback") {
      // Its own record resumes one that is cut off, and doing it twice would go back twice.
      errands.finish(errand);
      await runEntity(context, selected, { kind, consent });
      return;
    }
    const last = (await runOrdinary(context, selected, consent)).at(-1);
    const isCutShort = context.signal.aborted || last?.error?.code === "superseded";
    if (!isCutShort && !(kind === "scheduled" && last && isSetback(last))) errands.finish(errand);
  } finally {
    claims.release(token);
  }
}

function claimOn({ id }: Errand): string {
  return `errand:${id}`;
}
