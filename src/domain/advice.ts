import { commandFor, counted, sizeOf, timeOf } from "./phrases.js";
import { describeExtent, isEmpty } from "./plan.js";
import type { Reason } from "./reasons.js";
import type { Names, Recommendation } from "./run.js";

/** What a backfill would lose and load, a sentence each. */
export function forecastLines({ load, loss, kept, nextExpiry }: Partial<Omit<Recommendation, "reasons">>): string[] {
  const lines: string[] = [];
  if (loss && !isEmpty(loss))
    lines.push(`The source has expired ${describeExtent(loss)}, which a backfill can't reload.`);
  else if (load && loss) lines.push("Nothing is known to have expired.");
  if (kept && !isEmpty(kept)) lines.push(`A backfill keeps ${describeExtent(kept)} that the source has expired.`);
  if (load) {
    lines.push(
      `A backfill loads ${load.files > 0 ? `${counted(load.files, "file")} (${sizeOf(load.bytes)})` : "all that the source holds"}.`,
    );
  }
  if (nextExpiry)
    lines.push(`Next to expire: ${counted(nextExpiry.files, "file")}, from ${timeOf(nextExpiry.at)} UTC.`);
  return lines;
}

/** How to answer a recommendation: a sentence, whose first command is the usual way. */
export function nextStep(names: Names, reasons: readonly Reason[]): string {
  const backfill = (flags: string): string => commandFor("backfill", names, flags);
  if (reasons.some(({ code }) => code === "stateMissing"))
    return `\`freshet state restore FILE\`, or ${backfill("--full --adopt")}.`;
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
