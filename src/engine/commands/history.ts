import { namesOf, type Selected } from "../../config/config.js";
import { selectDataset } from "../../config/datasets.js";
import { FreshetError } from "../../domain/errors.js";
import { quoted } from "../../domain/phrases.js";
import type { Event, LogLine, Names, Run } from "../../domain/run.js";
import { recordEvent } from "../alerts/raise.js";
import type { Context } from "../context/context.js";
import { asShown } from "../entity/dead-runs.js";

export interface HistoryPage {
  readonly runs: Run[];
  readonly events: Event[];
}

/** The ids of the last run and the last event on the page before. */
export interface HistoryCursor {
  readonly run?: string;
  readonly event?: number;
}

/** Some entities' latest runs and events, newest first. */
export function historyPage(
  { state }: Context,
  known: readonly Names[],
  limit: number,
  after: HistoryCursor,
): HistoryPage {
  if (after.run !== undefined && !state.history.has(after.run))
    throw new FreshetError(
      "usage",
      `There is no run ${quoted(after.run)} to go on from.`,
      "Start from the first page.",
    );
  const entities = known.map((names) => state.entities.find(names));
  return {
    runs: state.history.runs(entities, limit, after.run).map((run) => asShown(state, run)),
    events: state.history.events(entities, limit, after.event),
  };
}

/** A run's log, if the run is one of these entities'. */
export function runLog({ state }: Context, selected: readonly Selected[], run: string): LogLine[] {
  const entities = selected.map((one) => state.entities.find(namesOf(one)));
  return state.logs.of(entities, run);
}

/** Records an edit of the config in each entity's history. */
export function recordEdit(context: Context, selected: readonly Selected[], message: string): void {
  context.state.transaction(() => {
    for (const one of selected) recordEvent(context, namesOf(one), { event: "config.edited", message });
  });
}

export function recordDatasetEdit(context: Context, dataset: string): void {
  recordEdit(context, selectDataset(context.config, dataset), `The dataset ${quoted(dataset)} was edited.`);
}
