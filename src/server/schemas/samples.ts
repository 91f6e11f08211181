import { z } from "@hono/zod-openapi";
import { COLUMN_EFFECTS, ROW_EFFECTS } from "../../domain/edit-effect.js";
import type { Cell, EditEffect, EntitySample } from "../../index.js";
import { mirror } from "./mirror.js";
import { blocker, failure } from "./plans.js";

const cell = mirror<Cell>("Cell")(z.union([z.string(), z.null(), z.object({ start: z.string(), length: z.number() })]));

export const sample = mirror<EntitySample>("Sample")(
  z.object({
    transfer: z.string(),
    entity: z.string(),
    holds: z.union([z.enum(["rows", "files"]), z.null()]),
    columns: z.array(z.object({ name: z.string(), type: z.string().nullable() })),
    rows: z.array(z.array(cell)),
    hasMore: z.boolean(),
    files: z.array(z.string()).optional(),
    message: z.string().nullable(),
    error: failure.optional(),
  }),
);

export const editEffect = mirror<EditEffect>("EditEffect")(
  z.object({
    when: z.enum(["nextRun", "backfill"]),
    columns: z.array(
      z.object({
        name: z.string(),
        change: z.enum(COLUMN_EFFECTS),
        before: z.string().nullable(),
        after: z.string().nullable(),
      }),
    ),
    rows: z.array(
      z.object({
        change: z.enum(ROW_EFFECTS),
        unit: z.enum(["row", "file"]),
        count: z.number(),
        columns: z.array(z.string()),
        rows: z.array(z.array(cell)),
        before: z.array(z.array(cell)).optional(),
      }),
    ),
    unknown: z.array(z.string()),
    blocker: blocker.optional(),
  }),
);
