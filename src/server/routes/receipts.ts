import { z } from "@hono/zod-openapi";
import { parseSlice } from "../../domain/slices.js";
import { idCursor, next, pageFields, pageOf } from "../paging.js";
import { type ApiRoute, route, scopeOf } from "../route.js";
import { receipt } from "../schemas/receipts.js";
import { entityQuery } from "../schemas/requests.js";

const period = z
  .string()
  .refine((text) => parseSlice(text) !== undefined, "Expected an hour, a day or a month, such as 2026-09-03.")
  .optional();

export const RECEIPT_ROUTES: readonly ApiRoute[] = [
  route(
    {
      method: "get",
      path: "/transfers/{name}/receipts",
      operationId: "listReceipts",
      summary: "What the customer got and when",
      access: "viewer",
      findsRemoved: true,
      query: entityQuery.extend({
        from: period.describe("The first hour, day or month of delivery, in the transfer's time zone."),
        to: period.describe("The last one."),
        order: z.enum(["oldest", "newest"]).default("oldest").describe("Which come first."),
        ...pageFields,
        after: pageFields.after.pipe(idCursor.optional()),
      }),
      responses: { 200: z.object({ receipts: z.array(receipt), next }) },
    },
    async ({ engine, name, query: { entity, from, to, order, limit, after } }) => {
      const query = { from, to, order, after: after === undefined ? undefined : Number(after), limit: limit + 1 };
      const { items, next } = pageOf(
        (await engine.receipts(scopeOf(name, entity), query)).receipts,
        limit,
        ({ id }) => id,
      );
      return [200, { receipts: items, next }];
    },
  ),
];
