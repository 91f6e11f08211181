import type { State } from "../../../state/state.js";
import type { Scope, Selected } from "../../config/config.js";
import { advice, adviceOf, offering } from "../../domain/advice.js";
import { type Advice, stepFor } from "../../domain/next-step.js";
import { Blocked, type Blocker } from "../../domain/plan.js";
import type { Names } from "../../domain/run.js";

/** Who retired an entity and when, and how far its purge has got. It is stored in the `retired` note. */
export interface Retirement {
  readonly at: string;
  readonly by: string;
  readonly purge: "none" | "begun" | "done";
}

/** Why nothing runs an entity, and how to start it again. */
export interface Stoppage extends Names, Advice {
  readonly state: "disabled" | "retired";
}

/** Whether an entity is retired, so that its consumers are served nothing. The entity needn't be in the config. */
export function isRetired(state: State, names: Names): boolean {
  return retirementOf(state, names) !== undefined;
}

export function retirementOf({ entities }: State, names: Names): Retirement | undefined {
  const note = entities.note(entities.find(names), "retired");
  return note === undefined ? undefined : (JSON.parse(note) as Retirement);
}

export function setRetirement({ entities }: State, names: Names, retirement: Retirement | undefined): void {
  entities.setNote(entities.register(names), "retired", retirement && JSON.stringify(retirement));
}

/** Why an entity can't run. Undefined unless it is retired or disabled. */
export function stoppageOf(state: State, { transfer, entity }: Selected): Stoppage | undefined {
  const names = { transfer: transfer.name, entity: entity.name };
  const retirement = retirementOf(state, names);
  if (retirement) return { ...names, state: "retired", ...describeRetirement(names, retirement) };
  if (entity.enabled) return undefined;
  const message = "It is disabled. To run it, remove `enabled: false` from the entity or its transfer.";
  return { ...names, state: "disabled", ...offering(message, stepFor(names, { action: "edit" })) };
}

/** The blocker that a stopped entity's run reports. */
export function blockerOf(stoppage: Stoppage): Blocker {
  return { code: "paused", ...adviceOf(stoppage) };
}

/** Throws `Blocked` if the entity is disabled or retired. With `only`, just that one state counts. */
export function refuseStopped(state: State, selected: Selected, only?: Stoppage["state"]): void {
  const stoppage = stoppageOf(state, selected);
  if (stoppage && stoppage.state === (only ?? stoppage.state)) throw new Blocked(blockerOf(stoppage));
}

export interface StoppageSplit {
  readonly active: Selected[];
  /**
   * Stopped entities that the scope asks for: by both names, or by a transfer or entity name that has no active match.
   */
  readonly refused: Stoppage[];
  /** Stopped entities that the scope covers only along with others. */
  readonly skipped: Stoppage[];
}

/** Splits a scope's entities into active and stopped ones. With `only`, just that one state counts as stopped. */
export function splitByStoppage(
  state: State,
  { transfers = [], entities = [] }: Scope,
  selected: readonly Selected[],
  only?: Stoppage["state"],
): StoppageSplit {
  const stoppages = selected
    .map((one) => stoppageOf(state, one))
    .map((one) => (only && one?.state !== only ? undefined : one));
  const active = selected.filter((_, at) => !stoppages[at]);
  const isAskedFor = ({ transfer, entity }: Stoppage): boolean =>
    transfers.length > 0
      ? entities.length > 0 || !active.some((one) => one.transfer.name === transfer)
      : entities.length > 0 && !active.some((one) => one.entity.name === entity);
  const stopped = stoppages.filter((one) => one !== undefined);
  return { active, refused: stopped.filter(isAskedFor), skipped: stopped.filter((one) => !isAskedFor(one)) };
}

function describeRetirement(names: Names, { at, by, purge }: Retirement): Advice {
  const fact = `It was retired by ${by} on ${at.slice(0, 10)}`;
  const [undo, finish] = [stepFor(names, { action: "reinstate" }), stepFor(names, { action: "retire", purge: true })];
  if (purge === "begun") return advice`${fact}, and its purge hasn't finished. Run ${finish} again.`;
  if (purge === "done")
    return advice`${fact}, and purged. Remove it from the config, or let it be built afresh with ${undo}.`;
  return advice`${fact}, and its data is still in the share. Remove that with ${finish}, or take it back with ${undo}.`;
}
