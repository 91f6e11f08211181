import { z } from "@hono/zod-openapi";
import { REPROCESS, SLICE_ORDERS } from "../../domain/backfill.js";
import { type ConsentOptions, FINGERPRINT } from "../../domain/consent.js";
import type { BackfillRequest, Consent } from "../../index.js";
import { mirror } from "./mirror.js";

export const flag = (description: string): z.ZodOptional<z.ZodBoolean> => z.boolean().optional().describe(description);

export const entities = z
  .array(z.string())
  .min(1, "Name at least one, or leave it out for all.")
  .optional()
  .describe("Only these entities. Default: all.");

export const entityQuery = z.strictObject({ entity: entities });

export const dryRun = flag("Give the plans and their blockers, and change nothing. A viewer may.");

export const quick = flag("In a dry run, read no rows, and so leave some figures and blockers unknown.");

export const oneFingerprint = z
  .string()
  .regex(FINGERPRINT, "Expected a fingerprint, or at least its first 12 characters.");

export const fingerprint = z
  .union([oneFingerprint, z.array(oneFingerprint)])
  .optional()
  .describe("Of each entity's definition, as a plan or the status gave it. An entity that now has another is refused.");

export const guardFields = {
  fingerprint,
  allowShrink: flag("Go past the shrink guard."),
  adopt: flag("Replace data in the share that this state didn't write."),
};

export const consent = z
  .strictObject({
    acceptLoss: flag("Give up what the source has expired."),
    keepExpired: flag("Carry over what the source has expired."),
    ...guardFields,
    forgetErasures: flag("With adopt, deliver again the rows of erasures that the state has lost."),
  } satisfies Record<keyof ConsentOptions, z.ZodType>)
  .refine(({ acceptLoss, keepExpired }) => !(acceptLoss && keepExpired), {
    path: ["acceptLoss"],
    message: "It can't be used with keepExpired.",
  });

const rangeFields = {
  from: z.string().optional().describe("The first hour, day or month to redo."),
  to: z.string().optional().describe("The last one, included."),
};

const controlFields = {
  order: z.enum(SLICE_ORDERS).optional().describe("Which slices go first. Default: newest."),
  sequential: flag("Oldest first, each published before the next is read, stopping at a failure."),
  maxActive: z.int().min(1).optional().describe("How many slices are read at once. Default: 1."),
  reprocess: z.enum(REPROCESS).optional().describe("Of the slices already loaded, which to redo. Default: completed."),
  at: z.string().optional().describe("When to start: ISO 8601, in the transfer's time zone unless it has an offset."),
  set: z
    .record(z.string(), z.union([z.string(), z.number()]).transform(String))
    .optional()
    .describe("Settings outside the definition, for this backfill."),
  ignoreOverlap: flag("Go ahead although an unfinished backfill has some of the same slices."),
  ignoreSchedule: flag("Go ahead although a scheduled run is due meanwhile."),
};

const REFUSED_FIELDS = { "next-run": { ...rangeFields, ...controlFields }, full: rangeFields, range: {} };

export interface BackfillBody extends ConsentOptions, Omit<BackfillRequest, "range" | keyof Consent> {
  readonly mode: keyof typeof REFUSED_FIELDS;
  readonly entities?: readonly string[];
  readonly dryRun?: boolean;
  readonly quick?: boolean;
  readonly from?: string;
  readonly to?: string;
}

export const backfillBody = mirror<BackfillBody>("BackfillRequest")(
  consent
    .safeExtend({
      mode: z.enum(["next-run", "full", "range"]),
      entities,
      dryRun,
      quick,
      description: z.string().optional().describe("What it is for."),
      ...rangeFields,
      ...controlFields,
    })
    .superRefine((body, context) => {
      for (const [field, value] of Object.entries(body)) {
        if (field in REFUSED_FIELDS[body.mode] && value !== false)
          context.addIssue({ code: "custom", path: [field], message: `It can't be used with the mode ${body.mode}.` });
      }
    }),
);
