import { z } from "@hono/zod-openapi";
import type { Exposure, Pruning } from "../../index.js";
import { mirror } from "./mirror.js";
import { adviceFields } from "./next-step.js";
import { excluded, reasonCode } from "./plans.js";
import { decision } from "./runs.js";

export const exposure = mirror<Exposure>("Exposure")(excluded.extend({ ...adviceFields, command: z.string() }));

const codes = z.array(reasonCode).optional();

export const prunes = z.array(
  mirror<Pruning>("Pruning")(
    decision.extend({
      fingerprint: z.string().optional(),
      removed: excluded.optional(),
      endsWithdrawal: z.boolean().optional(),
      cleared: codes,
      remaining: codes,
    }),
  ),
);
