import { asNamedIn } from "../../domain/changed-names.js";
import type { Definition } from "../../domain/definition.js";
import { isWithin } from "../../domain/entitlement.js";
import { FreshetError } from "../../domain/errors.js";
import type { Generation } from "../../domain/generation.js";
import { canonicalGlobs } from "../../domain/globs.js";
import { maskedBeyond } from "../../domain/masks.js";
import { definitionsBehind } from "../../domain/pruning.js";
import { exclusions, withdrawalInForce } from "../../domain/withdrawal.js";
import type { Context } from "../context/context.js";
import { configured } from "../context/known-entities.js";
import type { Placement } from "../entity/placements.js";
import { mayHaveAged } from "../plan/window-due.js";

// An *inactive place* holds an entity's data although no run delivers there: it is a leftover, or the entity is disabled or
// retired. These functions tell from the state alone what a run still owes to one.

type Records = Pick<Context, "state" | "config">;

/** An inactive place's definition, with what the config now excludes. Undefined if the config doesn't say. */
export function excludingDefinition(
  { config }: Pick<Context, "config">,
  { names, live }: Placement,
): Definition | undefined {
  const route = configured(config, names)?.entity.route;
  if (!live || !route || route instanceof FreshetError) return undefined;
  const { select, exclude, where, mask, globs, sourceLocation } = asNamedIn(live, route.definition);
  const plain = canonicalGlobs(live.definition.globs).filter((glob) => !glob.startsWith("!"));
  // Files that are copied as they are have no rows to filter.
  const entitlement = isTable(live) ? { select, exclude, where, mask } : {};
  return { ...live.definition, ...entitlement, sourceLocation, globs: [...plain, ...exclusions(globs)] };
}

/** What a placement's record has under `applied` once the place holds nothing that `definition` excludes. */
export function appliedKey(definition: Definition | undefined): string {
  return JSON.stringify([
    definition?.select,
    definition?.where,
    exclusions(definition?.globs ?? []),
    ...(definition?.exclude ?? []),
    ...Object.entries(definition?.mask ?? {}),
  ]);
}

/** Whether an edit may have excluded some of what an inactive place holds. */
export function mayHoldExcluded(context: Records, placement: Placement): boolean {
  const { state } = context;
  const { live, generations, stored } = placement;
  const definition = excludingDefinition(context, placement);
  if (!live || !definition || stored.applied === appliedKey(definition)) return false;
  if (placement.isCurrent && state.entities.note(live.entity, "exposed") !== undefined) return true;
  const admitsMore = (used: Definition): boolean =>
    !isWithin(used, definition) ||
    maskedBeyond(definition.mask, used.mask).length > 0 ||
    exclusions(definition.globs).some((glob) => !exclusions(used.globs).includes(glob));
  // Only a file share keeps its earlier generations on the customer's side.
  return (isTable(live) ? [live] : generations).some((one) =>
    definitionsBehind(one.definition, state.generations.evidence(one.id)).some(admitsMore),
  );
}

/** Whether a place may still have an earlier release's tombstones or withheld values. */
export function needsUpgrade({ state }: Records, { live, place }: Placement): boolean {
  if (!live || !isTable(live)) return false;
  return (!live.archived && live.mark !== null) || state.entities.note(live.entity, "upgradeDue") === place;
}

export function isUpdateDue(context: Records & Pick<Context, "now">, placement: Placement): boolean {
  const { live, stored, isCurrent } = placement;
  if (!live) return false;
  const definition = excludingDefinition(context, placement);
  const hasEnded =
    live.withdrawal !== null && !withdrawalInForce(live, context.now(), context.config.archive.keepUnusedFor);
  const mayBeReverted = stored.applied === undefined ? isCurrent && live.withdrawal !== null : true;
  const isEdited = mayBeReverted && definition !== undefined && stored.applied !== appliedKey(definition);
  return (
    stored.applied === UNFINISHED ||
    hasEnded ||
    isEdited ||
    mayHaveAged(context.state, live, context.now()) ||
    needsUpgrade(context, placement) ||
    mayHoldExcluded(context, placement)
  );
}

/** A placement's `applied` while an update of the place has begun and hasn't ended. */
export const UNFINISHED = "";

export function isTable({ columns }: Generation): boolean {
  return columns.length > 0;
}
