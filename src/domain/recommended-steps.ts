import { advice, offering, option, reworded, shell } from "./advice.js";
import { type Advice, type EntityAction, FULL_BACKFILL, type NextStep, stepFor } from "./next-step.js";
import type { Reason } from "./reasons.js";
import type { Names } from "./run.js";

/** Says what resolves a recommendation. The first step is the usual one. */
export function resolutionOf(names: Names, reasons: readonly Reason[]): Advice {
  const step = (action: EntityAction): NextStep => stepFor(names, action);
  if (reasons.some(({ code }) => code === "stateMissing"))
    return advice`${shell("state restore FILE")}, or ${step({ ...FULL_BACKFILL, adopt: true })}.`;
  if (reasons.every(({ repairedByRun }) => repairedByRun))
    return advice`${step({ action: "run" })}. It needs no backfill.`;
  if (reasons.every(({ code }) => code === "drift"))
    return advice`${step({ action: "verify", repair: true })}, or ${step(FULL_BACKFILL)}.`;
  if (reasons.every(({ refusedFile, repairedByRun }) => refusedFile ?? repairedByRun)) {
    const skip = offering("leave it out with `globs`", step({ action: "edit", setting: "globs" }));
    return advice`correct the file or ${skip}, and then run ${step({ action: "run" })}. If the data is right, run ${step(FULL_BACKFILL)}.`;
  }
  const now = offering(reworded(advice`${option("full")} to run it now`, "one now"), step(FULL_BACKFILL));
  const whole = advice`${step({ action: "backfill", mode: "next-run" })}, or ${now}.`;
  const isDated = reasons.every(({ code, slices }) => code === "upstream" && slices);
  const slices = isDated ? reasons.flatMap((one) => one.slices ?? []).sort() : [];
  if (slices.length === 0) return whole;
  const range = step({ action: "backfill", mode: "range", from: slices[0], to: slices.at(-1) });
  const then = reasons.every(({ aligned }) => aligned) ? "" : ", and then dismiss this";
  return advice`${whole} For those dates alone: ${range}${then}.`;
}
