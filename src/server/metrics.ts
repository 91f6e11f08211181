import { Gauge, Registry } from "prom-client";
import { SECOND } from "../domain/duration.js";
import { RUN_STATUSES } from "../domain/run.js";
import { type ConcernCode, hasConcern } from "../domain/standing.js";
import type { Activity, EntityActivity, Run, ScheduleStatus, SlotUsage, UnusedSlot } from "../index.js";

export const METRICS_TYPE: string = Registry.PROMETHEUS_CONTENT_TYPE;

/** Nothing, where there is no value yet. */
type MetricValue = number | boolean | null | undefined;
type Metric<Subject> = readonly [name: string, help: string, read: (subject: Subject) => MetricValue];
type MetricSample = readonly [labels: Readonly<Record<string, string>>, reading: MetricValue];

/** A scheduled run is only an answer, and is never stored. */
const STORED_STATUSES = RUN_STATUSES.filter((status) => status !== "scheduled");

const having =
  (...codes: ConcernCode[]): Metric<EntityActivity>[2] =>
  ({ standing }) =>
    hasConcern(standing, ...codes);

const secondsOf = (instant: string | null): number | null => (instant === null ? null : Date.parse(instant) / SECOND);
const durationOf = (run: Run | null): MetricValue =>
  run?.finishedAt ? (Date.parse(run.finishedAt) - Date.parse(run.startedAt)) / SECOND : null;

/** Each is summed over the entities. */
const TOTALS: readonly Metric<EntityActivity>[] = [
  ["entities", "Entities.", () => 1],
  ["entities_needing_attention", "Entities whose standing needs attention.", (one) => one.standing.needsAttention],
  ["entities_recommended", "Entities for which a backfill is recommended.", having("recommended")],
  ["entities_flagged", "Entities flagged to backfill on their next run.", (one) => one.onNextRun],
  ["entities_running", "Entities that a run holds.", (one) => one.running],
  ["entities_failed", "Entities whose last run, or last ordinary run, failed.", having("failed")],
  [
    "entities_blocked",
    "Entities whose runs, or the backfill that they try first, are blocked.",
    having("blocked", "checkFailed"),
  ],
  ["entities_stale", "Entities whose new data is overdue by expect.newDataEvery.", having("stale")],
  ["backfills_unfinished", "Backfills that are scheduled, running or paused.", (one) => one.backfills.length],
];

const OF_ENTITY: readonly Metric<EntityActivity>[] = [
  ["entity_needs_attention", "1 while its standing needs attention.", (one) => one.standing.needsAttention],
  ["entity_backfill_recommended", "1 while a backfill is recommended.", having("recommended")],
  ["entity_backfill_flagged", "1 while the next run is to backfill.", (one) => one.onNextRun],
  ["entity_running", "1 while a run holds it.", (one) => one.running],
  ["entity_backfills_unfinished", "Backfills that are scheduled, running or paused.", (one) => one.backfills.length],
  ["entity_last_run_duration_seconds", "How long the last run took.", (one) => durationOf(one.lastRun)],
  ["entity_last_run_rows", "Rows that the last run read.", (one) => one.lastRun?.rows.loaded],
  ["entity_last_run_files", "Files that the last run loaded.", (one) => one.lastRun?.files.loaded],
  ["entity_last_success_timestamp_seconds", "When a run last succeeded.", (one) => secondsOf(one.lastSuccessAt)],
  ["entity_last_data_timestamp_seconds", "When new data last came.", (one) => secondsOf(one.freshness.lastDataAt)],
  ["entity_stale", "1 while new data is overdue by expect.newDataEvery.", having("stale")],
  ["entity_quiet", "1 while a regular feed without that setting has stopped.", having("quiet")],
];

