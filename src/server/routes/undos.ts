import { z } from "@hono/zod-openapi";
import { failureReply, failureReplySchemas } from "../failure-replies.js";
import { next, pageFields, pageOf } from "../paging.js";
import { type ApiRoute, route, scopeOf } from "../route.js";
import { entities, entityQuery, fingerprint, flag, guardFields } from "../schemas/requests.js";
import { deliveredFile, undos } from "../schemas/undos.js";

export const UNDO_ROUTES: readonly ApiRoute[] = [
  route(
    {
      method: "get",
      path: "/transfers/{name}/files",
      operationId: "listDeliveredFiles",
      summary: "The source files that one entity has delivered, from the last key to the first",
      access: "viewer",
      query: entityQuery.extend({ search: z.string().optional().describe("Part of the key."), ...pageFields }),
      responses: { 200: z.object({ files: z.array(deliveredFile), next }) },
    },
    async ({ engine, name, query: { entity, limit, ...query } }) => {
      const { files } = await engine.deliveredFiles(scopeOf(name, entity), { ...query, limit: limit + 1 });
      const { items, next } = pageOf(files, limit, ({ key }) => key);
      return [200, { files: items, next }];
    },
  ),

  route(
    {
      method: "post",
      path: "/transfers/{name}/undos",
      operationId: "undo",
      summary: "Take back what one file or one sync delivered, and answer when that is done",
      access: "operator",
      dryRunAccess: "viewer",
      body: z
        .strictObject({
          entities,
          file: z.string().optional().describe("A delivered file, relative to the entity's location."),
          run: z.string().optional().describe("The id of a sync."),
          clear: flag("Stop keeping it out, and deliver it again."),
          dryRun: flag("Count what would change, and change nothing. A viewer may."),
          fingerprint,
          allowShrink: guardFields.allowShrink,
        })
        .refine(({ file, run }) => (file === undefined) !== (run === undefined), {
          path: ["file"],
          message: "Send either this or run.",
        }),
      responses: { 200: z.object({ undos }), ...failureReplySchemas({ undos }) },
    },
    async ({ engine, name, body }) => {
      const result = await engine.undo(scopeOf(name, body.entities), body);
      return (body.dryRun ? undefined : failureReply(result.undos, result)) ?? [200, result];
    },
  ),
];
