import { namesOf, type Selected } from "../../config/config.js";
import type { Wording } from "../../domain/advice.js";
import { type Seen, supersededBlocker } from "../../domain/consent.js";
import type { Failure } from "../../domain/failure.js";
import { Blocked, type Blocker } from "../../domain/plan.js";
import { labelOf, type Names } from "../../domain/run.js";
import { type EntitySnapshot, lostStateBlocker } from "../../domain/run-spec.js";
import { type Warned, warned } from "../../domain/warnings.js";
import type { Context } from "../context/context.js";
import { failureOf } from "../context/failure.js";

/** The outcome, for one entity, of something that a person has decided. */
export interface Decision extends Names, Warned {
  readonly status: "succeeded" | "failed" | "blocked";
  readonly blockers: readonly Blocker[];
  readonly error?: Failure;
}

/** Fails with `Blocked` if the state has lost track of what the share holds. */
export function refuseWithoutState(snapshot: EntitySnapshot): void {
  const blocker = lostStateBlocker(snapshot);
  if (blocker) throw new Blocked(blocker);
}

/** Fails with `Blocked` if the definition has changed since the person who decides saw it. */
export function refuseSuperseded(seen: Seen, { fingerprint }: Pick<EntitySnapshot, "fingerprint">): void {
  const blocker = supersededBlocker(seen, fingerprint);
  if (blocker) throw new Blocked(blocker);
}

/** Runs `work` for a decision. What it throws becomes a blocked or a failed decision. */
export async function decide<Extra extends { readonly warnings: readonly Wording[] }>(
  context: Context,
  selected: Selected,
  work: () => Promise<Extra>,
): Promise<Decision | (Decision & Omit<Extra, "warnings">)> {
  const names = namesOf(selected);
  try {
    const { warnings, ...extra } = await work();
    return { ...names, status: "succeeded", blockers: [], ...extra, ...warned(warnings) };
  } catch (error) {
    if (error instanceof Blocked) return { ...names, status: "blocked", blockers: [error.blocker], warnings: [] };
    return { ...names, status: "failed", blockers: [], warnings: [], error: failureOf(context, error, labelOf(names)) };
  }
}
