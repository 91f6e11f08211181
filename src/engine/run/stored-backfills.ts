import type { Backfill } from "../../../state/backfills.js";
import { namesOf, type Selected } from "../../config/config.js";
import { runSettings, withRunSettings } from "../../config/run-settings.js";
import type { Consent } from "../../domain/consent.js";
import type { Run } from "../../domain/run.js";
import { requestFor } from "../backfills/records.js";
import type { Context } from "../context/context.js";
import { stoppageOf } from "../context/stoppage.js";
import { isClaimed, isCutOff } from "../entity/claims.js";
import { type Preview, type PreviewOptions, previewEntity } from "./preview.js";
import { runEntity } from "./run-entity.js";

/** An entity's ordinary run, and then the backfills whose time has come or that were cut off. */
export async function runWithBackfills(context: Context, selected: Selected, consent: Consent): Promise<Run[]> {
  const runs = await runOrdinary(context, selected, consent);
  for (const backfill of dueAfterRun(context, selected)) {
    if (!context.signal.aborted) runs.push(...(await runStored(context, selected, backfill)));
  }
  return runs;
}

/** The plans that `runWithBackfills` would follow. */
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

/** The backfills to run after the ordinary run, which itself resumes a full backfill that was cut off. */
function dueAfterRun(context: Context, selected: Selected): Backfill[] {
  return dueBackfills(context, selected).filter(({ building, status }) => !building || status === "scheduled");
}

/**
 * Does an entity's ordinary run. If that resumes a full backfill that was cut off, it uses the backfill's overrides.
 */
export function runOrdinary(context: Context, selected: Selected, consent: Consent): Promise<Run[]> {
  const { state } = context;
  const building = state.backfills.building(state.entities.find(namesOf(selected)));
  const overrides = building && isCutOff(state, building) ? building.options.overrides : {};
  return runEntity(context, withRunSettings(selected, runSettings(selected, overrides)), { kind: "run", consent });
}

/** An entity's backfills whose time has come, or that were cut off, and that no process has claimed. */
export function dueBackfills({ state, now }: Pick<Context, "state" | "now">, selected: Selected): Backfill[] {
  if (stoppageOf(state, selected)) return [];
  const hasCome = ({ status, options, startedAt }: Backfill): boolean =>
    status === "running" || (status === "scheduled" && (startedAt !== null || (options.startAt ?? 0) <= now()));
  return state.backfills
    .unfinished(state.entities.find(namesOf(selected)))
    .filter((one) => hasCome(one) && !isClaimed(state, one.id));
}

/** Runs a stored backfill under the settings that it was created with. */
export function runStored(
  context: Context,
  selected: Selected,
  backfill: Backfill,
  consent: Consent = {},
): Promise<Run[]> {
  return runEntity(context, withRunSettings(selected, backfill.options.settings), requestFor(backfill, consent));
}
