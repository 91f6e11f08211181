import type { LogSlot } from "../../../state/log-slots.js";
import type { Scope } from "../../config/config.js";
import { FreshetError } from "../../domain/errors.js";
import type { Names } from "../../domain/run.js";
import type { Context } from "../context/context.js";
import { configured } from "../context/known-entities.js";
import { isRetired } from "../context/stoppage.js";
import { leftPlacements } from "../lifecycle/leftovers.js";
import { checkRetireRequest, type Retiring, reinstate, retire } from "../lifecycle/retire.js";
import type { RetireRequest } from "../lifecycle/retire-place.js";
import { retireSlots, slotsNear } from "../lifecycle/retire-slots.js";

/** Fails with a usage error for a request that can be refused without the state. */
export function checkRetireScope(scope: Scope, request: RetireRequest): void {
  checkRetireRequest(request);
  if (!scope.transfers?.length) throw new FreshetError("usage", "No transfer was named.", "Say which one to retire.");
}

/** Retires a scope's entities, and drops the replication slots that this leaves without a user. */
export async function retireScope(
  context: Context,
  scope: Scope,
  known: readonly Names[],
  request: RetireRequest,
): Promise<Retiring[]> {
  const isDue = (names: Names): boolean =>
    leftPlacements(context, names).length > 0 ||
    !!scope.entities?.length ||
    (!request.leftovers && configured(context.config, names) !== undefined);
  const retirements: [Retiring, LogSlot[]][] = [];
  for (const names of known.filter(isDue)) {
    const slots = slotsNear(context, names);
    retirements.push([await retire(context, names, request), slots]);
  }
  return retireSlots(context, retirements, request.dryRun ?? false);
}

/** Reinstates those of some entities that are in the config, or are retired. */
export async function reinstateScope(context: Context, known: readonly Names[]): Promise<Retiring[]> {
  const retirements: Retiring[] = [];
  for (const names of known.filter((one) => configured(context.config, one) || isRetired(context.state, one)))
    retirements.push(await reinstate(context, names));
  return retirements;
}
