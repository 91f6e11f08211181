import { createHash } from "node:crypto";
import type { State } from "../../../state/state.js";
import type { Limits } from "../../domain/criteria.js";
import type { Generation } from "../../domain/generation.js";
import { windowsOf } from "../../domain/windows.js";
import { type WindowStand, windowStand } from "../archive/window-clock.js";

/** What the state alone says of a table's windows. */
export interface LiveWindows {
  /** Each distinct window that some of its rows are under, with its column's name. */
  readonly windows: readonly (readonly [string, Limits])[];
  /** Changes with the table's rows, and with those windows. */
  readonly basis: string;
  /** Set if it is known that moving the windows to `now` leaves the table as it is. */
  readonly quiet: WindowStand["quiet"];
}

export function liveWindows(state: State, live: Generation, now: number): LiveWindows {
  const all = state
    .contents(live.id)
    .liveTerms()
    .flatMap(({ where }) => windowsOf(where));
  const distinct = new Map(all.map((window) => [JSON.stringify(window), window]));
  const basis = createHash("sha256")
    .update(JSON.stringify([live.id, live.mark, [...distinct.keys()].sort()]))
    .digest("hex");
  const { at = 0, quiet } = windowStand(state, live.entity, live.place) ?? {};
  const isQuiet = quiet?.basis === basis && at <= now && now <= quiet.until;
  return { windows: [...distinct.values()], basis, quiet: isQuiet ? quiet : undefined };
}

/** Whether some of a table's rows may have aged out by `now`. */
export function mayHaveAged(state: State, live: Generation, now: number): boolean {
  if (!windowStand(state, live.entity, live.place)) return false;
  const { windows, quiet } = liveWindows(state, live, now);
  return windows.length > 0 && !quiet;
}
