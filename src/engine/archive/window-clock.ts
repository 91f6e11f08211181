import type { State } from "../../../state/state.js";

/** Where the windows of the tables in one place stand. */
export interface WindowStand {
  /** The instant that they count back from. */
  readonly at: number;
  /** While the table and its terms are those that `basis` identifies, no row ages out before the instant `until`. */
  readonly quiet?: { readonly basis: string; readonly until: number };
}

export function windowStand(state: State, entity: number, place: string): WindowStand | undefined {
  return standsOf(state, entity)[place];
}

export function setWindowStand(state: State, entity: number, place: string, stand: WindowStand | undefined): void {
  state.entities.setNote(entity, "windows", JSON.stringify({ ...standsOf(state, entity), [place]: stand }));
}

function standsOf(state: State, entity: number): Record<string, WindowStand> {
  return JSON.parse(state.entities.note(entity, "windows") ?? "{}") as Record<string, WindowStand>;
}

interface ClockUser {
  readonly state: State;
  readonly id: number;
  readonly place: string;
  readonly lease: unknown;
  readonly now: () => number;
}

/**
 * The one instant by which a job judges every `last`. It is stored, and moves only with the commit that removes the rows
 * which have aged out. So the share, the archive and the source are always compared under the same window.
 */
export class WindowClock {
  readonly #user: ClockUser;
  #target: number | undefined;
  #isPreviewed = false;

  constructor(user: ClockUser) {
    this.#user = user;
  }

  get stand(): WindowStand | undefined {
    const { state, id, place } = this.#user;
    return windowStand(state, id, place);
  }

  /** Where the windows stand. Before their first move, a job that may write uses an instant that the next job will too. */
  get at(): number {
    return this.#isPreviewed ? this.target : (this.stand?.at ?? (this.#user.lease ? 0 : this.target));
  }

  /** Where this job moves the windows to. It is fixed, so that they move at most once. */
  get target(): number {
    this.#target ??= Math.floor(this.#user.now());
    return this.#target;
  }

  /** Moves the windows where that leaves the share as it is. Without a lease, only this job sees that. */
  move(quiet?: WindowStand["quiet"]): void {
    const { state, id, place, lease } = this.#user;
    if (lease) setWindowStand(state, id, place, { at: this.target, quiet });
    else this.#isPreviewed = true;
  }
}
