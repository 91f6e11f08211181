import { z } from "@hono/zod-openapi";
import { quoted } from "../../domain/phrases.js";
import { mostUrgent } from "../../domain/standing.js";
import { HttpError } from "../http-error.js";
import { next, pageFields, pageOf } from "../paging.js";
import { type ApiRoute, route, scopeOf } from "../route.js";
import { previews } from "../schemas/plans.js";
import { entityQuery } from "../schemas/requests.js";
import { inactivePlaces, leftovers } from "../schemas/retirement.js";
import { archiveSize, calendar, transferStatus, unusedSlots } from "../schemas/transfers.js";

export const TRANSFER_ROUTES: readonly ApiRoute[] = [
  route(
    {
      method: "get",
      path: "/transfers",
      operationId: "listTransfers",
      summary:
        "State and recommendations, in the config's order; what a slow source or share hasn't told is under `unknown`",
      access: "viewer",
      query: z.strictObject(pageFields),
      responses: {
        200: z.object({
          transfers: z.array(transferStatus),
          leftovers: leftovers.readonly().describe("All are on the first page."),
          unusedSlots: unusedSlots.readonly().describe("All are on the first page. A limited token gets none."),
          archive: archiveSize.nullable().describe("Null for a token that is limited to some transfers."),
          next,
        }),
      },
    },
    async ({ backend, caller, query: { limit, after } }) => {
      const names = caller.transfers();
      if (after !== undefined && !names.includes(after))
        throw new HttpError("usage", `after: There is no transfer ${quoted(after)}. Start from the first page.`);
      const { items, next } = pageOf(names.slice(after === undefined ? 0 : names.indexOf(after) + 1), limit, String);
      const transfers = items.length > 0 ? await backend.service.status(caller.token.name, { transfers: items }) : [];
      const archive = caller.archiveSize();
      const first = after === undefined ? await caller.activity() : { leftovers: [], unusedSlots: [] };
      return [200, { transfers, leftovers: first.leftovers, unusedSlots: first.unusedSlots, archive, next }];
    },
  ),

  route(
    {
      method: "get",
      path: "/transfers/{name}",
      operationId: "getTransfer",
      summary: "A transfer's state and recommendations",
      access: "viewer",
      query: entityQuery,
      responses: { 200: transferStatus },
    },
    async ({ backend, caller, name, query }) => {
      const transfers = await backend.service.status(caller.token.name, scopeOf(name, query.entity));
      return [200, transfers[0] ?? { name, standing: mostUrgent([]), entities: [] }];
    },
  ),

  route(
    {
      method: "get",
      path: "/transfers/{name}/plan",
      operationId: "getPlan",
      summary: "What a run would do",
      access: "viewer",
      query: entityQuery,
      responses: { 200: z.object({ plans: previews, inactive: inactivePlaces.optional() }) },
    },
    async ({ engine, name, query }) => [200, await engine.plan(scopeOf(name, query.entity))],
  ),

  route(
    {
      method: "get",
      path: "/transfers/{name}/calendar",
      operationId: "getCalendar",
      summary: "Each entity's slices, against what its source still holds",
      access: "viewer",
      query: entityQuery,
      responses: { 200: z.object({ calendars: z.array(calendar) }) },
    },
    async ({ engine, name, query }) => [200, await engine.calendar(scopeOf(name, query.entity))],
  ),
];
