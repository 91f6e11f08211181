import { advice, reworded } from "./advice.js";
import type { Consent } from "./consent.js";
import type { NextStep, StepConsent } from "./next-step.js";
import type { Slice } from "./slices.js";

/**
 * - `missing`: it was delivered, and the share lacks it.
 * - `changed`: the share has it with other values.
 * - `extra`: the share has it, and the source doesn't account for it.
 * - `expired`: the share has it and the source no longer does, so it can't be compared. This is no drift.
 * - `undecided`: the same, but the source may have deleted it. This is no drift, and no match either.
 */
export const DIFFERENCES = ["missing", "changed", "extra", "expired", "undecided"] as const;

/** Some rows, or a file, on which the source, the ledger and the share don't agree. */
export interface Difference {
  readonly kind: (typeof DIFFERENCES)[number];
  readonly slice: Slice | null;
  readonly file: string | null;
  /** Null for a file that is copied as it is. */
  readonly rows: number | null;
  /** Why a repair can't fix this difference, if it can't. */
  readonly obstacle?: string;
  /** The obstacle without flags, and the step that overcomes it. */
  readonly text?: string;
  readonly steps?: readonly NextStep[];
}

/** Counts of rows, or of files where they are copied as they are. */
export type DifferenceCounts = Record<Difference["kind"], number>;

/**
 * A difference in a file that is copied as it is. Freshet didn't write an `extra` file, so removing one takes
 * `--adopt`.
 */
export function fileDifference(
  kind: Difference["kind"],
  file: string,
  slice: Slice | null,
  { adopt }: Consent,
): Difference {
  const obstacle = kind === "extra" && !adopt && obstacleOf("Freshet didn't write it.", { adopt: true }, "it");
  return { kind, slice, file, rows: null, ...obstacle };
}

/** Why a repair leaves a difference alone, and the consent with which it would remove it. */
export function obstacleOf(
  why: string,
  consent: StepConsent,
  pronoun: "it" | "them",
): Pick<Difference, "obstacle" | "text" | "steps"> {
  const removal = reworded(
    advice`${{ action: "amend", ...consent }} removes ${pronoun}.`,
    `A repair removes ${pronoun} only if you agree.`,
  );
  const { message, ...rest } = advice`${why} ${removal}`;
  return { obstacle: message, ...rest };
}

export function isDrift({ kind }: Difference): boolean {
  return kind !== "expired" && kind !== "undecided";
}

export function countDifferences(differences: readonly Difference[]): DifferenceCounts {
  const counts = { missing: 0, changed: 0, extra: 0, expired: 0, undecided: 0 };
  for (const { kind, rows } of differences) counts[kind] += rows ?? 1;
  return counts;
}
