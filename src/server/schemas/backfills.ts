import { z } from "@hono/zod-openapi";
import { BACKFILL_STATUSES, REPROCESS, SLICE_ORDERS } from "../../domain/backfill.js";
import type { BackfillDetail, BackfillSummary, Managed } from "../../index.js";
import { definition } from "./definition.js";
import { mirror } from "./mirror.js";
import { adviceFields } from "./next-step.js";
import { alertText, instant, names, sliceState, sliceStatus, texts, trigger } from "./plans.js";
import { impactFields, run } from "./runs.js";

const summary = z.object({
  id: z.string(),
  ...names,
  mode: z.enum(["full", "range", "repair", "rollback"]),
  status: z.enum(BACKFILL_STATUSES),
  interrupted: z.boolean(),
  message: z.string().nullable(),
  alertText,
  text: adviceFields.text,
  steps: adviceFields.steps,
  from: z.string().nullable(),
  to: z.string().nullable(),
  order: z.enum(SLICE_ORDERS),
  sequential: z.boolean(),
  maxActive: z.number(),
  reprocess: z.enum(REPROCESS),
  trigger: trigger.nullable(),
  description: z.string().nullable(),
  author: z.string().nullable(),
  ignoreOverlap: z.boolean(),
  ignoreSchedule: z.boolean(),
  overrides: z.record(z.string(), z.string()),
  ...impactFields,
  fingerprint: z.string(),
  sliceCounts: z.partialRecord(sliceStatus, z.number()),
  createdAt: instant,
  startAt: instant.nullable(),
  startedAt: instant.nullable(),
  finishedAt: instant.nullable(),
  deletedAt: instant.nullable(),
});

export const backfillSummaries = z.array(mirror<BackfillSummary>("BackfillSummary")(summary));

export const backfillDetail = mirror<BackfillDetail>("BackfillDetail")(
  summary.extend({
    config: z.object({
      definition: z.union([definition, z.null()]),
      settings: z.record(z.string(), z.unknown()).nullable(),
    }),
    slices: z.array(sliceState),
  }),
);

export const managed = mirror<Managed>("Managed")(
  z.object({ backfill: backfillDetail, runs: z.array(run), warnings: texts }),
);
