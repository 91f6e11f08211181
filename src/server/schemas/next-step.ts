import { z } from "@hono/zod-openapi";
import type { Advice, NextStep } from "../../index.js";
import { mirror } from "./mirror.js";

const flag = z.boolean().optional();
const word = z.string().optional();
const names = { transfer: z.string(), entity: z.string() };
const consent = { acceptLoss: flag, keepExpired: flag, allowShrink: flag, adopt: flag, fingerprint: word };

export const nextStep = mirror<NextStep>("NextStep")(
  z.union([
    z.object({ action: z.enum(["run", "rollback", "prune"]), ...names, ...consent }),
    z.object({
      action: z.literal("backfill"),
      ...names,
      mode: z.enum(["full", "next-run", "range"]),
      from: word,
      to: word,
      reprocess: z.literal("none").optional(),
      ...consent,
    }),
    z.object({ action: z.literal("verify"), ...names, repair: flag, from: word, to: word }),
    z.object({ action: z.literal("dismiss"), ...names, gap: word }),
    z.object({ action: z.literal("undo"), ...names, run: word, clear: flag }),
    z.object({ action: z.literal("retire"), ...names, leftovers: flag, purge: flag, forget: flag, adopt: flag }),
    z.object({ action: z.enum(["unflag", "reinstate", "status", "history"]), ...names }),
    z.object({ action: z.literal("edit"), ...names, setting: word }),
    z.object({ action: z.enum(["resume", "cancel", "show"]), backfillId: z.string() }),
    z.object({ action: z.literal("retry"), backfillId: z.string(), ...consent }),
    z.object({ action: z.literal("rebuild").describe("A full backfill of the entity that the message is about.") }),
    z.object({
      action: z.literal("amend").describe("Send the same request again, with these fields."),
      ...consent,
      from: word,
      to: word,
      at: word,
      ignoreOverlap: flag,
      ignoreSchedule: flag,
      set: z.record(z.string(), z.string()).optional(),
    }),
    z.object({ action: z.literal("shell").describe("Only the command line can do it."), words: z.string() }),
  ]),
);

export const nextSteps = z.array(nextStep).readonly();

/** The fields of anything that has a message and may advise steps. */
export const adviceFields = {
  message: z.string(),
  text: z.string().optional().describe("The message without flags or commands, if it has any."),
  steps: nextSteps.optional().describe("What can be done about it, the likeliest fix first."),
};

export const advisedFields = {
  advice: z
    .array(mirror<Advice>("Advice")(z.object(adviceFields)))
    .optional()
    .describe("The text and the steps of those warnings, and other plain messages, that have any."),
};

export const warnedFields = { warnings: z.array(z.string()), ...advisedFields };
