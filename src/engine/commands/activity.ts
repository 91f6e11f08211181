import { createHash } from "node:crypto";
import { namesOf, type Selected, type Transfer } from "../../config/config.js";
import { ConfigError, describeProblem, type Problem } from "../../config/problems.js";
import type { ConfigWatch } from "../../config/watch.js";
import type { FreshetError } from "../../domain/errors.js";
import type { Freshness } from "../../domain/freshness.js";
import { groupBy } from "../../domain/grouping.js";
import { textOf } from "../../domain/next-step.js";
import type { Blocker } from "../../domain/plan.js";
import type { Run } from "../../domain/run.js";
import { isFlagged } from "../../domain/run-spec.js";
import { hasConcern, mostUrgent, type Standing } from "../../domain/standing.js";
import { standingOf } from "../../domain/standing-rules.js";
import { type BackfillSummary, summaryOf } from "../backfills/summary.js";
import { recordedSlotUsage, type SlotUsage, type UnusedSlot, unusedSlots } from "../change-log/slot-usage.js";
import type { Context } from "../context/context.js";
import { failureOf } from "../context/failure.js";
import { type Headway, headwayOf } from "../context/journal.js";
import type { Stoppage } from "../context/stoppage.js";
import { waitingLabels } from "../entity/snapshot.js";
import { type Leftover, leftoversOf } from "../lifecycle/leftovers.js";
import { type ScheduleStatus, scheduleStatusOf } from "./schedule.js";
import { standingFacts } from "./standing.js";

export type { Headway, ScheduleStatus };

/** What is going on, from the state alone. It asks no source or share, so it is cheap enough to poll. */
export interface Activity {
  readonly config: ConfigStatus;
  readonly transfers: readonly TransferActivity[];
  /** The leftovers of every transfer, whatever the scope. */
  readonly leftovers: readonly Leftover[];
  readonly unusedSlots: readonly UnusedSlot[];
  /** Alerts that wait in the outbox, and how many of those have failed at least once. */
  readonly alerts: { readonly waiting: number; readonly failing: number };
}

export interface ConfigStatus {
  /** What is wrong with the config file, if anything. Meanwhile the last valid config stays in use. */
  readonly error: { readonly message: string; readonly problems: readonly Problem[] } | null;
}

export interface TransferActivity {
  readonly name: string;
  readonly source: string;
  readonly share: string;
  readonly timezone: string;
  readonly schedule: ScheduleStatus | null;
  /** That of its most urgent entity. */
  readonly standing: Standing;
  /** Changes whenever the transfer's status, history or backfills may have changed. */
  readonly revision: string;
  readonly entities: readonly EntityActivity[];
}

export interface EntityActivity {
  readonly name: string;
  readonly standing: Standing;
  readonly running: boolean;
  /** Set while the entity is disabled or retired. */
  readonly stopped: Stoppage["state"] | null;
  /** The current step's progress, while the entity runs. */
  readonly progress: Headway | null;
  /** Whether the standing has the concern `recommended`. */
  readonly recommended: boolean;
  readonly onNextRun: boolean;
  /** What blocked the backfill that the last run tried for a flag or `auto`, before it synced instead. */
  readonly backfillBlockers: readonly Blocker[];
  readonly lastRun: Run | null;
  /** The last ordinary run, if it failed or was blocked, and `lastRun` is a later run that doesn't resolve that. */
  readonly failedRun: Run | null;
  readonly lastSuccessAt: string | null;
  readonly freshness: Freshness;
  /** Under `changes: log`: the slot, as a run or the service last measured it. */
  readonly log: SlotUsage | null;
  /** The backfills that are scheduled, running or paused. */
  readonly backfills: readonly BackfillSummary[];
}

/** Reads the activity of the selected entities from the state. */
export function activityOf(context: Context, watch: ConfigWatch, selected: readonly Selected[]): Activity {
  const { error } = watch;
  const byTransfer = groupBy(selected, ({ transfer }) => transfer);
  return context.state.snapshot(() => ({
    config: { error: error ? configFault(context, error) : null },
    transfers: [...byTransfer].map(([transfer, own]) => transferActivity(context, watch, transfer, own)),
    leftovers: leftoversOf(context),
    unusedSlots: unusedSlots(context),
    alerts: context.state.outbox.counts(context.config.alerts.map(({ id }) => id)),
  }));
}

/** Describes a broken config. It omits the "nothing was run" that a command prints, since the service keeps running. */
export function configFault(
  context: Pick<Context, "config" | "log">,
  error: FreshetError,
): NonNullable<ConfigStatus["error"]> {
  if (!(error instanceof ConfigError))
    return { message: textOf(failureOf(context, error, "The config")), problems: [] };
  const { problems } = error;
  return { message: problems.map(describeProblem).join("\n"), problems };
}

function transferActivity(
  context: Context,
  watch: ConfigWatch,
  transfer: Transfer,
  selected: readonly Selected[],
): TransferActivity {
  const { state } = context;
  const entities = selected.map((one) => entityActivity(context, one));
  const events = selected.map((one) => state.history.lastEventId(state.entities.find(namesOf(one))));
  // A status request records what it finds. If that moved the revision, each request would lead to another.
  const settled = entities.map((entity) => ({ ...entity, progress: null, log: null, standing: null }));
  const facts = [watch.stamp, events, settled];
  return {
    name: transfer.name,
    source: transfer.sourceName,
    share: transfer.shareName,
    timezone: transfer.timezone,
    schedule: scheduleStatusOf(context, transfer, watch.editedAt),
    standing: mostUrgent(entities.map(({ standing }) => standing)),
    revision: createHash("sha256").update(JSON.stringify(facts)).digest("hex").slice(0, 16),
    entities,
  };
}

function entityActivity(context: Context, selected: Selected): EntityActivity {
  const { state } = context;
  const id = state.entities.find(namesOf(selected));
  const facts = standingFacts(context, selected);
  const { running, stopped, lastRun, failedRun, backfillBlockers, freshness } = facts;
  const standing = standingOf(facts);
  const recommended = hasConcern(standing, "recommended");
  const onNextRun = isFlagged({ flag: state.flags.get(id), labels: waitingLabels(state, id, selected.entity) });
  return {
    name: selected.entity.name,
    standing,
    running,
    stopped,
    progress: running ? headwayOf(state, id) : null,
    recommended,
    onNextRun,
    backfillBlockers,
    lastRun,
    failedRun,
    lastSuccessAt: state.history.lastSuccess(id)?.finishedAt ?? null,
    freshness,
    log: stopped ? null : recordedSlotUsage(state, selected),
    backfills: facts.backfills.map((backfill) => summaryOf(state, backfill)),
  };
}
