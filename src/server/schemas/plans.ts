import { z } from "@hono/zod-openapi";
import { type NextExpiry, TOPICS } from "../../domain/plan.js";
import type {
  Blocker,
  Extent,
  Failure,
  ForecastLine,
  Plan,
  Preview,
  Reason,
  Recommendation,
  SliceState,
  Uncounted,
  WithdrawalReport,
} from "../../index.js";
import { mirror } from "./mirror.js";
import { adviceFields, warnedFields } from "./next-step.js";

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
  "archived",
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

export const alertText = z.string().optional().describe("The message without any value from the data.");

export const failure = mirror<Failure>("Failure")(
  z.object({
    code: errorCode,
    ...adviceFields,
    alertText,
    files: z.array(z.object({ key: z.string(), code: errorCode, ...adviceFields, alertText })).optional(),
  }),
);

const blockerFields = {
  code: z.enum([
    "loss",
    "ambiguous",
    "shrink",
    "check",
    "foreignData",
    "lostErasures",
    "range",
    "rollback",
    "schedule",
    "startTime",
    "overlap",
    "frozen",
    "paused",
    "superseded",
  ]),
  ...adviceFields,
  alertText,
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

const uncounted = mirror<Uncounted>("Uncounted")(
  z.object({ files: z.null(), rows: z.null(), from: z.null(), to: z.null() }),
);
const extentIfCounted = z.union([extent, uncounted]);
const extentOrNull = z.union([extent, z.null()]);
const figure = z.number().nullable();

export const forecast = z.array(
  mirror<ForecastLine>("ForecastLine")(z.object({ topic: z.enum(TOPICS), label: z.string(), text: z.string() })),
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
  "export",
  "fileOrder",
  "snapshots",
  "columns",
  "globs",
  "select",
  "exclude",
  "mask",
  "rename",
  "where",
  "version",
  "viewRecreated",
  "viewDefinition",
  "schema",
  "mixedData",
  "fileRewritten",
  "fileUndone",
  "fileDeleted",
  "valuesLost",
  "undoLost",
  "rowsChanged",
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
    repairedByRun: z.literal(true).optional(),
    refusedFile: z.string().optional(),
  }),
);

export const recommendationFields = {
  reasons: z.array(reason),
  fingerprint: z.string().nullable(),
  load: z.object({ files: figure, bytes: figure }).nullable(),
  loss: extentOrNull,
  kept: extentOrNull,
  excluded: extentOrNull,
  deleted: extentOrNull,
  irreplaceable: extentOrNull,
  forecast,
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
    undecided: z.literal(true).optional().describe("It would be loaded if its expired part were kept or dropped."),
    message: z.string().optional(),
    text: adviceFields.text,
    error: failure.optional(),
    before: sliceContents.optional(),
    after: sliceContents.optional(),
    changed: z.boolean().optional(),
  }),
);

export const excluded = z.object({
  files: z.number(),
  rows: z.number().nullable(),
  columns: texts,
  unmasked: texts.optional(),
});

export const withdrawal = mirror<WithdrawalReport>("WithdrawalReport")(
  z.object({ removed: excluded, restored: z.boolean(), until: instant.nullable(), message: z.string() }),
);

const planFields = {
  ...names,
  kind: runKind,
  trigger: trigger.nullable(),
  fingerprint: z.string(),
  files: z.object({ toLoad: figure, toRemove: figure }),
  bytes: z.object({ toLoad: figure }),
  rows: z.object({ toLoad: figure, before: figure, after: figure }),
  loss: extentIfCounted,
  kept: extentIfCounted,
  excluded: extentIfCounted,
  deleted: extentIfCounted,
  irreplaceable: extentIfCounted,
  forecast,
  restores: z
    .object({ builtAt: instant, rollsForward: z.boolean(), message: z.string() })
    .optional()
    .describe("For a rollback to the previous generation: which one that is."),
  frozen: extent.optional(),
  slices: z.array(sliceState).optional(),
  rowsToRead: z.number().optional(),
  nextExpiry: z.union([nextExpiry, z.null()]),
  blockers: z.array(blocker),
  ...warnedFields,
};

export const plan = mirror<Plan>("Plan")(z.object(planFields));

export const previews = z.array(
  mirror<Preview>("Preview")(
    z.object({
      ...planFields,
      withdrawal: withdrawal.optional(),
      recommendation: recommendation.optional(),
      error: failure.optional(),
    }),
  ),
);
