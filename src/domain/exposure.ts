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
  const remedy = step.action === "run" ? orPrune(names, byNextRun(step)) : advice`Remove it with ${step}.`;
  const parts = [problemOf(excluded), ...(obstacle ? [obstacle] : []), remedy];
  return { ...excluded, ...joinAdvice(parts), command: commandOf(step) };
}

/** The action that removes the excluded data. */
export function removedBy({ steps }: Exposure): NextStep["action"] | undefined {
  return steps?.[0]?.action;
}

/**
 * An exposure of a disabled or retired entity. A run that names the entity is refused, but any other withdraws from it.
 * No backfill runs on either, and no prune on a retired one, so what is left takes a purge. So does all of it where
 * `wouldGrant` says that publishing the rest would let readers in again.
 */
export function stoppedExposure(
  names: Names,
  exposure: Exposure,
  { isRetired, wouldGrant }: { readonly isRetired: boolean; readonly wouldGrant?: boolean },
): Exposure {
  const { message: _message, text: _text, steps: _steps, command: _command, ...excluded } = exposure;
  const worded = (step: NextStep, remedy: Advice): Exposure => ({
    ...excluded,
    ...advice`${problemOf(excluded)} ${remedy}`,
    command: commandOf(step),
  });
  if (removedBy(exposure) === "run" && !wouldGrant) {
    const run = shell("run");
    return worded(run, isRetired ? byNextRun(run) : orPrune(names, byNextRun(run)));
  }
  if (removedBy(exposure) === "prune" && !isRetired) return exposure;
  const purge = stepFor(names, { action: "retire", purge: true });
  const back = isRetired
    ? offering("take the retirement back", stepFor(names, { action: "reinstate" }))
    : offering("enable it again and backfill it", stepFor(names, { action: "edit" }));
  return worded(purge, advice`Remove all of the entity's data with ${purge}, or ${back}.`);
}

export function unfinishedRemoval(names: Names): Exposure {
  const step = stepFor(names, { action: "run" });
  const problem = "A removal of excluded data didn't finish, so some may still be readable.";
  return { files: 0, rows: null, columns: [], ...advice`${problem} Finish it with ${step}.`, command: commandOf(step) };
}

function byNextRun(run: NextStep): Advice {
  return reworded(advice`The next run withdraws it: ${run}.`, "The next run withdraws it.");
}

/** A prune is offered too, since it removes the data for good. */
function orPrune(names: Names, remedy: Advice): Advice {
  return offering(remedy, stepFor(names, { action: "prune" }));
}

function problemOf(excluded: Excluded): string {
  return `Excluded data is still readable in the share: ${describeExcluded(excluded)}.`;
}
