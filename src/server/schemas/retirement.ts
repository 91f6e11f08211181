import { z } from "@hono/zod-openapi";
import type { InactivePlace, Leftover, Retiring } from "../../index.js";
import { mirror } from "./mirror.js";
import { adviceFields } from "./next-step.js";
import { blocker, failure, names, texts, withdrawal } from "./plans.js";
import { decision } from "./runs.js";

const amount = { files: z.number(), rows: z.number().nullable() };

export const leftovers = z.array(
  mirror<Leftover>("Leftover")(
    z.object({
      ...names,
      cause: z.enum(["removed", "moved"]),
      place: z.string(),
      ...amount,
      readers: texts,
      exposed: z.boolean(),
      ...adviceFields,
      command: z.string(),
    }),
  ),
);

export const inactivePlaces = z.array(
  mirror<InactivePlace>("InactivePlace")(
    z.object({
      ...names,
      place: z.string(),
      upgraded: z.boolean(),
      withdrawal: withdrawal.optional(),
      blockers: z.array(blocker),
      warnings: texts,
      error: failure.optional(),
    }),
  ),
);

export const retirements = z.array(
  mirror<Retiring>("Retiring")(
    decision.extend({
      retired: z.boolean(),
      droppedSlots: texts.optional(),
      places: z.array(
        z.object({
          place: z.string(),
          revoked: texts,
          readable: z.boolean(),
          purged: z.object({ ...amount, generations: z.number() }).nullable(),
        }),
      ),
    }),
  ),
);
