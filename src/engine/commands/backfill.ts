import type { Backfill } from "../../../state/backfills.js";
import { namesOf, type Selected } from "../../config/config.js";
import { runSettings, withRunSettings } from "../../config/run-settings.js";
import type { BackfillRequest } from "../../domain/backfill.js";
import type { Consent } from "../../domain/consent.js";
import type { Run } from "../../domain/run.js";
import { type Request, runSpecsFor } from "../../domain/run-spec.js";
import { backfillOptions } from "../backfills/options.js";
import { requestFor, scheduleBackfill } from "../backfills/records.js";
import type { Context } from "../context/context.js";
import { stoppageOf } from "../context/stoppage.js";
import { isClaimed, isCutOff } from "../entity/claims.js";
import { gateAtOnce } from "../plan/gate.js";
import { planRun } from "../plan/plan-run.js";
import { inspecting, peek } from "../run/observe.js";
import { type Preview, type PreviewOptions, previewEntity } from "../run/preview.js";
import { runEntity } from "../run/run.js";
import { RunRecord } from "../run/run-record.js";

const REQUESTED = { kind: "backfill", trigger: "requested" } as const;

/** Runs a backfill, or stores it for its start time. One that the gate refuses leaves nothing in the state. */
export async function requestBackfill(context: Context, given: Selected, asked: BackfillRequest): Promise<Run[]> {
  const { selected, request } = understand(context, given, asked);
  const refused = await refusal(context, selected, request);
  if (refused) return [refused];
  const isLater = (request.options?.startAt ?? 0) > context.now();
  return isLater ? [await schedule(context, selected, request)] : runEntity(context, selected, request);
}

/** Stores a backfill that passes the gate, for the service to start. */
export async function submitBackfill(context: Context, given: Selected, asked: BackfillRequest): Promise<Run[]> {
  const { selected, request } = understand(context, given, asked);
  return [(await refusal(context, selected, request)) ?? (await schedule(context, selected, request))];
}

export function previewBackfill(
  context: Context,
  given: Selected,
  asked: BackfillRequest,
  options: PreviewOptions,
): Promise<Preview[]> {
  const { selected, request } = understand(context, given, asked);
  return previewEntity(context, selected, request, options);
}

/** An entity's ordinary run, and then the backfills whose time has come or that were cut off. */
export async function runWithBackfills(context: Context, selected: Selected, consent: Consent): Promise<Run[]> {
  const runs = await runOrdinary(context, selected, consent);
  for (const backfill of dueAfterRun(context, selected)) {
    if (!context.signal.aborted) runs.push(...(await runStored(context, selected, backfill)));
  }
  return runs;
}

export async function previewRun(
  context: Context,
  selected: Selected,
  consent: Consent,
  options: PreviewOptions,
): Promise<Preview[]> {
  const previews = await previewEntity(context, selected, { kind: "run", consent }, options);
  for (const backfill of dueAfterRun(context, selected)) {
    previews.push(
      ...(await previewEntity(
        context,
        withRunSettings(selected, backfill.options.settings),
        requestFor(backfill),
        options,
      )),
    );
  }
  return previews;
}

/** The ordinary run has had its turn at a full one that was cut off. */
function dueAfterRun(context: Context, selected: Selected): Backfill[] {
  return dueBackfills(context, selected).filter(({ building, status }) => !building || status === "scheduled");
}

/** It resumes a full backfill that was cut off, and then does so with that one's overrides. */
export function runOrdinary(context: Context, selected: Selected, consent: Consent): Promise<Run[]> {
  const { state } = context;
  const building = state.backfills.building(state.entities.find(namesOf(selected)));
  const overrides = building && isCutOff(state, building) ? building.options.overrides : {};
  return runEntity(context, withRunSettings(selected, runSettings(selected, overrides)), { kind: "run", consent });
}

/** Those whose time has come, or that were cut off, and that no process has taken up. */
export function dueBackfills({ state, now }: Pick<Context, "state" | "now">, selected: Selected): Backfill[] {
  if (stoppageOf(state, selected)) return [];
  const hasCome = ({ status, options, startedAt }: Backfill): boolean =>
    status === "running" || (status === "scheduled" && (startedAt !== null || (options.startAt ?? 0) <= now()));
  return state.backfills
    .unfinished(state.entities.find(namesOf(selected)))
    .filter((one) => hasCome(one) && !isClaimed(state, one.id));
}

/** Under the settings that it was created with. */
export function runStored(
  context: Context,
  selected: Selected,
  backfill: Backfill,
  consent: Consent = {},
): Promise<Run[]> {
  return runEntity(context, withRunSettings(selected, backfill.options.settings), requestFor(backfill, consent));
}

function understand(
  context: Context,
  given: Selected,
  asked: BackfillRequest,
): { selected: Selected; request: Request } {
  const { onExpired, allowShrink, adopt, fingerprint } = asked;
  const options = backfillOptions(context, given, asked);
  const request = { kind: "backfill", consent: { onExpired, allowShrink, adopt, fingerprint }, options } as const;
  return { selected: withRunSettings(given, options.settings), request };
}

/** With all that a dry run would list, if the gate refuses it at once. */
async function refusal(context: Context, selected: Selected, request: Request): Promise<Run | undefined> {
  if (gateAtOnce(context, selected, request).length === 0) return undefined;
  const record = new RunRecord(context, namesOf(selected), REQUESTED);
  [record.plan] = await previewEntity(context, selected, request, { quick: true });
  // The backfill that was in the way may have just finished.
  return record.plan?.blockers.length ? record.answer("blocked") : undefined;
}

async function schedule(context: Context, selected: Selected, request: Request): Promise<Run> {
  const record = new RunRecord(context, namesOf(selected), REQUESTED);
  try {
    context.state.entities.register(namesOf(selected));
    return await inspecting(context, selected, async (job, delivery) => {
      const snapshot = await peek(job, delivery.keeper, (await delivery.define()).definition);
      const [spec] = runSpecsFor(snapshot, request);
      const { plan, planned, consent } = await planRun(job, delivery, snapshot, spec);
      record.plan = plan;
      if (!planned || plan.blockers.length > 0) return record.answer("blocked");
      const admission = {
        snapshot,
        spec,
        forecast: planned.forecast,
        consent: { ...planned.circumstances, consent },
      };
      const { id, options } = scheduleBackfill(job, admission);
      const message = `A backfill will start at ${new Date(options.startAt ?? context.now()).toISOString()}.`;
      job.record({ event: "backfill.scheduled", message, details: { backfillId: id } });
      record.backfillId = id;
      return record.answer("scheduled");
    });
  } catch (error) {
    return record.endWith(error);
  }
}
