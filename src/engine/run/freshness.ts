import { namesOf, type Selected } from "../../config/config.js";
import { FreshetError } from "../../domain/errors.js";
import { type Freshness, freshnessOf, withArrivals } from "../../domain/freshness.js";
import type { Run } from "../../domain/run.js";
import { recordEvent } from "../alerts/raise.js";
import { arrivalsOf, modifiedSince } from "../commit/arrivals.js";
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

/** Begins the record of an entity's new data if no commit has, and announces any staleness. It only logs its own failure. */
export function noteFreshness(context: Context, selected: Selected, run: Run): void {
  const { state, now, log } = context;
  try {
    state.transaction(() => {
      const id = state.entities.register(namesOf(selected));
      const known = arrivalsOf(state, id) ?? { since: now(), times: [] };
      const { route } = selected.entity;
      const place = route instanceof FreshetError ? undefined : route.definition.shareLocation;
      const live = state.generations.of(id).find((one) => one.status === "live" && one.place === place);
      const arrivals = withArrivals(known, known.times.length > 0 ? [] : modifiedSince(state, live?.id, known, now()));
      state.entities.setNote(id, "arrivals", JSON.stringify(arrivals));
      announceStaleness(context, selected);
    });
  } catch (error) {
    log.warn({ run: run.id }, failureOf(context, error, "Recording when new data came").message);
  }
}
