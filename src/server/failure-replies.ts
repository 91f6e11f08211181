import { z } from "@hono/zod-openapi";
import { adviceOf } from "../domain/advice.js";
import type { Seen } from "../domain/consent.js";
import type { Blocker, Failure, Freshet, Scope } from "../index.js";
import { errorFields } from "./http-error.js";
import { type EntityBlocker, entityBlockers } from "./schemas/plans.js";

/** What a plan, a run and a decision have in common. */
interface EntityOutcome {
  readonly entity: string;
  readonly blockers: readonly Blocker[];
  readonly error?: Failure;
}

type FailureReply<Result> =
  | readonly [409, Result & { blockers: EntityBlocker[] }]
  | readonly [502, Result & { error: z.output<typeof errorFields> }];

export function blockersOf(outcomes: readonly EntityOutcome[]): EntityBlocker[] {
  return outcomes.flatMap(({ entity, blockers }) => blockers.map((blocker) => ({ ...blocker, entity })));
}

/** The entities whose definitions aren't those that the caller saw. Checked first, so that none of a scope goes ahead. */
export async function supersededIn(engine: Freshet, scope: Scope, { fingerprint }: Seen): Promise<EntityBlocker[]> {
  if (fingerprint === undefined) return [];
  const { plans } = await engine.plan(scope, "run", { fingerprint, quick: true });
  return blockersOf(plans).filter(({ code }) => code === "superseded");
}

/** The reply when any entity is blocked, or when every one has failed. */
export function failureReply<Result extends object>(
  outcomes: readonly EntityOutcome[],
  result: Result,
): FailureReply<Result> | undefined {
  const blockers = blockersOf(outcomes);
  if (blockers.length > 0) return [409, { blockers, ...result }];
  const failure = outcomes.every(({ error }) => error) ? outcomes[0]?.error : undefined;
  return (
    failure && [502, { error: { code: failure.code, ...adviceOf(failure), alertText: failure.alertText }, ...result }]
  );
}

/** The schemas of those replies. */
export function failureReplySchemas<Shape extends z.ZodRawShape>(
  result: Shape,
): {
  409: z.ZodObject<Shape & { blockers: typeof entityBlockers }>;
  502: z.ZodObject<Shape & { error: typeof errorFields }>;
} {
  return { 409: z.object({ blockers: entityBlockers, ...result }), 502: z.object({ error: errorFields, ...result }) };
}
