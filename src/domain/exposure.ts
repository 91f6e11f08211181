import { advice, joinAdvice, offering, reworded, shell } from "./advice.js";
import { describeExcluded, type Excluded } from "./excluded.js";
import { type Advice, FULL_BACKFILL, type NextStep, stepFor } from "./next-step.js";
import type { Names } from "./run.js";
import { commandOf } from "./step-wording.js";

/** Excluded data that consumers can still read. */
export interface Exposure extends Excluded, Advice {
  /** The command that removes the excluded data. */
  readonly command: string;
}

/**
 * Describes excluded data and how to remove it. `obstacle` says why only a backfill can. `needsPrune` says that some of
 * it is excluded by the location, or by a glob without `!`, which no run acts on.
 */
export function exposureOf(
  names: Names,
  excluded: Excluded,
  { obstacle, needsPrune }: { readonly obstacle?: string; readonly needsPrune: boolean },
): Exposure {
  const step = stepFor(names, obstacle ? FULL_BACKFILL : { action: needsPrune ? "prune" : "run" });
  const remedy = step.action === "run" ? byNextRun(names, step) : advice`Remove it with ${step}.`;
  const parts = [problemOf(excluded), ...(obstacle ? [obstacle] : []), remedy];
  return { ...excluded, ...joinAdvice(parts), command: commandOf(step) };
}

/** The action that removes the excluded data. */
export function removedBy({ steps }: Exposure): NextStep["action"] | undefined {
  return steps?.[0]?.action;
}

/**
 * An exposure of a disabled or retired entity. A run that names the entity is refused, but any other withdraws from it.
 * Neither a prune nor a backfill runs on a retired one, so what no run can withdraw takes a purge.
 */
export function stoppedExposure(names: Names, exposure: Exposure, needsPurge: boolean): Exposure {
  const { message: _message, text: _text, steps: _steps, command: _command, ...excluded } = exposure;
  if (!needsPurge && removedBy(exposure) !== "run") return exposure;
  const step = needsPurge ? stepFor(names, { action: "retire", purge: true }) : shell("run");
  const back = offering("take the retirement back", stepFor(names, { action: "reinstate" }));
  const remedy = needsPurge
    ? advice`Remove all of the entity's data with ${step}, or ${back}.`
    : byNextRun(names, step);
  return { ...excluded, ...advice`${problemOf(excluded)} ${remedy}`, command: commandOf(step) };
}

export function unfinishedRemoval(names: Names): Exposure {
  const step = stepFor(names, { action: "run" });
  const problem = "A removal of excluded data didn't finish, so some may still be readable.";
  return { files: 0, rows: null, columns: [], ...advice`${problem} Finish it with ${step}.`, command: commandOf(step) };
}

/** A prune is offered too, since it removes the data for good. */
function byNextRun(names: Names, run: NextStep): Advice {
  const said = reworded(advice`The next run withdraws it: ${run}.`, "The next run withdraws it.");
  return offering(said, stepFor(names, { action: "prune" }));
}

function problemOf(excluded: Excluded): string {
  return `Excluded data is still readable in the share: ${describeExcluded(excluded)}.`;
}
