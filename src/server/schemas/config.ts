import { z } from "@hono/zod-openapi";
import type { EditPreview, Problem, TransferText } from "../../index.js";
import { mirror } from "./mirror.js";
import { recommendation } from "./plans.js";
import { editEffect } from "./samples.js";

export const problems = z.array(
  mirror<Problem>("Problem")(
    z.object({ file: z.string(), line: z.number(), column: z.number(), field: z.string(), message: z.string() }),
  ),
);

export const transferText = mirror<TransferText>("TransferText")(
  z.object({ transfer: z.string(), yaml: z.string(), revision: z.string() }),
);

export const editPreview = mirror<EditPreview>("EditPreview")(
  z.object({
    problems,
    warnings: problems,
    entities: z.array(
      z.object({
        name: z.string(),
        change: z.enum(["added", "removed", "kept"]),
        recommendation: z.union([recommendation, z.null()]),
        effects: z.array(editEffect),
      }),
    ),
  }),
);
