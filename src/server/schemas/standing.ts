import { z } from "@hono/zod-openapi";
import { CONCERN_CODES, STANDING_CODES } from "../../domain/standing.js";
import { UPCOMING_ACTIONS } from "../../domain/upcoming-run.js";
import type { Standing } from "../../index.js";
import { mirror } from "./mirror.js";
import { adviceFields } from "./next-step.js";
import { blocker, failure, texts } from "./plans.js";

const concern = z.object({
  code: z.enum(CONCERN_CODES),
  label: z.string(),
  needsAttention: z.boolean(),
  summary: z.string(),
  of: z.enum(["run", "backfill"]).optional().describe("Which run a failure or a blocker is of."),
  run: z.string().optional().describe("The id of the past run that it is about."),
  error: failure.optional(),
  blockers: z.array(blocker),
  unknown: z.array(z.object(adviceFields)),
  explanation: z.string().optional(),
});

export const standing = mirror<Standing>("Standing")(
  z.object({
    code: z.enum(STANDING_CODES).describe("`running` during a run, and otherwise the first concern, if there is one."),
    label: z.string(),
    needsAttention: z.boolean(),
    concerns: z.array(concern).describe("The most urgent first."),
    nextRun: z.object({ action: z.enum(UPCOMING_ACTIONS), message: z.string() }),
    consent: z
      .object({
        onExpired: z.enum(["drop", "keep"]).optional(),
        allowShrink: z.boolean().optional(),
        adopt: z.boolean().optional(),
        givenBy: texts,
        inForce: z.boolean().describe("False once the definition has been edited."),
        message: z.string(),
      })
      .nullable()
      .describe("The consent that a flag holds for its backfill."),
  }),
);
