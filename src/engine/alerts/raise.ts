import { randomUUID } from "node:crypto";
import { advice, adviceOf, firstCommand, joinAdvice, type Wording } from "../../domain/advice.js";
import { type Alert, type AlertEvent, isAlertEvent } from "../../domain/alert.js";
import { sentenceOf } from "../../domain/forecast.js";
import { stepFor } from "../../domain/next-step.js";
import type { Names, Occurrence, Run } from "../../domain/run.js";
import type { Context } from "../context/context.js";
import { configured } from "../context/known-entities.js";
import { stoppageOf } from "../context/stoppage.js";
import { destinationsOf } from "./destinations.js";

/** Where `freshet serve` listens unless it is told otherwise. */
const DEFAULT_URL = "http://127.0.0.1:8470";

/** Adds an event to the history, and its alert, if it has one, to the outbox, in one transaction. */
export function recordEvent(context: Context, names: Names, occurrence: Occurrence): void {
  const { state, actor } = context;
  const { event, details } = occurrence;
  state.transaction(() => {
    state.history.addEvent(state.entities.register(names), context.now(), { ...occurrence, actor });
    if (isAlertEvent(event)) raise(context, names, event, occurrence, details);
  });
}

/** A run's error and blockers with no value from the data in them. */
export type RunCauses = Pick<Run, "error" | "blockers">;

/** Raises an alert for a failed or blocked run. Later runs that end in the same way raise no more. */
export function alertOnRun(context: Context, run: Run, { error, blockers }: RunCauses): void {
  const { state } = context;
  const { id: runId, kind, status, trigger, backfillId, loss, forecast = [] } = run;
  const isWhole =
    error?.message === run.error?.message && blockers.every(({ message }, at) => message === run.blockers[at]?.message);
  const more = isWhole
    ? ""
    : advice` The full message may quote the data, so it is only in the run's log and in ${stepFor(run, { action: "history" })}.`;
  const entity = state.entities.register(run);
  state.transaction(() => {
    if (status === "succeeded") {
      state.entities.setNote(entity, "failing", undefined);
      if (kind !== "sync") state.entities.setNote(entity, "blocked", undefined);
    } else if (error && error.code !== "interrupted" && (error.code !== "superseded" || backfillId !== null)) {
      if (!state.entities.setNote(entity, "failing", `${kind}:${error.code}`)) return;
      raise(context, run, "run.failed", advice`The ${kind} failed. ${error}${more}`, {
        runId,
        kind,
        backfillId,
        error,
      });
    } else if (blockers.some(({ code }) => code !== "overlap" && code !== "paused")) {
      const codes = blockers.map(({ code }) => code).join();
      const sentences = [...blockers, ...forecast.map(sentenceOf)];
      const message = advice`A ${kind} is blocked. ${joinAdvice(sentences)}${more}`;
      // A blocked sync is reported as a failed run, since it too delivers nothing.
      const [note, event] =
        kind === "sync" ? (["failing", "run.failed"] as const) : (["blocked", "backfill.blocked"] as const);
      if (kind === "rollback" || !state.entities.setNote(entity, note, codes)) return;
      // A backfill that stands in for a sync fails the same check as the syncs before and after it.
      const sharesAlert = codes === "check" && (trigger === "flagged" || trigger === "auto");
      if (!sharesAlert || state.entities.setNote(entity, "failing", codes))
        raise(context, run, codes === "check" ? "check.failed" : event, message, {
          runId,
          kind,
          blockers,
          loss,
          forecast,
        });
    }
  });
}

/**
 * Puts an alert in the outbox without adding an event, for something that the history has as a run or as another event.
 */
export function raise(
  context: Context,
  { transfer, entity }: Names,
  event: AlertEvent,
  wording: Wording,
  details: Occurrence["details"],
): void {
  const { state } = context;
  const config = context.latestConfig();
  const selected = configured(config, { transfer, entity });
  if (selected && stoppageOf(state, selected)) return;
  const now = context.now();
  const base = (config.publicUrl ?? state.fact("serviceUrl") ?? DEFAULT_URL).replace(/\/+$/, "");
  const said = adviceOf(wording);
  const alert: Alert = {
    id: randomUUID(),
    event,
    transfer,
    entity,
    at: new Date(now).toISOString(),
    message: said.message,
    command: firstCommand(said),
    link: `${base}/transfers/${encodeURIComponent(transfer)}`,
    ...details,
  };
  for (const { id } of destinationsOf(context).filter(({ events }) => events.includes(event)))
    state.outbox.add(id, alert, now);
}
