import { z } from "@hono/zod-openapi";
import type { NextExpiry } from "../../domain/plan.js";
import type { Blocker, Extent, Failure, Plan, Preview, Reason, Recommendation, SliceState } from "../../index.js";
import { mirror } from "./mirror.js";

export const instant = z.iso.datetime();
export const texts = z.array(z.string());
export const names = { transfer: z.string(), entity: z.string() };
export const runKind = z.enum(["sync", "backfill", "rollback"]);
export const trigger = z.enum(["firstRun", "newPlace", "requested", "flagged", "auto", "resumed"]);
export const amount = z.object({ files: z.number(), bytes: z.number() });

const errorCode = z.enum([
  "config",
  "usage",
  "unsetVariable",
  "unreachable",
  "accessDenied",
  "notFound",
  "fileChanged",
  "badKey",
  "badFile",
  "filesFailed",
  "slicesFailed",
  "schema",
  "locked",
  "diskFull",
  "io",
  "state",
  "checkFailed",
  "superseded",
  "interrupted",
  "internal",
]);

export const failure = mirror<Failure>("Failure")(
  z.object({
    code: errorCode,
    message: z.string(),
    files: z.array(z.object({ key: z.string(), code: errorCode, message: z.string() })).optional(),
  }),
);

const blockerFields = {
  code: z.enum(["loss", "shrink", "foreignData", "range", "rollback", "schedule", "overlap", "frozen", "paused"]),
  message: z.string(),
  at: z.string().optional().describe("Under `schedule`: the start of the next clear window."),
};

export const blocker = mirror<Blocker>("Blocker")(z.object(blockerFields));

export interface EntityBlocker extends Blocker {
  readonly entity: string;
}

export const entityBlockers = z.array(
  mirror<EntityBlocker>("EntityBlocker")(z.object({ ...blockerFields, entity: z.string() })),
);

export const extent = mirror<Extent>("Extent")(
  z.object({ files: z.number(), rows: z.number(), from: z.string().nullable(), to: z.string().nullable() }),
);

const nextExpiry = mirror<NextExpiry>("NextExpiry")(z.object({ at: z.string(), files: z.number() }));

export const reasonCode = z.enum([
  "sourceLocation",
  "shareLocation",
  "pattern",
  "primaryKeys",
  "cursor",
  "deleteFlags",
  "fileOptions",
  "fileOrder",
  "columns",
  "globs",
  "select",
  "where",
  "version",
  "viewRecreated",
  "viewDefinition",
  "schema",
  "mixedData",
  "fileRewritten",
  "drift",
  "upstream",
  "stateMissing",
]);

export const reason = mirror<Reason>("Reason")(
  z.object({
    code: reasonCode,
    before: z.unknown(),
    after: z.unknown(),
    message: z.string(),
    files: z.object({ newlySelected: z.number(), excludedInShare: z.number() }).optional(),
    diff: z.string().optional(),
    slices: texts.nullish(),
    aligned: z.boolean().optional(),
  }),
);

export const recommendationFields = {
  reasons: z.array(reason),
  load: amount.nullable(),
  loss: z.union([extent, z.null()]),
  kept: z.union([extent, z.null()]),
  nextExpiry: z.union([nextExpiry, z.null()]),
};

export const recommendation = mirror<Recommendation>("Recommendation")(z.object(recommendationFields));

export const sliceStatus = z.enum([
  "queued",
  "running",
  "staged",
  "succeeded",
  "failed",
  "expired",
  "empty",
  "skipped",
  "cancelled",
]);

const sliceContents = z.object({ rows: z.number().nullable(), files: z.number().optional(), checksum: z.string() });

export const sliceState = mirror<SliceState>("SliceState")(
  z.object({
    slice: z.string(),
    status: sliceStatus,
    message: z.string().optional(),
    error: failure.optional(),
    before: sliceContents.optional(),
    after: sliceContents.optional(),
    changed: z.boolean().optional(),
  }),
);

const planFields = {
  ...names,
  kind: runKind,
  trigger: trigger.nullable(),
  fingerprint: z.string(),
  files: z.object({ toLoad: z.number(), toRemove: z.number() }),
  bytes: z.object({ toLoad: z.number() }),
  loss: extent,
  kept: extent,
  excluded: extent,
  deleted: extent,
  frozen: extent.optional(),
  slices: z.array(sliceState).optional(),
  rowsToRead: z.number().optional(),
  nextExpiry: z.union([nextExpiry, z.null()]),
  blockers: z.array(blocker),
  warnings: texts,
};

export const plan = mirror<Plan>("Plan")(z.object(planFields));

export const previews = z.array(
  mirror<Preview>("Preview")(
    z.object({ ...planFields, recommendation: recommendation.optional(), error: failure.optional() }),
  ),
);
