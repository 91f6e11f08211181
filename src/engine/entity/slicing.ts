import type { State } from "../../../state/state.js";
import type { Selected } from "../../config/config.js";
import { FreshetError } from "../../domain/errors.js";
import type { SliceState } from "../../domain/slice-state.js";
import { Slicing } from "../../domain/slicing.js";

export function slicingOf({ transfer, entity: { route } }: Selected): Slicing {
  if (route instanceof FreshetError) return new Slicing(undefined, transfer.timezone, "");
  return new Slicing(route.reading.partition, transfer.timezone, route.location);
}

export function sliceStates(state: State, id: string): SliceState[] {
  return state.slices.of(id).map(({ staging: _staging, ...slice }) => slice);
}
