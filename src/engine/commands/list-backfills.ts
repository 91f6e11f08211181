import { namesOf, type Scope, type Selected } from "../../config/config.js";
import type { BackfillStatus } from "../../domain/backfill.js";
import { type BackfillSummary, summaryOf } from "../backfills/summary.js";
import type { Context } from "../context/context.js";

export interface BackfillQuery extends Scope {
  readonly statuses?: readonly BackfillStatus[];
  /** Part of the id, the description or the author. */
  readonly search?: string;
  /** The id of the last backfill on the previous page. */
  readonly after?: string;
  /** Default: 50. */
  readonly limit?: number;
}

/** Some entities' backfills, newest first. */
export function listBackfills(
  { state }: Context,
  selected: readonly Selected[],
  { limit = 50, ...query }: BackfillQuery,
): BackfillSummary[] {
  const entities = selected.map((one) => state.entities.find(namesOf(one)));
  return state.backfills.list({ ...query, entities, limit }).map((one) => summaryOf(state, one));
}
