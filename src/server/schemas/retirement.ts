import { z } from "@hono/zod-openapi";
import type { Leftover, Retiring } from "../../index.js";
import { mirror } from "./mirror.js";
import { names, texts } from "./plans.js";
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
      message: z.string(),
      command: z.string(),
    }),
  ),
);

export const retirements = z.array(
  mirror<Retiring>("Retiring")(
    decision.extend({
      retired: z.boolean(),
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
