import type { Schedule } from "../../../state/schedules.js";
import { namesOf, type Selected, type Transfer } from "../../config/config.js";
import { dueAfter } from "../../config/due-times.js";
import { HOUR, SECOND } from "../../domain/duration.js";
import { FreshetError } from "../../domain/errors.js";
import { quoted } from "../../domain/phrases.js";
import type { Run } from "../../domain/run.js";
import { recordEvent } from "../alerts/raise.js";
import type { Context } from "../context/context.js";
import { stoppageOf } from "../context/stoppage.js";

const BACKOFF = { first: 30 * SECOND, longest: HOUR } as const;
/** Enough failures to reach the longest backoff. */
const RUNS_COUNTED = 16;

type Clock = Pick<Context, "state" | "now">;

export interface ScheduleStatus {
  readonly cron: string;
  readonly paused: boolean;
  /** When the next run is due, including any backoff after a failure. Null while paused. */
  readonly nextRun: string | null;
  /** The most runs that one of the transfer's entities has failed in a row. */
  readonly failures: number;
}

/** A transfer's stored schedule. A new or edited schedule starts now, and doesn't catch up on earlier times. */
export function scheduleOf({ state, now }: Clock, { name, schedule, timezone }: Transfer): Schedule {
  const stored = state.schedules.get(name);
  const rule = `${schedule ?? ""} ${timezone}`;
  return stored?.rule === rule ? stored : { rule, servedAt: now(), paused: stored?.paused ?? false };
}

/**
 * How many runs of an entity have failed in a row, and until when its scheduled run waits. Other entities don't wait. A
 * successful run ends the backoff, and so does an edit to the config, which may be the fix.
 */
export function backoffOf({ state }: Clock, selected: Selected, editedAt: number): { failures: number; until: number } {
  const id = state.entities.find(namesOf(selected));
  // Requested runs don't count: a backfill that fails under a mistaken edit doesn't mean that the next sync will fail.
  const isOrdinary = ({ trigger }: Run): boolean => trigger !== "requested";
  const latest = state.history.lastRun(id);
  const isHealthy = !latest || (isOrdinary(latest) && !countsAsFailure(latest));
  const runs = isHealthy ? [] : state.history.latestRuns(id, RUNS_COUNTED).filter(isOrdinary);
  const [last] = runs;
  const end = runs.findIndex((run) => !countsAsFailure(run));
  const failures = end < 0 ? runs.length : end;
  const failedAt = Date.parse(last?.finishedAt ?? "") || 0;
  const wait = Math.min(BACKOFF.first * 2 ** (failures - 1), BACKOFF.longest);
  return { failures, until: failures > 0 && failedAt > editedAt ? failedAt + wait : 0 };
}

/** A transfer's schedule as users see it. Null if it has none. */
export function scheduleStatusOf(clock: Clock, transfer: Transfer, editedAt: number): ScheduleStatus | null {
  if (transfer.schedule === undefined) return null;
  const { servedAt, paused } = scheduleOf(clock, transfer);
  const { state } = clock;
  const active = transfer.entities.filter((entity) => !stoppageOf(state, { transfer, entity }));
  const backoffs = active.map((entity) => {
    const id = state.entities.find(namesOf({ transfer, entity }));
    const isQueued = !state.leases.holder(id) && state.queuedRuns.of(id).some(({ kind }) => kind === "scheduled");
    return { isQueued, ...backoffOf(clock, { transfer, entity }, editedAt) };
  });
  const due = dueAfter(transfer, servedAt) ?? Number.POSITIVE_INFINITY;
  const soonest = Math.min(...backoffs.map(({ isQueued, until }) => (isQueued ? until : Math.max(due, until))));
  const next = paused || !Number.isFinite(soonest) ? undefined : soonest;
  return {
    cron: transfer.schedule,
    paused,
    nextRun: next === undefined ? null : new Date(Math.max(next, clock.now())).toISOString(),
    failures: Math.max(0, ...backoffs.map(({ failures }) => failures)),
  };
}

/**
 * Pauses or resumes the schedules of the entities' transfers. After a resume, one run catches up on any that were
 * missed.
 */
export function setPaused(
  context: Context,
  selected: readonly Selected[],
  paused: boolean,
): ({ transfer: string } & ScheduleStatus)[] {
  const { state } = context;
  const verb = paused ? "paused" : "resumed";
  return [...new Set(selected.map(({ transfer }) => transfer))].map((transfer) =>
    state.transaction(() => {
      const before = scheduleOf(context, transfer);
      state.schedules.put(transfer.name, { ...before, paused });
      const status = scheduleStatusOf(context, transfer, 0);
      if (!status)
        throw new FreshetError("usage", `${quoted(transfer.name)} has no schedule.`, "Give it one in the config.");
      for (const entity of before.paused === paused ? [] : transfer.entities) {
        recordEvent(context, namesOf({ transfer, entity }), {
          event: `schedule.${verb}`,
          message: `The schedule was ${verb}.`,
        });
      }
      return { transfer: transfer.name, ...status };
    }),
  );
}

/** Whether a run counts towards the backoff. A run that was cut short, or in which only some files failed, doesn't. */
export function countsAsFailure({ error }: Run): boolean {
  return error !== undefined && !["interrupted", "superseded", "filesFailed"].includes(error.code);
}
