import type { State } from "../../../state/state.js";
import type { Selected } from "../../config/config.js";
import { FreshetError } from "../../domain/errors.js";
import type { SliceState } from "../../domain/slice-state.js";
import { Slicing } from "../../domain/slicing.js";

/** How an entity's data is divided into slices. Without a usable route, it has no partition. */
export function slicingOf({ transfer, entity: { route } }: Selected): Slicing {
  if (route instanceof FreshetError) return new Slicing(undefined, transfer.timezone, "");
  return new Slicing(route.reading.partition, transfer.timezone, route.location);
}

/** A backfill's slices as users see them, without their staging data. */
export function sliceStates(state: State, id: string): SliceState[] {
  return state.slices.of(id).map(({ staging: _staging, ...slice }) => slice);
}
