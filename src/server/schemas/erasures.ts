import { z } from "@hono/zod-openapi";
import { PLACE_STATUSES } from "../../domain/erasure.js";
import type { ErasedPlace, ErasureRecord } from "../../index.js";
import { mirror } from "./mirror.js";
import { advisedFields } from "./next-step.js";
import { names, texts } from "./plans.js";

const place = mirror<ErasedPlace>("ErasedPlace")(
  z.object({
    ...names,
    place: z.string(),
    status: z.enum(PLACE_STATUSES),
    rows: z.number().describe("The rows that the share lost."),
    archivedRows: z.number().describe("The entity's matching rows in the archive, older versions included."),
    notes: texts,
    ...advisedFields,
  }),
);

export const erasures = z.array(
  mirror<ErasureRecord>("ErasureRecord")(
    z.object({
      id: z.string(),
      at: z.string(),
      by: z.string(),
      transfers: texts.describe("Empty for all."),
      entities: texts.describe("Empty for all."),
      columns: texts,
      finishedAt: z.string().nullable(),
      places: z.array(place),
      keptFor: texts.describe("The entities outside the scope for which the archive keeps the rows."),
      unreached: texts,
      waitsFor: z.string().nullable(),
      ...advisedFields,
    }),
  ),
);
