import { z } from "@hono/zod-openapi";
import type { ErasureRecord } from "../../index.js";
import type { Caller } from "../caller.js";
import { HttpError } from "../http-error.js";
import { type ApiRoute, route } from "../route.js";
import { erasures } from "../schemas/erasures.js";
import { entities, flag } from "../schemas/requests.js";

const result = z.object({ erasures });

export const ERASURE_ROUTES: readonly ApiRoute[] = [
  route(
    {
      method: "post",
      path: "/erasures",
      operationId: "erase",
      summary: "Remove matching rows everywhere, for good, and keep them out; 202 if it is recorded and unfinished",
      access: "admin",
      body: z.strictObject({
        where: z
          .record(z.string(), z.union([z.string(), z.array(z.string()).min(1)]))
          .describe(
            "Each column, with its value or a list of which any may match. Values are text, whatever the column's type.",
          ),
        transfers: z
          .array(z.string())
          .min(1)
          .optional()
          .describe("Default: all, and any that are added later. A limited token must name its own."),
        entities,
        confirm: flag("It can't be undone, so anything but a dry run needs this."),
        dryRun: flag("Count what would go, and change nothing."),
      }),
      responses: { 200: result, 202: result },
    },
    async ({ engine, caller, body: { where, transfers, entities, confirm, dryRun } }) => {
      if (!transfers) caller.require("unlimited admin");
      for (const name of transfers ?? []) await caller.requireKnownTransfer(name);
      if (!confirm && !dryRun) throw new HttpError("usage", "confirm: This can't be undone. Send true.");
      const values = Object.fromEntries(Object.entries(where).map(([column, given]) => [column, [given].flat()]));
      const own = (await engine.erase({ transfers, entities }, { where: values, dryRun })).erasures.slice(0, 1);
      return [dryRun || own[0]?.finishedAt ? 200 : 202, { erasures: seenBy(caller, own) }];
    },
  ),
  route(
    {
      method: "get",
      path: "/erasures",
      operationId: "listErasures",
      summary: "The record of each erasure, newest first",
      access: "admin",
      responses: { 200: result },
    },
    async ({ engine, caller }) => [200, { erasures: seenBy(caller, (await engine.erasures()).erasures) }],
  ),
];

/** A limited token sees only the erasures that name none but its own transfers, and no other's name in them. */
function seenBy({ token: { transfers: own } }: Caller, all: readonly ErasureRecord[]): ErasureRecord[] {
  if (own === null) return [...all];
  const isOwn = (label: string): boolean => own.some((name) => label.startsWith(`${name}.`));
  return all
    .filter(({ transfers }) => transfers.length > 0 && transfers.every((name) => own.includes(name)))
    .map((one) => ({
      ...one,
      keptFor: [...new Set(one.keptFor.map((label) => (isOwn(label) ? label : "another transfer")))],
    }));
}
