import { z } from "@hono/zod-openapi";
import { quoted } from "../../domain/phrases.js";
import type { Retiring } from "../../index.js";
import { failureReply, failureReplySchemas } from "../failure-replies.js";
import { HttpError } from "../http-error.js";
import { type ApiRoute, route, scopeOf } from "../route.js";
import { dryRun, entities, entityQuery, flag } from "../schemas/requests.js";
import { retirements } from "../schemas/retirement.js";

const responses = { 200: z.object({ retirements }), ...failureReplySchemas({ retirements }) };

export const RETIREMENT_ROUTES: readonly ApiRoute[] = [
  route(
    {
      method: "post",
      path: "/transfers/{name}/retirement",
      operationId: "retire",
      summary: "Stop it and revoke access, and with `purge` remove all that Freshet wrote; it answers when done",
      access: "admin",
      findsRemoved: true,
      body: z.strictObject({
        entities,
        purge: flag("Also remove the live data, previous generations and shadows."),
        leftovers: flag("Only what is listed under `leftovers`."),
        forget: flag("With `leftovers`: take them out of the state, and leave the share alone."),
        adopt: flag("Purge even where the state doesn't know the share's last commit."),
        confirm: z.string().optional().describe("The transfer's name. `purge` and `forget` need it."),
        dryRun,
      }),
      responses,
    },
    async ({ engine, name, body: { entities, confirm, ...request } }) => {
      if ((request.purge || request.forget) && !request.dryRun && confirm !== name)
        throw new HttpError("usage", `confirm: This can't be undone. Send the transfer's name, ${quoted(name)}.`);
      return reply(await engine.retire(scopeOf(name, entities), request));
    },
  ),

  route(
    {
      method: "delete",
      path: "/transfers/{name}/retirement",
      operationId: "reinstate",
      summary: "Take a retirement back",
      access: "admin",
      findsRemoved: true,
      query: entityQuery,
      responses,
    },
    async ({ engine, name, query }) => reply(await engine.reinstate(scopeOf(name, query.entity))),
  ),
];

type Result = { retirements: Retiring[] };

/** One entity that keeps its grants is a failure, however the others fared. */
function reply(result: Result): NonNullable<ReturnType<typeof failureReply<Result>>> | readonly [200, Result] {
  const unsuccessful = result.retirements.filter(({ status }) => status !== "succeeded");
  return failureReply(unsuccessful, result) ?? [200, result];
}
