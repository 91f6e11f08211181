import { z } from "@hono/zod-openapi";
import { consentOf } from "../../domain/consent.js";
import { blockersOf, failureReply, failureReplySchemas, supersededIn } from "../failure-replies.js";
import { type ApiRoute, route, scopeOf } from "../route.js";
import { entityBlockers, previews } from "../schemas/plans.js";
import { prunes } from "../schemas/pruning.js";
import {
  backfillBody,
  consent,
  dryRun,
  entities,
  entityQuery,
  fingerprint,
  guardFields,
  quick,
} from "../schemas/requests.js";
import { dismissals, flags, run, verification } from "../schemas/runs.js";

const dryRunResult = z.object({ plans: previews, blockers: entityBlockers });
const runsOrFlags = { runs: z.array(run).optional(), flags: flags.optional() };

export const DECISION_ROUTES: readonly ApiRoute[] = [
  route(
    {
      method: "post",
      path: "/transfers/{name}/backfills",
      operationId: "requestBackfill",
      summary:
        'Flag "backfill on next run", which gives `flags`, or start a full or range backfill, which gives `runs`',
      access: "operator",
      dryRunAccess: "viewer",
      body: backfillBody,
      responses: { 200: dryRunResult, 202: z.object(runsOrFlags), ...failureReplySchemas(runsOrFlags) },
    },
    async ({ engine, reader, name, body }) => {
      const { mode, from, to } = body;
      const scope = scopeOf(name, body.entities);
      const request = { ...body, ...consentOf(body), range: mode === "range" ? { from, to } : undefined };
      if (body.dryRun) {
        const { plans } = await (mode === "next-run"
          ? reader().plan(scope, "nextRun", { ...consentOf(body), quick: body.quick })
          : reader().plan(scope, "backfill", request));
        return [200, { plans, blockers: blockersOf(plans) }];
      }
      if (mode === "next-run") {
        const blockers = await supersededIn(engine, scope, body);
        if (blockers.length > 0) return [409, { blockers, flags: [] }];
        const result = await engine.flag(scope, consentOf(body), body.description);
        return failureReply(result.flags, result) ?? [202, result];
      }
      if (engine.entities(scope).length > 1) {
        // The engine stores each entity's as it passes the gate, and none may start if another is blocked.
        const blockers = blockersOf((await engine.plan(scope, "backfill", { ...request, quick: true })).plans);
        if (blockers.length > 0) return [409, { blockers, runs: [] }];
      }
      const result = await engine.submitBackfill(scope, request);
      // A blocker can appear after that check. What is stored by then will run, so the answer can't be a refusal.
      const isUnderWay = result.runs.some(({ status }) => status === "scheduled");
      return (isUnderWay ? undefined : failureReply(result.runs, result)) ?? [202, result];
    },
  ),

  route(
    {
      method: "delete",
      path: "/transfers/{name}/backfills/next-run",
      operationId: "clearNextRun",
      summary: 'Take back "backfill on next run"',
      access: "operator",
      query: entityQuery,
      responses: { 200: z.object({ flags }), ...failureReplySchemas({ flags }) },
    },
    async ({ engine, name, query }) => {
      const result = await engine.unflag(scopeOf(name, query.entity));
      return failureReply(result.flags, result) ?? [200, result];
    },
  ),

  route(
    {
      method: "post",
      path: "/transfers/{name}/rollback",
      operationId: "rollBack",
      summary: "Queue taking back the latest backfill",
      access: "operator",
      dryRunAccess: "viewer",
      body: consent.safeExtend({ entities, dryRun, quick }),
      responses: { 200: dryRunResult, 202: z.object({ plans: previews }), ...failureReplySchemas({ plans: previews }) },
    },
    async ({ backend, caller, reader, name, body }) => {
      const scope = scopeOf(name, body.entities);
      const { plans } = await reader().plan(scope, "rollback", {
        ...consentOf(body),
        quick: body.quick || !body.dryRun,
      });
      if (body.dryRun) return [200, { plans, blockers: blockersOf(plans) }];
      const refused = failureReply(plans, { plans });
      if (refused) return refused;
      backend.service.rollback(caller.token.name, scope, consentOf(body));
      return [202, { plans }];
    },
  ),

  route(
    {
      method: "post",
      path: "/transfers/{name}/dismissals",
      operationId: "dismiss",
      summary: "Accept the current definition without a rebuild, or some gaps",
      access: "operator",
      body: z.strictObject({
        entities,
        fingerprint,
        note: z.string().describe("Why, for the history."),
        gaps: z.array(z.string()).min(1).optional().describe("Slices, or `FROM..TO`, that can't be filled."),
      }),
      responses: { 200: z.object({ dismissals }), ...failureReplySchemas({ dismissals }) },
    },
    async ({ engine, name, body: { note, gaps, ...body } }) => {
      const scope = scopeOf(name, body.entities);
      const result = await (gaps ? engine.dismissGaps(scope, gaps, note) : engine.dismiss(scope, note, body));
      return failureReply(result.dismissals, result) ?? [200, result];
    },
  ),

  route(
    {
      method: "post",
      path: "/transfers/{name}/prunes",
      operationId: "prune",
      summary: "Remove excluded files, rows and columns, and answer when that is done",
      access: "operator",
      dryRunAccess: "viewer",
      body: z.strictObject({ entities, dryRun, fingerprint, allowShrink: guardFields.allowShrink }),
      responses: { 200: z.object({ prunes }), ...failureReplySchemas({ prunes }) },
    },
    async ({ engine, name, body }) => {
      const result = await engine.prune(scopeOf(name, body.entities), body);
      return (body.dryRun ? undefined : failureReply(result.prunes, result)) ?? [200, result];
    },
  ),

  route(
    {
      method: "post",
      path: "/transfers/{name}/verifications",
      operationId: "verify",
      summary: "Compare source and share, and answer when that is done",
      access: "operator",
      dryRunAccess: "viewer",
      body: consent.safeExtend({
        entities,
        repair: z.boolean().optional().describe("Redo what differs."),
        from: z.string().optional().describe("Compare only from this hour, day or month."),
        to: z.string().optional().describe("And up to this one, included."),
        dryRun: dryRun.describe("Give the plans of a repair, and compare nothing. A viewer may."),
        quick,
      }),
      responses: { 200: dryRunResult.partial().extend({ verifications: z.array(verification).optional() }) },
    },
    async ({ engine, reader, name, body }) => {
      const { from, to, repair } = body;
      const scope = scopeOf(name, body.entities);
      const request = { ...consentOf(body), range: (from ?? to) === undefined ? undefined : { from, to } };
      if (!body.dryRun) return [200, await engine.verify(scope, { ...request, repair })];
      const { plans } = await reader().plan(scope, "repair", request);
      return [200, { plans, blockers: blockersOf(plans) }];
    },
  ),
];
