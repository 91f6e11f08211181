import { advice } from "../../domain/advice.js";
import { isDrift } from "../../domain/drift.js";
import { stepFor } from "../../domain/next-step.js";
import { counted } from "../../domain/phrases.js";
import { describeRange } from "../../domain/slices.js";
import { ABOUT_UNDECIDED } from "../../domain/verdicts.js";
import type { Verification } from "../../index.js";
import { outcomesView } from "./outcome.js";
import { table } from "./text.js";

const MOST_SHOWN = 20;

export function verificationsView(verifications: readonly Verification[]): string[] {
  return outcomesView(verifications, linesOf);
}

function linesOf(verification: Verification): string[] {
  const { differences, counts, summary, pending, drift, repair, range } = verification;
  if (!differences) return [];
  const found = differences.filter(isDrift);
  const rows = found
    .slice(0, MOST_SHOWN)
    .map(({ kind, slice, file, rows, obstacle }) => [kind, slice, file, rows, obstacle ?? ""]);
  const waiting =
    pending && (pending.files > 0 ? counted(pending.files, "file") : pending.rows > 0 && counted(pending.rows, "row"));
  const isRepairable = found.some(({ obstacle }) => obstacle === undefined);
  return [
    ...(range ? [`Compared only ${describeRange(range)}.`] : []),
    found.length > 0
      ? `Drift: ${summary}.`
      : counts?.undecided
        ? `The share can't be said to match the source: ${summary}.`
        : `The share matches the source${summary ? `, apart from ${summary}` : ""}.`,
    ...(counts?.undecided ? [ABOUT_UNDECIDED] : []),
    ...(rows.length > 0 ? table(["KIND", "SLICE", "FILE", "ROWS", ""], rows) : []),
    ...(found.length > rows.length ? ["More are listed under --json."] : []),
    ...(waiting ? [`The next sync delivers ${waiting}.`] : []),
    ...(repair?.status === "succeeded" ? [drift ? "Repaired what could be." : "Repaired."] : []),
    ...(!repair && isRepairable
      ? [advice`Next: ${stepFor(verification, { action: "verify", ...range, repair: true })}.`.message]
      : []),
  ];
}
