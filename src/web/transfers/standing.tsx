import type { ReactNode } from "react";
import type { Standing, StandingCode } from "../../index.js";
import { Badge, type BadgeStyle } from "../ui/badge.js";
import { FLAGGED } from "../ui/status-badges.js";

const LOOKS: Readonly<Record<StandingCode, Omit<BadgeStyle, "label">>> = {
  running: { tone: "accent", icon: "spinner" },
  failed: { tone: "danger", icon: "cross" },
  blocked: { tone: "warning", icon: "blocked" },
  checkFailed: { tone: "danger", icon: "blocked" },
  stale: { tone: "warning", icon: "hourglass" },
  drifted: { tone: "warning", icon: "warning" },
  exposed: { tone: "danger", icon: "error" },
  undecided: { tone: "warning", icon: "unknown" },
  erasureUnfinished: { tone: "warning", icon: "hourglass" },
  unreachable: { tone: "warning", icon: "unknown" },
  recommended: { tone: "warning", icon: "warning" },
  backfillPaused: { tone: "neutral", icon: "pause" },
  backfillCancelled: { tone: "neutral", icon: "blocked" },
  quiet: { tone: "neutral", icon: "hourglass" },
  live: { tone: "success", icon: "check" },
  new: { tone: "neutral", icon: "ring" },
  disabled: { tone: "neutral", icon: "pause" },
  retired: { tone: "neutral", icon: "blocked" },
};

/** How a standing, or one of its concerns, is shown. */
export function badgeOf({ code, label }: Pick<Standing, "code" | "label">): BadgeStyle {
  return { ...LOOKS[code], label };
}

interface Props {
  /** The standing that is shown beside these badges, which they don't repeat. */
  readonly beside: Standing;
  readonly entities: readonly { readonly standing: Standing; readonly onNextRun: boolean }[];
}

/** The concerns of some entities and their coming backfills, each with how many have it. */
export function ConcernBadges({ beside, entities }: Props): ReactNode {
  const all = entities.flatMap(({ standing: { concerns, nextRun }, onNextRun }) => [
    ...new Map(concerns.map((one) => [one.label, badgeOf(one)])).values(),
    ...(onNextRun && nextRun.action === "backfill" ? [FLAGGED] : []),
  ]);
  return [...new Map(all.map((one) => [one.label, one])).values()].map((badge) => {
    const { length } = all.filter(({ label }) => label === badge.label);
    if (length === 1 && badge.label === beside.label) return null;
    return <Badge key={badge.label} {...badge} label={length > 1 ? `${badge.label} (${length})` : badge.label} />;
  });
}
