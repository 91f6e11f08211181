import { z } from "@hono/zod-openapi";
import { adviceOf } from "../../domain/advice.js";
import { consentOf } from "../../domain/consent.js";
import { supersededIn } from "../failure-replies.js";
import { idCursor, next, pageFields, pageOf } from "../paging.js";
import { type ApiRoute, route, scopeOf } from "../route.js";
import { entityBlockers } from "../schemas/plans.js";
import { entities, entityQuery, guardFields } from "../schemas/requests.js";
import { event, logLine, run } from "../schemas/runs.js";
import { transferSchedule } from "../schemas/transfers.js";

export const RUN_ROUTES: readonly ApiRoute[] = [
  route(
    {
      method: "post",
      path: "/transfers/{name}/runs",
      operationId: "startRun",
      summary: "Queue a run",
      access: "operator",
      body: z.strictObject({ entities, ...guardFields }),
      responses: { 202: z.object({ accepted: z.literal(true) }), 409: z.object({ blockers: entityBlockers }) },
    },
    async ({ backend, caller, engine, name, body }) => {
      const scope = scopeOf(name, body.entities);
      // An unknown entity is refused now, rather than found by the run.
      const stopped = await engine.stopped(scope);
      const blockers = [
        ...stopped.map((one) => ({ entity: one.entity, code: "paused" as const, ...adviceOf(one) })),
        ...(await supersededIn(engine, scope, body)),
      ];
      if (blockers.length > 0) return [409, { blockers }];
      backend.service.run(caller.token.name, scope, consentOf(body));
      return [202, { accepted: true } as const];
    },
  ),

  route(
    {
      method: "get",
      path: "/transfers/{name}/runs",
      operationId: "listRuns",
      summary: "Runs, newest first",
      access: "viewer",
      query: entityQuery.extend(pageFields),
      responses: { 200: z.object({ runs: z.array(run), next }) },
    },
    async ({ engine, name, query: { entity, limit, after } }) => {
      const { runs } = await engine.history(scopeOf(name, entity), limit + 1, { run: after });
      const { items, next } = pageOf(runs, limit, ({ id }) => id);
      return [200, { runs: items, next }];
    },
  ),

  route(
    {
      method: "get",
      path: "/transfers/{name}/runs/{id}/log",
      operationId: "getRunLog",
      summary: "A run's log; empty if the transfer has no such run",
      access: "viewer",
      query: entityQuery,
      responses: { 200: z.object({ lines: z.array(logLine) }) },
    },
    async ({ engine, name, id, query }) => [200, await engine.runLog(scopeOf(name, query.entity), id)],
  ),

  route(
    {
      method: "get",
      path: "/transfers/{name}/events",
      operationId: "listEvents",
      summary: "Events, newest first",
      access: "viewer",
      query: entityQuery.extend({ ...pageFields, after: pageFields.after.pipe(idCursor.optional()) }),
      responses: { 200: z.object({ events: z.array(event), next }) },
    },
    async ({ engine, name, query: { entity, limit, after } }) => {
      const from = { event: after === undefined ? undefined : Number(after) };
      const { events } = await engine.history(scopeOf(name, entity), limit + 1, from);
      const { items, next } = pageOf(events, limit, ({ id }) => id);
      return [200, { events: items, next }];
    },
  ),

  ...(["pause", "resume"] as const).map((action) =>
    route(
      {
        method: "post",
        path: `/transfers/{name}/schedule/${action}`,
        operationId: `${action}Schedule`,
        summary: action === "pause" ? "Stop starting scheduled runs" : "Start scheduled runs again",
        access: "operator",
        body: z.strictObject({ entities: entities.describe("The whole transfer's schedule changes all the same.") }),
        responses: { 200: z.object({ schedules: z.array(transferSchedule) }) },
      },
      async ({ engine, name, body }) => [
        200,
        await engine.setSchedulePaused(scopeOf(name, body.entities), action === "pause"),
      ],
    ),
  ),
];
