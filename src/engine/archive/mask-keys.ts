import { randomBytes } from "node:crypto";
import type { State } from "../../../state/state.js";

/** A share, by its name in the config and the place of its root. */
export interface ShareIdentity {
  readonly name: string;
  readonly place: string;
}

interface ShareKey {
  readonly name: string;
  readonly places: readonly string[];
  readonly key: string;
}

/**
 * The secret under which a share's columns are hashed. A share that is renamed, or moved, keeps its secret, so that its
 * old rows still join its new ones. Without `mayStore`, a share that has none gets one that isn't kept.
 */
export function maskKeyOf(state: State, { name, place }: ShareIdentity, mayStore: boolean): Buffer {
  const find = (): Buffer => {
    const keys = keysIn(state);
    const known = keyAmong(keys, { name, place });
    const key = known?.key ?? randomBytes(32).toString("hex");
    if (mayStore && !(known?.name === name && known.places.includes(place))) {
      const own = { name, places: [...new Set([...(known?.places ?? []), place])], key };
      state.setFact("maskKeys", JSON.stringify([own, ...keys.filter((one) => one !== known)]));
    }
    return Buffer.from(key, "hex");
  };
  return mayStore ? state.transaction(find) : find();
}

export function hasMaskKey(state: State, share: ShareIdentity): boolean {
  return keyAmong(keysIn(state), share) !== undefined;
}

function keysIn(state: State): ShareKey[] {
  return JSON.parse(state.fact("maskKeys") ?? "[]") as ShareKey[];
}

function keyAmong(keys: readonly ShareKey[], { name, place }: ShareIdentity): ShareKey | undefined {
  return keys.find(({ places }) => places.includes(place)) ?? keys.find((one) => one.name === name);
}
