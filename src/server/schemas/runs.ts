import { z } from "@hono/zod-openapi";
import { DIFFERENCES } from "../../domain/drift.js";
import { RUN_STATUSES } from "../../domain/run.js";
import type { Dismissal, Event, Flagging, GapDismissal, LogLine, Run, Verification } from "../../index.js";
import { mirror } from "./mirror.js";
import { adviceFields, warnedFields } from "./next-step.js";
import {
  alertText,
  blocker,
  extent,
  failure,
  forecast,
  instant,
  names,
  plan,
  reason,
  recommendation,
  runKind,
  sliceState,
  texts,
  trigger,
  withdrawal,
} from "./plans.js";
import { delivered } from "./receipts.js";

export const impactFields = { changed: texts.nullish(), schemaChanged: z.boolean().optional() };

export const run = mirror<Run>("Run")(
  z.object({
    id: z.string(),
    ...names,
    kind: runKind,
    trigger: trigger.nullable(),
    backfillId: z.string().nullable(),
    actor: z.string().optional(),
    status: z.enum(RUN_STATUSES),
    files: z.object({ loaded: z.number(), removed: z.number() }),
    rows: z.object({ loaded: z.number() }),
    bytes: z.object({ loaded: z.number() }),
    delivered: delivered.optional(),
    loss: extent,
    kept: extent,
    withdrawal: withdrawal.optional(),
    forecast: forecast.optional(),
    slices: z.array(sliceState).optional(),
    ...impactFields,
    blockers: z.array(blocker),
    ...warnedFields,
    error: failure.optional(),
    recommendation: recommendation.optional(),
    startedAt: instant,
    finishedAt: instant.nullable(),
  }),
);

export const event = mirror<Event>("Event")(
  z.object({
    id: z.number(),
    at: instant,
    ...names,
    event: z.enum([
      "backfill.recommended",
      "backfill.flagged",
      "backfill.unflagged",
      "backfill.published",
      "backfill.abandoned",
      "backfill.scheduled",
      "backfill.paused",
      "backfill.resumed",
      "backfill.cancelled",
      "backfill.retried",
      "backfill.deleted",
      "schedule.paused",
      "schedule.resumed",
      "config.edited",
      "drift.found",
      "source.stale",
      "gap.found",
      "gap.dismissed",
      "rollback.published",
      "recommendation.cleared",
      "recommendation.dismissed",
      "schema.changed",
      "share.adopted",
      "share.erased",
      "share.pruned",
      "share.withdrawn",
      "undo.published",
      "undo.cleared",
      "archive.recovered",
      "access.granted",
      "access.revoked",
      "entity.renamed",
      "entity.retired",
      "entity.reinstated",
      "share.purged",
      "previous.dropped",
    ]),
    ...adviceFields,
    details: z.record(z.string(), z.unknown()).optional(),
    actor: z.string().optional(),
  }),
);

export const logLine = mirror<LogLine>("LogLine")(
  z.object({
    at: instant,
    level: z.enum(["debug", "info", "warn", "error"]),
    message: z.string(),
    alertText,
    fields: z.record(z.string(), z.unknown()),
  }),
);

export const decision = z.object({
  ...names,
  status: z.enum(["succeeded", "failed", "blocked"]),
  blockers: z.array(blocker),
  ...warnedFields,
  error: failure.optional(),
});

export const flags = z.array(
  mirror<Flagging>("Flagging")(decision.extend({ onNextRun: z.boolean().optional(), plan: plan.optional() })),
);

export const dismissals = z.array(
  mirror<Dismissal & GapDismissal>("Dismissal")(
    decision.extend({ dismissed: z.array(reason).optional(), gaps: texts.optional() }),
  ),
);

export const verification = mirror<Verification>("Verification")(
  decision.extend({
    range: z.object({ from: z.string(), to: z.string() }).optional(),
    drift: z.boolean().optional(),
    counts: z.record(z.enum(DIFFERENCES), z.number()).optional(),
    summary: z.string().optional(),
    differences: z
      .array(
        z.object({
          kind: z.enum(DIFFERENCES),
          slice: z.string().nullable(),
          file: z.string().nullable(),
          rows: z.number().nullable(),
          obstacle: z.string().optional(),
          text: adviceFields.text,
          steps: adviceFields.steps,
        }),
      )
      .optional(),
    pending: z.object({ files: z.number(), rows: z.number() }).optional(),
    repair: run.optional(),
  }),
);
