import { z } from "@hono/zod-openapi";
import { FreshetError } from "../../index.js";
import { errorBody, HttpError } from "../http-error.js";
import { next, pageFields, pageOf } from "../paging.js";
import { type ApiRoute, route } from "../route.js";
import { access, openShare, profile, recipient } from "../schemas/recipients.js";

/** A share may have the tables of any transfer, so these are for no limited token. */
export const RECIPIENT_ROUTES: readonly ApiRoute[] = [
  route(
    {
      method: "get",
      path: "/recipients",
      operationId: "listRecipients",
      summary: "Delta Sharing recipients, and the shares that can have them",
      access: "unlimited admin",
      responses: {
        200: z.object({
          recipients: z.array(recipient),
          revoked: z.array(z.string()).describe("The names of former recipients, which the access log still has."),
          shares: z.array(openShare),
          endpoint: z.string().nullable().describe("The default for a new recipient, if `publicUrl` is set."),
        }),
      },
    },
    async ({ backend }) => [200, backend.recipients.list()],
  ),

  route(
    {
      method: "post",
      path: "/recipients",
      operationId: "addRecipient",
      summary: "Add a recipient; the answer is its profile, which can't be had again",
      access: "unlimited admin",
      body: z.strictObject({
        name: z.string(),
        share: z.string(),
        endpoint: z
          .string()
          .optional()
          .describe("Where the recipient reaches the service. Default: under `publicUrl`."),
        expires: z.string().optional().describe("A duration, a date or time in UTC, or `never`. Default: 365d."),
      }),
      responses: { 200: profile, 422: errorBody },
    },
    async ({ backend, caller, body: { name, ...request } }) => {
      try {
        return [200, backend.recipients.add(name, request, caller.token.name)];
      } catch (error) {
        const isUnset = error instanceof FreshetError && error.code === "unsetVariable";
        throw isUnset ? new HttpError("config", error.message) : error;
      }
    },
  ),

  route(
    {
      method: "delete",
      path: "/recipients/{name}",
      operationId: "revokeRecipient",
      summary: "End a recipient's token at once",
      access: "unlimited admin",
      responses: { 200: z.object({ revoked: z.string() }) },
    },
    async ({ backend, caller, name }) => [200, backend.recipients.revoke(name, caller.token.name)],
  ),

  route(
    {
      method: "get",
      path: "/accesses",
      operationId: "listAccesses",
      summary: "What recipients have asked for, newest first",
      access: "unlimited admin",
      query: z.strictObject({
        recipient: z.string().optional(),
        limit: pageFields.limit,
        after: z.coerce.number().int().optional().describe("The `next` of the page before."),
      }),
      responses: { 200: z.object({ accesses: z.array(access), next }) },
    },
    async ({ backend, query }) => {
      const { accesses } = backend.recipients.accesses({ ...query, limit: query.limit + 1 });
      const page = pageOf(accesses, query.limit, ({ id }) => id);
      return [200, { accesses: page.items, next: page.next }];
    },
  ),
];
