import { filtersRows } from "../../../domain/entitlement.js";
import type { Generation } from "../../../domain/generation.js";
import { type Blocker, type Forecast, isEmpty } from "../../../domain/plan.js";
import type { EntitySnapshot, RunSpec } from "../../../domain/run-spec.js";
import { columnNamed } from "../../../domain/schema.js";
import { rowShrinkage, type Shrinkage } from "../../../domain/shrink.js";

/**
 * The size of a rollback for the shrink guard, if it is known before reading. One that keeps no expired rows and
 * revives no tombstone has at most the previous generation's rows.
 */
export function rollbackSizes(
  forecast: Forecast,
  { live, previous }: EntitySnapshot,
  { kind, definition }: RunSpec,
): Shrinkage[] {
  const isKnown = isEmpty(forecast.kept) && definition.deleteFlags.length === 0 && !filtersRows(definition);
  if (kind !== "rollback" || !live || !previous || !isKnown || forecast.blockers.length > 0) return [];
  return [rowShrinkage({ before: live.rows, after: previous.rows }, forecast)];
}

/**
 * Blocks a rollback to an adopted table that lacks the added column `needed`, since later runs couldn't tell its rows
 * apart.
 */
export function rollbackBlockers(previous: Generation | undefined, needed: string): Blocker[] {
  if (!previous || columnNamed(previous.columns, needed)) return [];
  return [
    {
      code: "rollback",
      message: "The previous table wasn't built from this kind of source, so runs couldn't go on from it.",
    },
  ];
}
