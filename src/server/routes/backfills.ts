import { z } from "@hono/zod-openapi";
import { BACKFILL_STATUSES } from "../../domain/backfill.js";
import { type ConsentOptions, consentOf } from "../../domain/consent.js";
import { quoted } from "../../domain/phrases.js";
import { FreshetError } from "../../index.js";
import { errorBody, HttpError } from "../http-error.js";
import { next, pageFields, pageOf } from "../paging.js";
import { type ApiRoute, route } from "../route.js";
import { backfillDetail, backfillSummaries, managed } from "../schemas/backfills.js";
import { consent, entityQuery } from "../schemas/requests.js";

const ACTIONS = [
  ["pause", "Stop a backfill when the slice in hand ends"],
  ["resume", "Go on with a backfill that was paused or cut off"],
  ["cancel", "End a backfill; what it has published stays"],
  ["retry", "Run the slices that failed or weren't reached"],
  ["delete", "Free a backfill's shadows and what it replaced, and keep the record"],
] as const;

export const BACKFILL_ROUTES: readonly ApiRoute[] = [
  route(
    {
      method: "get",
      path: "/backfills",
      operationId: "listBackfills",
      summary: "Backfills, newest first",
      access: "viewer",
      query: entityQuery.extend({
        transfer: z.array(z.string()).optional().describe("Only these transfers. Default: all."),
        status: z.array(z.enum(BACKFILL_STATUSES)).optional(),
        search: z.string().optional().describe("Part of the id, the description or the author."),
        ...pageFields,
      }),
      responses: { 200: z.object({ backfills: backfillSummaries, next }) },
    },
    async ({ caller, engine, query: { transfer, entity, status, search, limit, after } }) => {
      if (after !== undefined && !(await caller.findBackfill(after)))
        throw new HttpError("usage", `after: There is no backfill ${quoted(after)}. Start from the first page.`);
      for (const name of transfer ?? []) caller.requireTransfer(name);
      const transfers = transfer ?? caller.transfers();
      if (transfers.length === 0) return [200, { backfills: [], next: null }];
      const wanted = { transfers, entities: entity, statuses: status, search, after, limit: limit + 1 };
      const { items, next } = pageOf((await engine.listBackfills(wanted)).backfills, limit, ({ id }) => id);
      return [200, { backfills: items, next }];
    },
  ),

  route(
    {
      method: "get",
      path: "/backfills/{id}",
      operationId: "getBackfill",
      summary: "A backfill, with its config and its slices",
      access: "viewer",
      responses: { 200: z.object({ backfill: backfillDetail }) },
    },
    async ({ engine, id }) => [200, await engine.showBackfill(id)],
  ),

  ...ACTIONS.map(([action, summary]) =>
    route<{ 200: typeof managed; 409: typeof errorBody }, unknown, ConsentOptions>(
      {
        ...(action === "delete"
          ? { method: "delete", path: "/backfills/{id}" }
          : { method: "post", path: `/backfills/{id}/${action}`, body: consent }),
        operationId: `${action}Backfill`,
        summary,
        access: "operator",
        responses: { 200: managed, 409: errorBody },
      },
      async ({ engine, id, body }) => {
        try {
          return [200, await engine.manageBackfill(action, id, consentOf(body), { defer: true })];
        } catch (error) {
          // The backfill exists and the request is sound, so it is the backfill's status that is in the way.
          throw error instanceof FreshetError && error.code === "usage" ? new HttpError("conflict", error) : error;
        }
      },
    ),
  ),
];
