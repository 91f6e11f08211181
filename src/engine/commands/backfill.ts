import { namesOf, type Selected } from "../../config/config.js";
import { withRunSettings } from "../../config/run-settings.js";
import type { BackfillRequest } from "../../domain/backfill.js";
import { timeOf } from "../../domain/phrases.js";
import type { Run } from "../../domain/run.js";
import { type Request, runSpecsFor } from "../../domain/run-spec.js";
import { backfillOptions } from "../backfills/options.js";
import { scheduleBackfill } from "../backfills/records.js";
import type { Context } from "../context/context.js";
import { gateAtOnce } from "../plan/gate.js";
import { planRun } from "../plan/plan-run.js";
import { snapshotWithoutLease, withUnlockedEntity } from "../run/inspect.js";
import { type Preview, type PreviewOptions, previewEntity } from "../run/preview.js";
import { runEntity } from "../run/run-entity.js";
import { RunRecord } from "../run/run-record.js";

const REQUESTED = { kind: "backfill", trigger: "requested" } as const;

/** Runs a backfill, or stores it until its start time. A backfill that the gate refuses leaves nothing in the state. */
export async function requestBackfill(context: Context, given: Selected, asked: BackfillRequest): Promise<Run[]> {
  const { selected, request } = parseRequest(context, given, asked);
  const refused = await refusal(context, selected, request);
  if (refused) return [refused];
  const isLater = (request.options?.startAt ?? 0) > context.now();
  return isLater ? [await schedule(context, selected, request)] : runEntity(context, selected, request);
}

/** Stores a backfill that passes the gate, for the service to start. */
export async function submitBackfill(context: Context, given: Selected, asked: BackfillRequest): Promise<Run[]> {
  const { selected, request } = parseRequest(context, given, asked);
  return [(await refusal(context, selected, request)) ?? (await schedule(context, selected, request))];
}

/** Makes a dry run of a requested backfill. */
export function previewBackfill(
  context: Context,
  given: Selected,
  asked: BackfillRequest,
  options: PreviewOptions,
): Promise<Preview[]> {
  const { selected, request } = parseRequest(context, given, asked);
  return previewEntity(context, selected, request, options);
}

function parseRequest(
  context: Context,
  given: Selected,
  asked: BackfillRequest,
): { selected: Selected; request: Request } {
  const { onExpired, allowShrink, adopt, forgetErasures, fingerprint } = asked;
  const options = backfillOptions(context, given, asked);
  const request = {
    kind: "backfill",
    consent: { onExpired, allowShrink, adopt, forgetErasures, fingerprint },
    options,
  } as const;
  return { selected: withRunSettings(given, options.settings), request };
}

/** If the gate refuses a backfill outright, returns a blocked run with all that a dry run would list. */
async function refusal(context: Context, selected: Selected, request: Request): Promise<Run | undefined> {
  if (gateAtOnce(context, selected, request).length === 0) return undefined;
  const record = new RunRecord(context, namesOf(selected), REQUESTED);
  const [summary] = await previewEntity(context, selected, request, { quick: true });
  // The backfill that was in the way may have just finished.
  if (!summary?.blockers.length) return undefined;
  record.planned(summary);
  return record.answer("blocked");
}

async function schedule(context: Context, selected: Selected, request: Request): Promise<Run> {
  const record = new RunRecord(context, namesOf(selected), REQUESTED);
  try {
    context.state.entities.register(namesOf(selected));
    return await withUnlockedEntity(context, selected, async (job, delivery) => {
      const snapshot = await snapshotWithoutLease(job, delivery.target, (await delivery.source.define()).definition);
      const [spec] = runSpecsFor(snapshot, request);
      const { summary, plan, consent } = await planRun(job, delivery.source, snapshot, spec);
      record.planned(summary);
      if (!plan || summary.blockers.length > 0) return record.answer("blocked");
      const admission = {
        snapshot,
        spec,
        forecast: plan.forecast,
        consent: { ...plan.circumstances, consent },
      };
      const { id, options } = scheduleBackfill(job, admission);
      const message = `A backfill will start at ${timeOf(new Date(options.startAt ?? context.now()).toISOString())} UTC.`;
      job.record({ event: "backfill.scheduled", message, details: { backfillId: id } });
      record.join(id);
      return record.answer("scheduled");
    });
  } catch (error) {
    return record.endWith(error);
  }
}
