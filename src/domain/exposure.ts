import { describeExcluded, type Excluded } from "./excluded.js";
import { commandLine, isCommand } from "./phrases.js";
import type { Names } from "./run.js";

/** Excluded data that consumers can still read. */
export interface Exposure extends Excluded {
  readonly message: string;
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
  const command = obstacle
    ? commandLine("backfill", names, "--full")
    : commandLine(needsPrune ? "prune" : "run", names);
  const advice =
    obstacle || needsPrune ? `Remove it with \`${command}\`.` : `The next run withdraws it: \`${command}\`.`;
  return { ...excluded, message: [problemOf(excluded), ...(obstacle ? [obstacle] : []), advice].join(" "), command };
}

/**
 * An exposure of a disabled or retired entity. A run that names the entity is refused, but any other withdraws from it.
 * Neither a prune nor a backfill runs on a retired one, so what no run can withdraw takes a purge.
 */
export function stoppedExposure(names: Names, exposure: Exposure, needsPurge: boolean): Exposure {
  const { message: _message, command: _command, ...excluded } = exposure;
  if (!needsPurge && !isCommand(exposure.command, "run")) return exposure;
  const command = needsPurge ? commandLine("retire", names, "--purge") : "freshet run";
  const advice = needsPurge
    ? `Remove all of the entity's data with \`${command}\`, or take the retirement back.`
    : `The next run withdraws it: \`${command}\`.`;
  return { ...excluded, message: `${problemOf(excluded)} ${advice}`, command };
}

export function unfinishedRemoval(names: Names): Exposure {
  const command = commandLine("run", names);
  const message = `A removal of excluded data didn't finish, so some may still be readable. Finish it with \`${command}\`.`;
  return { files: 0, rows: null, columns: [], message, command };
}

function problemOf(excluded: Excluded): string {
  return `Excluded data is still readable in the share: ${describeExcluded(excluded)}.`;
}
