import type { ConsentOptions } from "../../domain/consent.js";
import { ifCounted, isEmpty, join, NOTHING } from "../../domain/plan.js";
import type { Blocker, Consent, Extent, Preview } from "../../index.js";
import type { EntityBlocker } from "../api/types.js";
import type { DryRunResult } from "../api/use-dry-run.js";
import { isGuard } from "./guards.js";

/** What a dry run says, sorted by what the user can do about it. */
export interface DryRunSummary {
  readonly plans: readonly Preview[];
  readonly blockers: readonly EntityBlocker[];
  /** Whether the user must choose to keep or drop. They must even where `onExpired` would have chosen. */
  readonly asks: boolean;
  /** The blockers that the consent fields don't show. */
  readonly others: readonly EntityBlocker[];
  /** The plans are without their rows, which are still being read. */
  readonly isReading: boolean;
  /** Why it can't go ahead yet. */
  readonly waiting: string | false;
}

export function choiceOf({ acceptLoss, keepExpired }: ConsentOptions): Consent["onExpired"] {
  return acceptLoss ? "drop" : keepExpired ? "keep" : undefined;
}

/** What the source can't give again, whether it is to be kept or dropped. */
export function expiredOf({ loss, kept }: Preview): Extent {
  return join(ifCounted(loss) ?? NOTHING, ifCounted(kept) ?? NOTHING);
}

export function summarizeDryRun(
  { query: dryRun, isReading }: DryRunResult,
  consent: ConsentOptions,
  { needsSource }: { needsSource: boolean },
): DryRunSummary {
  const plans = dryRun.data?.plans ?? [];
  const blockers = plans.flatMap(({ entity, blockers }) =>
    blockers.map((blocker) => ({ ...blocker, entity: plans.length > 1 ? entity : undefined })),
  );
  const expired = plans.map(expiredOf).reduce(join, NOTHING);
  const asks = !isEmpty(expired) || blockers.some(({ code }) => code === "loss");
  const undecided = asks && choiceOf(consent) === undefined;
  // Once they have chosen, a `loss` blocker says why that choice won't do.
  const isShown = (blocker: Blocker): boolean =>
    isGuard(blocker) || (blocker.code === "loss" && undecided && !isEmpty(expired));
  const waiting =
    (dryRun.isError && "It couldn't be planned.") ||
    ((dryRun.isPending || dryRun.isFetching) && "Checking…") ||
    (undecided && "Choose to keep or drop the expired data.") ||
    (blockers.length > 0 && "It is blocked.") ||
    (needsSource && plans.some(({ error }) => error) && "It would fail.");
  return { plans, blockers, asks, others: blockers.filter((one) => !isShown(one)), isReading, waiting };
}
