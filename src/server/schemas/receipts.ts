import { z } from "@hono/zod-openapi";
import { MASKS } from "../../domain/masks.js";
import { RECEIPT_KINDS } from "../../domain/receipt.js";
import type { ChangeCounts, Receipt } from "../../index.js";
import { where } from "./definition.js";
import { mirror } from "./mirror.js";
import { instant, names, texts } from "./plans.js";

const changeCounts = mirror<ChangeCounts>("ChangeCounts")(
  z.object({ added: z.number(), changed: z.number(), removed: z.number() }),
);

export const delivered = z.object({ rows: changeCounts, files: changeCounts.optional() });

export const receipt = mirror<Receipt>("Receipt")(
  z.object({
    id: z.number(),
    ...names,
    at: instant,
    place: z.string(),
    kind: z.enum(RECEIPT_KINDS),
    run: z.string().nullable(),
    commit: z.string().nullable(),
    ...delivered.shape,
    rowsAfter: z.number(),
    filesAfter: z.number().optional(),
    slices: texts,
    entitlement: z.object({
      select: texts.nullable(),
      exclude: texts,
      mask: z.record(z.string(), z.enum(MASKS)),
      where,
      globs: texts,
    }),
    checksum: z.string().nullable(),
  }),
);
