import { namesOf, type Scope, type Selected, select } from "../../config/config.js";
import type { BackfillRequest } from "../../domain/backfill.js";
import type { ErasureRecord } from "../../domain/erasure.js";
import type { RunKind } from "../../domain/plan.js";
import { labelOf, type Run } from "../../domain/run.js";
import { lostStateBlocker, type Request } from "../../domain/run-spec.js";
import { reconcileAllGrants, staleGrants, type Unrevoked } from "../access/grants.js";
import { keepSlots } from "../change-log/keep-slots.js";
import type { Context } from "../context/context.js";
import { selectKnown } from "../context/known-entities.js";
import { renameWarnings } from "../context/rename-warnings.js";
import { type Stoppage, splitByStoppage } from "../context/stoppage.js";
import { upstreamFirst } from "../entity/links.js";
import { finishErasures } from "../erasure/finish.js";
import { type InactivePlace, type UpdateRequest, updateInactivePlaces } from "../lifecycle/update-inactive.js";
import { type Preview, type PreviewOptions, previewEntity } from "../run/preview.js";
import { refusedPlan, refusedRun } from "../run/refusals.js";
import { previewRun } from "../run/stored-backfills.js";
import { previewBackfill, submitBackfill } from "./backfill.js";
import { eachEntity } from "./each-entity.js";
import { previewRepair } from "./preview-repair.js";

export interface Runs {
  readonly runs: Run[];
  /**
   * The disabled and retired entities that were skipped, if any. An entity that is asked for by name is blocked
   * instead.
   */
  readonly skipped?: Stoppage[];
  /** The places whose grants couldn't be made to match the config, if any, except those that a run reports itself. */
  readonly unrevoked?: Unrevoked[];
  /** What a run did at leftovers, and at the places of disabled and retired entities, if anything. */
  readonly inactive?: InactivePlace[];
  /** The erasures that were unfinished when the runs had ended, if any, as far as they have got since. */
  readonly erasures?: ErasureRecord[];
}

/** The kind of run that a dry run previews. `nextRun` is the backfill that a flag leads to. */
export type PlanKind = Request["kind"] | "nextRun" | "repair";

export type PlanRequest = BackfillRequest & Pick<PreviewOptions, "quick">;

export interface Plans extends Pick<Runs, "skipped" | "inactive"> {
  readonly plans: Preview[];
}

/** Reconciles grants with the config, and then runs a scope's entities, each after those whose shares it reads. */
export async function runScope(
  context: Context,
  scope: Scope,
  kind: RunKind,
  work: (context: Context, selected: Selected) => Promise<Run[]>,
): Promise<Runs> {
  const selected = select(context.config, scope);
  const { active, refused, skipped } = splitByStoppage(context.state, scope, selected);
  context.sourceReads.expect(active);
  const shares = new Set(selected.map(({ transfer }) => transfer.shareName));
  const following = reconcileAllGrants(context, staleGrants(context, scope.transfers?.length ? shares : undefined));
  const accessOf = (one: Selected): Promise<unknown> =>
    Promise.allSettled(
      following.flatMap(({ names, shares, done }) =>
        labelOf(names) === labelOf(namesOf(one)) || shares.includes(one.transfer.shareName) ? done : [],
      ),
    );
  const followed = Promise.allSettled(following.map(({ done }) => done));
  const runs = (
    await eachEntity(context, upstreamFirst(context.state, active), work, accessOf).finally(() => followed)
  ).flat();
  const failures = (await Promise.all(following.map(({ done }) => done))).flat();
  // An entity's run reconciles its grants again, and reports any failure itself.
  const unrevoked = failures.filter((one) => !runs.some((run) => labelOf(run) === labelOf(one)));
  runs.push(...refused.map((one) => refusedRun(context, one, kind)));
  return { runs, ...(skipped.length > 0 && { skipped }), ...(unrevoked.length > 0 && { unrevoked }) };
}

/** Does what follows a command's runs: keeps the entities' replication slots, and goes on with unfinished erasures. */
export async function withUpkeep(context: Context, selected: readonly Selected[], runs: Runs): Promise<Runs> {
  await keepSlots(context, selected);
  const erasures = await finishErasures(context, { waits: false });
  return erasures.length > 0 ? { ...runs, erasures } : runs;
}

/** Brings up to date the places in a scope that no run delivers to. Without names, the scope has removed entities too. */
export async function updateScope(
  context: Context,
  scope: Scope,
  request: UpdateRequest,
): Promise<Pick<Runs, "inactive">> {
  const inactive = await updateInactivePlaces(context, selectKnown(context, scope), request);
  return inactive.length > 0 ? { inactive } : {};
}

/** Makes a dry run of each entity in a scope. */
export async function planScope(
  context: Context,
  scope: Scope,
  kind: PlanKind,
  { quick, ...request }: PlanRequest,
): Promise<Plans> {
  const runKind = kind === "run" ? "sync" : kind === "nextRun" || kind === "repair" ? "backfill" : kind;
  const preview = (context: Context, one: Selected): Promise<Preview[]> => {
    if (runKind === "sync") return previewRun(context, one, request, { quick });
    if (kind === "repair") return previewRepair(context, one, request);
    if (kind === "backfill") return previewBackfill(context, one, request, { quick });
    return previewEntity(
      context,
      one,
      { kind: runKind, consent: request },
      { quick, refuse: kind === "nextRun" ? lostStateBlocker : undefined },
    );
  };
  const { active, refused, skipped } = splitByStoppage(context.state, scope, select(context.config, scope));
  context.sourceReads.expect(active);
  const withMoves = async (own: Context, one: Selected): Promise<Preview[]> => {
    const moves = renameWarnings(own, one);
    return (await preview(own, one)).map((plan) => ({ ...plan, warnings: [...moves, ...plan.warnings] }));
  };
  const plans = (await eachEntity(context, active, withMoves)).flat();
  plans.push(...refused.map((one) => refusedPlan(one, runKind)));
  const inactive =
    kind === "run" && (await updateScope(context, scope, { allowShrink: request.allowShrink, dryRun: true }));
  return { plans, ...(skipped.length > 0 && { skipped }), ...inactive };
}

/** Stores a backfill of each entity in a scope, for the service or the next run to start. */
export async function submitScope(context: Context, scope: Scope, request: BackfillRequest): Promise<Run[]> {
  const { active, refused } = splitByStoppage(context.state, scope, select(context.config, scope));
  context.sourceReads.expect(active);
  const runs: Run[] = [];
  for (const one of active) runs.push(...(await submitBackfill(context, one, request)));
  return [...runs, ...refused.map((one) => refusedRun(context, one, "backfill"))];
}
