import { commandFor } from "./phrases.js";
import type { Reason } from "./reasons.js";
import type { Names } from "./run.js";

/** A sentence that says which commands resolve a recommendation. The first command in it is the usual one. */
export function nextStep(names: Names, reasons: readonly Reason[]): string {
  const backfill = (flags: string): string => commandFor("backfill", names, flags);
  if (reasons.some(({ code }) => code === "stateMissing"))
    return `\`freshet state restore FILE\`, or ${backfill("--full --adopt")}.`;
  if (reasons.every(({ repairedByRun }) => repairedByRun)) return `${commandFor("run", names)}. It needs no backfill.`;
  if (reasons.every(({ code }) => code === "drift"))
    return `${commandFor("verify", names, "--repair")}, or ${backfill("--full")}.`;
  const isDated = reasons.every(({ code, slices }) => code === "upstream" && slices);
  const slices = isDated ? reasons.flatMap((one) => one.slices ?? []).sort() : [];
  const then = reasons.every(({ aligned }) => aligned) ? "" : ", and then dismiss this";
  const range =
    slices.length > 0 ? ` For those dates alone: ${backfill(`--from ${slices[0]} --to ${slices.at(-1)}`)}${then}.` : "";
  return `${backfill("--next-run")}, or --full to run it now.${range}`;
}

/** The first command that a message advises. */
export function commandIn(message: string): string | null {
  return /`(freshet (?:[^`']|'[^']*'|\\')*)`/.exec(message)?.[1] ?? null;
}
