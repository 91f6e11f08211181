import type { LogFeed } from "../../../state/log-feeds.js";
import type { LogSlot } from "../../../state/log-slots.js";
import { namesOf, type Route, type Selected, select } from "../../config/config.js";
import type { LogPosition } from "../../domain/change-log.js";
import { inSourceNames } from "../../domain/column-renames.js";
import { type Definition, isKeyed } from "../../domain/definition.js";
import { FreshetError } from "../../domain/errors.js";
import { foldName } from "../../domain/type-model.js";
import type { LogPlace } from "../../ports/connector.js";
import type { Context } from "../context/context.js";
import { stoppageOf } from "../context/stoppage.js";

/** An entity that needs a slot: it has `changes: log`, and is neither disabled nor retired. */
export interface SlotUser extends Selected {
  readonly id: number;
  /** The subject of its feed. Undefined while a variable that its route needs is unset. */
  readonly subject: string | undefined;
  readonly position: LogPosition | undefined;
}

/** The log that an entity reads, if it has `changes: log`. */
export function logPlaceOf(route: Route | FreshetError): LogPlace | undefined {
  if (route instanceof FreshetError || route.reading.changes !== "log") return undefined;
  return route.source.holds === "tables" ? route.source.log : undefined;
}

/** The columns by which changed rows are read. Under `append`, rows with one cursor value are read together. */
export function loggedKeyOf({ pattern, primaryKeys, cursor }: Definition): readonly string[] {
  return isKeyed(pattern) ? primaryKeys : [cursor ?? ""];
}

export function subjectOf(definition: Definition): string {
  return JSON.stringify([
    definition.sourceLocation,
    isKeyed(definition.pattern),
    loggedKeyOf(inSourceNames(definition)).map(foldName),
  ]);
}

/** An entity whose route can't be told counts for the database whose log it last followed. */
export function usersOf({ state, config }: Pick<Context, "state" | "config">, slot: LogSlot): SlotUser[] {
  return select(config, {}).flatMap((selected): SlotUser | [] => {
    const { route } = selected.entity;
    const place = logPlaceOf(route);
    const isKnown = !(route instanceof FreshetError);
    if (isKnown && (place?.database !== slot.database || place.publication !== slot.publication)) return [];
    if (stoppageOf(state, selected)) return [];
    const id = state.entities.find(namesOf(selected));
    const live = isKnown
      ? state.generations.find(id, route.definition.shareLocation, "live")
      : state.generations
          .of(id)
          .find(
            ({ status, definition }) => status === "live" && definition.sourceLocation.startsWith(`${slot.database}/`),
          );
    const position = live?.position.reconciled?.log;
    if (!isKnown && !position) return [];
    return { ...selected, id, position, subject: isKnown ? subjectOf(route.definition) : undefined };
  });
}

export function usesFeed({ subject, position }: SlotUser, feed: LogFeed): boolean {
  return subject === undefined ? position?.feed === feed.id : subject === feed.subject;
}
