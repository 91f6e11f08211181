import { isKeyed } from "../domain/definition.js";
import { filtersRows, selectsAll } from "../domain/entitlement.js";
import { FreshetError } from "../domain/errors.js";
import { type Config, deliversRows, type Route } from "./config.js";

/** Where a coordinator and its workers exchange files: in `workers.scratch`, the archive's store or the share's private place. */
export type ScratchPlace = "scratch" | "archive" | "share";

/** Whether the share's private place is a store of files. */
export function hasPrivateStore({ share }: Route): boolean {
  return share.holds === "files" || share.openPrivate !== undefined;
}

/** Whether the customer may see every row and column that is read for a route. */
export function withholdsNothing({ definition }: Route): boolean {
  const { pattern, deleteFlags } = definition;
  return (
    selectsAll(definition) &&
    Object.keys(definition.mask).length === 0 &&
    !filtersRows(definition) &&
    !(isKeyed(pattern) && deleteFlags.length > 0)
  );
}

/**
 * Chooses a route's scratch place. Copies of files use the private place: a worker that finds a unit there must have the
 * same share, and not just a folder of the same name. Rows use it only if nothing is withheld from the customer, and the
 * config names no store, since workers on other machines seldom reach `stateDir`.
 */
export function scratchPlaceOf({ workers, archive }: Pick<Config, "workers" | "archive">, route: Route): ScratchPlace {
  if (!deliversRows(route)) return "share";
  if (!(workers instanceof FreshetError) && workers?.scratch) return "scratch";
  return archive.isDefault && hasPrivateStore(route) && withholdsNothing(route) ? "share" : "archive";
}
