import { z } from "@hono/zod-openapi";
import { SAMPLE_ROWS } from "../../domain/sample.js";
import { type ApiRoute, route, scopeOf } from "../route.js";
import { entityQuery } from "../schemas/requests.js";
import { sample } from "../schemas/samples.js";

export const SAMPLE_ROUTES: readonly ApiRoute[] = [
  route(
    {
      method: "get",
      path: "/transfers/{name}/samples",
      operationId: "listSamples",
      summary: "Each entity's columns and first rows, read from the share itself",
      access: "admin",
      query: entityQuery.extend({
        rows: z.coerce
          .number()
          .int()
          .min(1)
          .max(SAMPLE_ROWS.most)
          .default(SAMPLE_ROWS.usual)
          .describe("The most to give."),
      }),
      responses: { 200: z.object({ samples: z.array(sample) }) },
    },
    async ({ reader, name, query: { entity, rows } }) => [200, await reader().sample(scopeOf(name, entity), { rows })],
  ),
];
