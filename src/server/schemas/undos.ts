import { z } from "@hono/zod-openapi";
import type { DeliveredFile, Undoing } from "../../index.js";
import { mirror } from "./mirror.js";
import { instant, texts } from "./plans.js";
import { decision } from "./runs.js";

export const deliveredFile = mirror<DeliveredFile>("DeliveredFile")(
  z.object({
    key: z.string(),
    bytes: z.number(),
    modified: instant,
    rows: z.number().nullable().describe("Null where files are copied as they are."),
  }),
);

export const undos = z.array(
  mirror<Undoing>("Undoing")(
    decision.extend({
      fingerprint: z.string().optional(),
      message: z.string().optional(),
      files: texts.optional(),
      restored: texts.optional(),
      rows: z.object({ removed: z.number(), added: z.number() }).nullish(),
    }),
  ),
);
