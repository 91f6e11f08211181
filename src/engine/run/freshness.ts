import type { State } from "../../../state/state.js";
import { namesOf, type Selected } from "../../config/config.js";
import { FreshetError } from "../../domain/errors.js";
import { ARRIVALS_KEPT, type Arrivals, type Freshness, freshnessOf, withArrivals } from "../../domain/freshness.js";
import type { Run } from "../../domain/run.js";
import { recordEvent } from "../alerts/raise.js";
import type { Context } from "../context/context.js";
import { failureOf } from "../context/failure.js";
import { stoppageOf } from "../context/stoppage.js";

/** An entity's freshness, from the state alone. Nothing is due of one that is disabled or retired. */
export function entityFreshness({ state, now }: Pick<Context, "state" | "now">, selected: Selected): Freshness {
  const every = stoppageOf(state, selected) ? "never" : selected.entity.expect.newDataEvery;
  return freshnessOf(arrivalsOf(state, state.entities.find(namesOf(selected))), every, now());
}

/** Raises `source.stale` if an entity has become stale since that was last asked. */
export function announceStaleness(context: Context, selected: Selected): void {
  const { state } = context;
  const names = namesOf(selected);
  const id = state.entities.find(names);
  const isAnnounced = state.entities.note(id, "stale") !== undefined;
  if (!isAnnounced && selected.entity.expect.newDataEvery === undefined) return;
  if (entityFreshness(context, selected).stale === isAnnounced) return;
  // Another process may have announced it meanwhile, or delivered new data.
  state.transaction(() => {
    const { stale, message, lastDataAt, dueBy } = entityFreshness(context, selected);
    if (state.entities.setNote(id, "stale", stale ? "announced" : undefined) && stale && message)
      recordEvent(context, names, { event: "source.stale", message, details: { lastDataAt, dueBy } });
  });
}

/** Records whether a run has brought new data, and announces any staleness. It only logs its own failure. */
export function noteFreshness(context: Context, selected: Selected, run: Run): void {
  const { state, now, log } = context;
  try {
    state.transaction(() => {
      const id = state.entities.register(namesOf(selected));
      const known = arrivalsOf(state, id) ?? { since: now(), times: [] };
      const arrivals = withArrivals(known, arrivalsIn(context, selected, run, known));
      state.entities.setNote(id, "arrivals", JSON.stringify(arrivals));
      announceStaleness(context, selected);
    });
  } catch (error) {
    log.warn({ run: run.id }, failureOf(context, error, "Recording when new data came").message);
  }
}

/**
 * When the new data of a run came. For a sync that is now. A full backfill reads old data too, so a table's changed
 * rows tell, or the files' modification times. Those also tell of the time before the record began.
 */
function arrivalsIn({ state, now }: Context, selected: Selected, run: Run, { times }: Arrivals): number[] {
  const { route } = selected.entity;
  if (route instanceof FreshetError) return [];
  const last = times.at(-1);
  const isFull = run.kind === "backfill" && run.status === "succeeded" && !run.slices;
  if (route.source.holds === "tables") {
    const { added = 0, changed = 0 } = run.delivered?.rows ?? {};
    const isNews = run.kind === "sync" || (isFull && added + changed > 0);
    return isNews && run.rows.loaded > 0 ? [now()] : [];
  }
  const synced = run.kind === "sync" && run.files.loaded > 0 ? [now()] : [];
  if (!isFull && last !== undefined) return synced;
  const live = state.generations
    .of(state.entities.find(namesOf(selected)))
    .find(({ status, place }) => status === "live" && place === route.definition.shareLocation);
  const modified = live ? state.ledger(live.id).lastModifiedByDay(ARRIVALS_KEPT) : [];
  // A file from the future can't be told from one that earlier runs have seen, so it counts only the first time.
  const found =
    last === undefined
      ? modified.map((time) => Math.min(time, now()))
      : modified.filter((time) => time > last && time <= now());
  return [...found.map(Math.floor), ...synced];
}

function arrivalsOf(state: State, id: number): Arrivals | undefined {
  const note = state.entities.note(id, "arrivals");
  return note === undefined ? undefined : (JSON.parse(note) as Arrivals);
}
