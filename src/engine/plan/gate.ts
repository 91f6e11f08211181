import { namesOf, type Selected } from "../../config/config.js";
import { dueAfter } from "../../config/due-times.js";
import { MINUTE, SECOND } from "../../domain/duration.js";
import { FreshetError } from "../../domain/errors.js";
import { frozenRange, gateBlockers } from "../../domain/gate.js";
import { type Blocker, type Forecast, NO_WORK } from "../../domain/plan.js";
import type { Run } from "../../domain/run.js";
import type { Request } from "../../domain/run-spec.js";
import type { Context } from "../context/context.js";
import { isCutOff } from "../entity/claims.js";
import type { Job } from "../entity/job.js";
import { slicingOf } from "../entity/slicing.js";

type GateRequest = Pick<Request, "options" | "record">;

/** How much work is assumed to take one second, until a run of the entity has been long enough to measure. */
const ASSUMED = { files: 100, bytes: 20_000_000, rows: 100_000, slices: 2 } as const;
const SHORTEST_SAMPLE_RUN = 5 * SECOND;
/** How often a backfill handles its data: it writes it to the shadow, compares it, and writes it again. */
const PASSES = 3;

/** What stands in the way of a requested backfill. The command, the API and the dry run all come through here. */
export function gateFor(job: Job, request: GateRequest, forecast: Forecast): Blocker[] {
  return gateAtOnce(job.context, job, request, forecast);
}

/** As `gateFor`, without the source or the share. Without a forecast, the backfill is taken to be short. */
export function gateAtOnce(
  context: Context,
  selected: Selected,
  request: GateRequest,
  forecast: Forecast = NO_WORK,
): Blocker[] {
  const { options, record } = request;
  const { state } = context;
  const { transfer, entity } = selected;
  const { frozenBefore, keepPreviousFor } = transfer.backfill;
  if (!options || options.mode === "repair") return [];
  if (record) return frozenRange({ options, frozenBefore });

  const names = namesOf(selected);
  const id = state.entities.find(names);
  const route = entity.route instanceof FreshetError ? undefined : entity.route;
  const live = route && state.generations.find(id, route.definition.shareLocation, "live");
  const start = Math.max(options.startAt ?? 0, context.now());
  const carriesOn = options.mode === "full" && (options.startAt ?? 0) < start;
  return gateBlockers({
    names,
    options,
    start,
    current: slicingOf(selected).at(start),
    estimate: estimate(selected, forecast, state.history.latestRuns(id, 20)),
    nextRun: (after) => (state.schedules.get(transfer.name)?.paused ? undefined : dueAfter(transfer, after)),
    frozenBefore,
    lacksRollback:
      route?.share.holds === "files" &&
      keepPreviousFor === 0 &&
      (options.mode === "range" || live?.publishedAt != null),
    rivals: state.backfills
      .unfinished(id)
      .map((one) => ({ ...one, interrupted: isCutOff(state, one) }))
      .filter(({ building, interrupted }) => !(carriesOn && building && interrupted)),
  });
}

/**
 * A backfill's duration in milliseconds, at least a minute: the assumed time, scaled by the entity's latest long run.
 */
function estimate({ transfer }: Selected, forecast: Forecast, history: readonly Run[]): number {
  const seconds = (files: number, bytes: number, rows: number): number =>
    files / ASSUMED.files + bytes / ASSUMED.bytes + (files === 0 ? rows / ASSUMED.rows : 0);
  const took = ({ startedAt, finishedAt }: Run): number => Date.parse(finishedAt ?? startedAt) - Date.parse(startedAt);
  const worth = ({ files, bytes, rows }: Run): number => SECOND * seconds(files.loaded, bytes.loaded, rows.loaded);
  const model = history.find(
    (run) => run.status === "succeeded" && !run.slices && Math.min(took(run), worth(run)) >= SHORTEST_SAMPLE_RUN,
  );

  const { files, bytes, rowsToRead = 0 } = forecast;
  const slices = (forecast.slices ?? []).filter(({ status }) => status === "queued").length;
  const work = PASSES * seconds(files.toLoad, bytes.toLoad, rowsToRead) * (model ? took(model) / worth(model) : 1);
  const { requests = Number.POSITIVE_INFINITY, bytes: pace = Number.POSITIVE_INFINITY } = transfer.rateLimit ?? {};
  const limited = Math.max(work, (files.toLoad + slices) / requests, bytes.toLoad / pace);
  return Math.max(MINUTE, SECOND * (limited + slices / ASSUMED.slices));
}
