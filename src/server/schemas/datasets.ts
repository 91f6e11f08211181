import { z } from "@hono/zod-openapi";
import {
  type DatasetBackfill,
  type DatasetEntity,
  type DatasetListing,
  type DatasetPreview,
  EFFECT_KINDS,
  type MemberText,
} from "../../index.js";
import { problems } from "./config.js";
import { mirror } from "./mirror.js";
import { decision } from "./runs.js";

const entities = z.array(
  mirror<DatasetEntity>("DatasetEntity")(
    z.object({
      transfer: z.string(),
      entity: z.string(),
      share: z.string(),
      use: z.string().nullable().describe("The dataset that the entity names, which may use this one in turn."),
    }),
  ),
);

export const dataset = mirror<DatasetListing>("Dataset")(
  z.object({ name: z.string(), use: z.string().nullable(), entities }),
);

export const datasetText = mirror<MemberText>("DatasetText")(z.object({ yaml: z.string(), revision: z.string() }));

export const datasetPreview = mirror<DatasetPreview>("DatasetPreview")(
  z.object({
    problems,
    warnings: problems,
    effects: z.array(z.object({ kind: z.enum(EFFECT_KINDS), message: z.string(), entities })),
  }),
);

export const datasetBackfill = mirror<DatasetBackfill>("DatasetBackfill")(
  decision.extend({ backfillId: z.string().nullable() }),
);
