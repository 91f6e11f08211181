import { deliversRows, namesOf, type Selected } from "../../config/config.js";
import { FreshetError } from "../../domain/errors.js";
import type { Context } from "../context/context.js";
import { placementsOf } from "../entity/placements.js";

/** A source file whose rows or bytes a share has. */
export interface DeliveredFile {
  /** Relative to the entity's location, as `undo` takes it. */
  readonly key: string;
  readonly bytes: number;
  readonly modified: string;
  /** How many were read from it. Null where files are copied as they are. */
  readonly rows: number | null;
}

export interface FileQuery {
  /** Part of the key. */
  readonly search?: string;
  /** The last key on the page before. */
  readonly after?: string;
  /** Default: 50. */
  readonly limit?: number;
}

/** One entity's delivered files, from the state. The last key comes first, which for dated names is the newest. */
export function deliveredFiles(
  { state, config }: Context,
  selected: readonly Selected[],
  { search = "", after, limit = 50 }: FileQuery,
): DeliveredFile[] {
  const [one, another] = selected;
  if (!one || another) throw new FreshetError("usage", "Files are listed for one entity at a time.", "Name one.");
  const live = placementsOf(state, config, namesOf(one)).find(({ isCurrent }) => isCurrent)?.live;
  const { route } = one.entity;
  const hasRows = !(route instanceof FreshetError) && deliversRows(route);
  return (live ? state.ledger(live.id).find(search, after, limit) : []).map(({ key, size, modified, rows }) => ({
    key,
    bytes: size,
    modified: new Date(modified).toISOString(),
    rows: hasRows ? rows : null,
  }));
}
