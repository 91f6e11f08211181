import { changedFields, type Definition, fingerprintOf } from "../../../../domain/definition.js";
import type { Generation } from "../../../../domain/generation.js";
import type { Column } from "../../../../domain/type-model.js";
import type { EntityConfig } from "../../../entity/job-parts.js";
import { digestOf } from "../../../tasks/scratch.js";
import { heldColumns } from "../need.js";

/** Whether an edit that awaits a backfill may give any row other values. Reconciling would then rewrite them all, unasked. */
export function awaitsNewValues(live: Generation, definition: Definition): boolean {
  return changedFields(live.definition, definition).some((field) => field === "view" || field === "columns");
}

/** Whether a sync under `append` or `merge` compares the whole table, and doesn't just follow the cursor. */
export function isReconcileDue(
  { route, now }: Pick<EntityConfig, "route" | "now">,
  live: Generation,
  definition: Definition,
): boolean {
  const { changes, reconcile = changes === "log" ? "never" : "always" } = route.reading;
  if (reconcile === "never" || awaitsNewValues(live, definition)) return false;
  const age = now() - (live.position.reconciled?.at ?? Number.NEGATIVE_INFINITY);
  return reconcile === "always" || age >= reconcile || age < 0;
}

/** Whether a sync reads the changes that the source's log names, and compares the whole table if it can't. */
export function followsLog({ route }: Pick<EntityConfig, "route">, live: Generation, definition: Definition): boolean {
  return route.reading.changes === "log" && !awaitsNewValues(live, definition);
}

/**
 * Identifies all that decides what reconciling makes of the source's rows. Under another basis, unchanged rows must be
 * compared too. `all` are the source's columns. A backfill has no `live` generation.
 */
export function basisOf(
  { route, transfer }: Pick<EntityConfig, "route" | "transfer">,
  definition: Definition,
  all: readonly Column[],
  live?: Generation,
): string {
  const { reading } = route;
  const { where, select } = live?.definition ?? definition;
  return digestOf([
    fingerprintOf(definition),
    heldColumns({ definition, reading, live }, all),
    [where, select, live?.withdrawal?.where],
    [reading.partition?.column, reading.ttl, reading.onDeleted, transfer.backfill.frozenBefore],
  ]);
}
