import type { EntityActivity, EntityStatus, Run } from "../../index.js";
import type { BadgeStyle } from "../ui/badge.js";
import { STATUS_BADGES } from "../ui/status-badges.js";

const NEW: BadgeStyle = { label: "Not run yet", tone: "neutral", icon: "ring" };
const LIVE: BadgeStyle = { label: "Live", tone: "success", icon: "check" };
const BACKFILL_BLOCKED: BadgeStyle = { ...STATUS_BADGES.blocked, label: "Backfill blocked" };
const UNKNOWN: BadgeStyle = { label: "Unknown", tone: "warning", icon: "unknown" };

const STOPPED: Readonly<Record<NonNullable<EntityActivity["stopped"]>, BadgeStyle>> = {
  disabled: { label: "Disabled", tone: "neutral", icon: "pause" },
  retired: { label: "Retired", tone: "neutral", icon: "blocked" },
};

const OBSERVED: Partial<Record<EntityStatus["state"], BadgeStyle>> = {
  paused: STATUS_BADGES.paused,
  foreignData: { label: "Foreign data", tone: "danger", icon: "error" },
  stateMissing: { label: "State missing", tone: "danger", icon: "error" },
  unknown: UNKNOWN,
};

/** The state of some entities together: that of the one which most needs a look. */
export function combinedBadge(all: readonly EntityActivity[]): BadgeStyle {
  if (all.some(({ running }) => running)) return STATUS_BADGES.running;
  const entities = all.filter(({ stopped }) => !stopped);
  if (entities.length === 0) return STOPPED[all.every(({ stopped }) => stopped === "retired") ? "retired" : "disabled"];
  const bad = (["failed", "blocked"] as const).find((one) => entities.some((entity) => failureOf(entity) === one));
  if (bad) return STATUS_BADGES[bad];
  if (entities.some(({ backfillBlockers }) => backfillBlockers.length > 0)) return BACKFILL_BLOCKED;
  return entities.some(({ lastSuccessAt }) => lastSuccessAt !== null) ? LIVE : NEW;
}

/** With what its source and share have said, once they have. */
export function entityBadge(entity: EntityActivity, status: EntityStatus | undefined): BadgeStyle {
  const observed = status && !entity.stopped && (OBSERVED[status.state] ?? (status.reachable ? undefined : UNKNOWN));
  return entity.running ? STATUS_BADGES.running : observed || combinedBadge([entity]);
}

/** A transfer isn't called live while something about one of its entities is wrong or unknown. */
export function transferBadge(
  entities: readonly EntityActivity[],
  statuses: ReadonlyMap<string, EntityStatus>,
): BadgeStyle {
  const together = combinedBadge(entities);
  if (together !== LIVE) return together;
  const each = entities
    .filter(({ stopped }) => !stopped)
    .map((entity) => entityBadge(entity, statuses.get(entity.name)));
  return each.find((mark) => mark !== LIVE && mark !== NEW) ?? LIVE;
}

export function needsAttention(entity: EntityActivity): boolean {
  const { recommended, backfillBlockers, stopped } = entity;
  return !stopped && (recommended || failureOf(entity) !== undefined || backfillBlockers.length > 0);
}

function failureOf({ lastRun, failedRun }: EntityActivity): "failed" | "blocked" | undefined {
  return (["failed", "blocked"] as const).find((one) => lastRun?.status === one || failedRun?.status === one);
}

export function latestRun(entities: readonly EntityActivity[]): Run | undefined {
  return entities.flatMap(({ lastRun }) => lastRun ?? []).sort((a, b) => b.startedAt.localeCompare(a.startedAt))[0];
}
