import { z } from "@hono/zod-openapi";
import { ROLES } from "../../index.js";
import { type ApiRoute, route } from "../route.js";
import { texts } from "../schemas/plans.js";
import { activity, archiveSize } from "../schemas/transfers.js";

export const OVERVIEW_ROUTES: readonly ApiRoute[] = [
  route(
    {
      method: "get",
      path: "/me",
      operationId: "getMe",
      summary: "The token's name, role and transfers",
      access: "viewer",
      responses: {
        200: z.object({
          name: z.string(),
          role: z.enum(ROLES),
          transfers: texts.readonly().nullable().describe("Null for all of them."),
          readOnlyConfig: z.boolean(),
        }),
      },
    },
    async ({ caller, backend: { readOnlyConfig } }) => {
      const { name, role, transfers } = caller.token;
      return [200, { name, role, transfers, readOnlyConfig }];
    },
  ),

  route(
    {
      method: "get",
      path: "/activity",
      operationId: "getActivity",
      summary: "What is going on, from the state alone; cheap enough to poll",
      access: "viewer",
      query: z.strictObject({
        check: z.literal("sources").optional().describe("Also start a check of each source, which later answers show."),
      }),
      responses: { 200: activity },
    },
    async ({ backend, caller, query }) => {
      const transfers = query.check ? caller.transfers() : [];
      if (transfers.length > 0) backend.service.checkSources(caller.token.name, { transfers });
      return [200, await caller.activity()];
    },
  ),

  route(
    {
      method: "get",
      path: "/archive",
      operationId: "getArchive",
      summary: "The archive's size, from the state alone",
      access: "viewer",
      responses: {
        200: z.object({
          archive: archiveSize.nullable().describe("Null for a token that is limited to some transfers."),
        }),
      },
    },
    async ({ caller }) => [200, { archive: caller.archiveSize() }],
  ),
];