const OF_SLOT: readonly Metric<SlotUsage | UnusedSlot>[] = [
  ["slot_retained_bytes", "The log that a source keeps for the replication slot.", (one) => one.retainedBytes],
  ["slot_lost", "1 while the slot is dropped or invalidated.", (one) => "lost" in one && one.lost],
  ["slot_unused", "1 while no entity uses the slot, and it hasn't been dropped.", (one) => "database" in one],
];

const OF_SCHEDULE: readonly Metric<ScheduleStatus>[] = [
  ["schedule_paused", "1 while the schedule is paused.", (one) => one.paused],
  ["schedule_next_run_timestamp_seconds", "When the next scheduled run is due.", (one) => secondsOf(one.nextRun)],
  ["schedule_failures", "Scheduled runs that have failed in a row.", (one) => one.failures],
];

/** Prometheus text. Without `named` it has only totals. */
export function metricsOf(
  { config, transfers, unusedSlots, alerts }: Activity,
  shown: { readonly named: boolean; readonly alerts: boolean },
): Promise<string> {
  const registry = new Registry();
  const gauge = (name: string, help: string, samples: readonly MetricSample[]): void => {
    const known = samples.filter(([, reading]) => reading !== null && reading !== undefined);
    if (!known[0]) return;
    const labelNames = Object.keys(known[0][0]);
    const metric = new Gauge({ name: `freshet_${name}`, help, labelNames, registers: [registry] });
    for (const [labels, reading] of known) metric.set(labels, Number(reading));
  };
  const total = (name: string, help: string, reading: MetricValue): void => gauge(name, help, [[{}, reading]]);
  const entities = transfers.flatMap(({ name, entities }) =>
    entities.map((entity) => ({ labels: { transfer: name, entity: entity.name }, entity })),
  );

  total("config_broken", "1 while the config file is broken, and its last good version runs on.", !!config.error);
  total("transfers", "Transfers.", transfers.length);
  for (const [name, help, read] of TOTALS)
    total(
      name,
      help,
      entities.reduce((sum, { entity }) => sum + Number(read(entity)), 0),
    );
  if (shown.alerts) {
    total("alerts_waiting", "Alerts in the outbox.", alerts.waiting);
    total("alerts_failing", "Alerts in the outbox that have failed at least once.", alerts.failing);
  }
  const used = entities.flatMap(({ entity }) => entity.log ?? []);
  const slots = [...new Map([...used, ...unusedSlots].map((one) => [one.slot, one])).values()];
  const retained = slots.map(({ retainedBytes }) => retainedBytes);
  total(
    "log_retained_bytes",
    "The most log that a source keeps for a replication slot.",
    slots[0] && Math.max(...retained),
  );
  if (!shown.named) return registry.metrics();

  for (const [name, help, read] of OF_SLOT)
    gauge(
      name,
      help,
      slots.map((one) => [{ slot: one.slot }, read(one)]),
    );

  for (const [name, help, read] of OF_ENTITY)
    gauge(
      name,
      help,
      entities.map(({ labels, entity }) => [labels, read(entity)]),
    );
  gauge(
    "entity_standing",
    "1, with the code of its standing.",
    entities.map(({ labels, entity }) => [{ ...labels, standing: entity.standing.code }, 1]),
  );
  const concerns = entities.flatMap(({ labels, entity }) =>
    entity.standing.concerns.map(({ code }): MetricSample => [{ ...labels, concern: code }, 1]),
  );
  gauge("entity_concern", "1 for each concern that it has.", concerns);
  const statuses = entities.flatMap(({ labels, entity: { lastRun } }) =>
    STORED_STATUSES.map((status): MetricSample => [{ ...labels, status }, lastRun && lastRun.status === status]),
  );
  gauge("entity_last_run_status", "1 for the status of the last run, and 0 for the others.", statuses);
  for (const [name, help, read] of OF_SCHEDULE)
    gauge(
      name,
      help,
      transfers.map(({ name: transfer, schedule }) => [{ transfer }, schedule && read(schedule)]),
    );
  return registry.metrics();
}
