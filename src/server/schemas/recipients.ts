import { z } from "@hono/zod-openapi";
import { ACCESS_ACTIONS, ACCESS_OUTCOMES } from "../../domain/recipient.js";
import type { Access, OpenShare, Profile, RecipientStanding } from "../../index.js";
import { mirror } from "./mirror.js";
import { texts } from "./plans.js";

export const recipient = mirror<RecipientStanding>("Recipient")(
  z.object({
    name: z.string(),
    share: z.string(),
    endpoint: z.string(),
    expiresAt: z.string().nullable(),
    createdAt: z.string(),
    createdBy: z.string(),
    status: z.enum(["active", "expired", "shareGone", "noTables"]),
    lastServedAt: z.string().nullable(),
  }),
);

export const openShare = mirror<OpenShare>("OpenShare")(z.object({ name: z.string(), tables: texts }));

export const profile = mirror<Profile>("Profile")(
  z.object({
    shareCredentialsVersion: z.literal(1),
    endpoint: z.string(),
    bearerToken: z.string(),
    expirationTime: z.string().optional(),
  }),
);

export const access = mirror<Access>("Access")(
  z.object({
    id: z.number(),
    at: z.string(),
    recipient: z.string(),
    action: z.enum(ACCESS_ACTIONS),
    subject: z.string(),
    outcome: z.enum(ACCESS_OUTCOMES),
    version: z.number().optional(),
    files: z.number().optional(),
    bytes: z.number().optional(),
    address: z.string().optional(),
  }),
);
