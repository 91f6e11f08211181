import { z } from "@hono/zod-openapi";
import { SLICE_FATES } from "../../domain/plan.js";
import { GRAINS } from "../../domain/slices.js";
import type {
  Activity,
  ArchiveSize,
  Calendar,
  EntityStatus,
  ScheduleStatus,
  TransferStatus,
  UnusedSlot,
} from "../../index.js";
import { backfillSummaries } from "./backfills.js";
import { problems } from "./config.js";
import { definition, where } from "./definition.js";
import { mirror } from "./mirror.js";
import { adviceFields, advisedFields, nextSteps, warnedFields } from "./next-step.js";
import { amount, blocker, extent, failure, instant, names, recommendationFields, texts } from "./plans.js";
import { exposure } from "./pruning.js";
import { leftovers } from "./retirement.js";
import { run } from "./runs.js";
import { standing } from "./standing.js";

const slot = { slot: z.string(), retainedBytes: z.number() };

const log = z
  .object({ ...slot, lost: z.boolean() })
  .nullable()
  .describe("Under `changes: log`: the replication slot, and how much log its server keeps for it.");

const freshness = z.object({
  lastDataAt: instant.nullable(),
  dueBy: instant.nullable().describe("When new data is due: by `expect.newDataEvery`, or else by the feed's habit."),
  stale: z.boolean().describe("New data is overdue by `expect.newDataEvery`."),
  quiet: z.boolean().describe("Without that setting: a feed that has been regular has stopped."),
  message: z.string().nullable(),
});

export const unusedSlots = z.array(
  mirror<UnusedSlot>("UnusedSlot")(z.object({ ...slot, database: z.string(), message: z.string() })),
);

const entityStatus = mirror<EntityStatus>("EntityStatus")(
  z.object({
    name: z.string(),
    standing,
    state: z.enum([
      "new",
      "live",
      "running",
      "paused",
      "foreignData",
      "stateMissing",
      "unknown",
      "disabled",
      "retired",
    ]),
    stopped: z.string().nullable(),
    fingerprint: z.string().nullable(),
    definition: z.union([definition, z.null()]),
    backfill: z.object({
      recommended: z.boolean(),
      onNextRun: z.boolean(),
      blockers: z.array(blocker),
      steps: adviceFields.steps,
      ...recommendationFields,
    }),
    exposed: z.union([exposure, z.null()]),
    withdrawn: z
      .object({
        until: instant,
        before: z.object({
          select: texts.nullable(),
          exclude: texts,
          where,
          globs: texts,
        }),
        ...adviceFields,
      })
      .nullable()
      .describe("Set while reverting an edit puts back what runs have withdrawn."),
    gaps: z.array(
      z.object({ slice: z.string(), inSource: z.boolean().nullable(), command: z.string(), steps: nextSteps }),
    ),
    dismissedGaps: z.array(z.object({ slice: z.string(), note: z.string() })),
    backfills: backfillSummaries,
    live: z.object({ since: instant, files: z.number(), rows: z.number().nullable() }).nullable(),
    reconciledAt: instant
      .nullable()
      .describe("From a table: when the share was last proved to have all that the source had."),
    provedEqual: z
      .object({ at: instant, by: z.enum(["sync", "backfill", "verify"]) })
      .nullable()
      .describe("When a reconciling sync, a full backfill or verify last proved the share equal to the source."),
    undecided: z
      .object({
        files: z.number(),
        rows: z.number(),
        from: z.string().nullable(),
        to: z.string().nullable(),
        message: z.string(),
      })
      .nullable()
      .describe("The rows that the share keeps, though the source may have deleted them. A ttl decides."),
    freshness,
    log,
    improvements: z
      .array(z.string())
      .describe("What a backfill would read better than the share holds it. None of it makes one recommended."),
    previous: z.object({ until: instant }).nullable(),
    lastRun: z.union([run, z.null()]),
    failedRun: z.union([run, z.null()]),
    skipped: z.array(z.object({ key: z.string(), message: z.string() })),
    undone: z.array(z.object({ file: z.string().nullable(), run: z.string().nullable() })),
    reachable: z.boolean(),
    unknown: texts,
    ...warnedFields,
    error: failure.optional(),
  }),
);

export const transferStatus = mirror<TransferStatus>("TransferStatus")(
  z.object({ name: z.string(), standing, entities: z.array(entityStatus) }),
);

export const calendar = mirror<Calendar>("Calendar")(
  z.object({
    ...names,
    grain: z.enum(GRAINS),
    timezone: z.string(),
    current: z.string(),
    slices: z.array(
      z.object({
        slice: z.string(),
        standing: z.enum([
          "present",
          "gap",
          "dismissedGap",
          "expired",
          "wouldBeLost",
          "drifted",
          "scheduled",
          "running",
          "paused",
          "failed",
        ]),
        drift: z.string().optional().describe("What verify has found there, whatever the standing."),
        backfill: z
          .object({ id: z.string(), startAt: instant.nullable() })
          .optional()
          .describe("The unfinished backfill that has yet to publish it."),
        fate: z.enum(SLICE_FATES).optional().describe("What a full backfill would do with a slice that the share has."),
      }),
    ),
    ttl: z.number().nullable().describe("In milliseconds."),
    windowStart: z.string().nullable(),
    expired: z.union([extent, z.null()]),
    unknown: texts,
    ...advisedFields,
  }),
);

const schedule = z.object({ cron: z.string(), paused: z.boolean(), nextRun: instant.nullable(), failures: z.number() });

export const transferSchedule = mirror<ScheduleStatus & { readonly transfer: string }>("TransferSchedule")(
  schedule.extend({ transfer: z.string() }),
);

const entityActivity = z.object({
  name: z.string(),
  standing,
  running: z.boolean(),
  stopped: z.enum(["disabled", "retired"]).nullable(),
  progress: z.object({ label: z.string(), done: amount, total: amount }).nullable(),
  recommended: z.boolean(),
  onNextRun: z.boolean(),
  backfillBlockers: z.array(blocker),
  lastRun: z.union([run, z.null()]),
  failedRun: z.union([run, z.null()]),
  lastSuccessAt: instant.nullable(),
  freshness,
  log,
  backfills: backfillSummaries,
});

export const activity = mirror<Activity>("Activity")(
  z.object({
    config: z.object({ error: z.object({ message: z.string(), problems }).nullable() }),
    transfers: z.array(
      z.object({
        name: z.string(),
        source: z.string(),
        share: z.string(),
        timezone: z.string(),
        schedule: schedule.nullable(),
        standing,
        revision: z.string().describe("Differs whenever its status, history or backfills may have changed."),
        entities: z.array(entityActivity),
      }),
    ),
    leftovers,
    unusedSlots,
    alerts: z.object({ waiting: z.number(), failing: z.number() }),
  }),
);

export const archiveSize = mirror<ArchiveSize>("ArchiveSize")(z.object({ files: z.number(), bytes: z.number() }));
