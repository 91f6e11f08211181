import { ADDED_PREFIX } from "./added-columns.js";
import { type Column, foldName, TEXT } from "./type-model.js";

// A *masked* column is withheld, and the share gets a *stand-in* that is computed from it. The stand-in has a name of its
// own up to the moment that it is written, so no code can take the one for the other.

/** From the weakest to the strongest. */
export const MASKS = ["hash", "null"] as const;
export type Mask = (typeof MASKS)[number];

/** By column name. */
export type Masks = Readonly<Record<string, Mask>>;

export function maskOf(masks: Masks, name: string): Mask | undefined {
  return Object.entries(masks).find(([one]) => foldName(one) === foldName(name))?.[1];
}

/** Whether a mask hides more than another. Undefined stands for none. */
export function hidesMore(mask: Mask | undefined, other: Mask | undefined): boolean {
  return mask !== undefined && (other === undefined || MASKS.indexOf(mask) > MASKS.indexOf(other));
}

/** The names of the columns that `masks` hides more of than `others` does. */
export function maskedBeyond(masks: Masks, others: Masks): string[] {
  return Object.keys(masks).filter((name) => hidesMore(masks[name], maskOf(others, name)));
}

/** For each column, the stronger of its two masks. */
export function strongestMasks(a: Masks, b: Masks): Masks {
  const own = Object.entries(b).filter(([name, mask]) => !hidesMore(maskOf(a, name), mask));
  const others = Object.entries(a).filter(([name, mask]) => hidesMore(mask, maskOf(b, name)));
  return Object.fromEntries([...own, ...others]);
}

const prefixOf = (mask: Mask): string => `${ADDED_PREFIX}mask_${mask}_`;

export function standInFor({ name, type }: Column, mask: Mask): Column {
  return { name: prefixOf(mask) + name, type: mask === "hash" ? TEXT : type };
}

/** The column that a stand-in is computed from, and how. Undefined for any other column. */
export function behindStandIn({
  name,
}: Pick<Column, "name">): { readonly name: string; readonly mask: Mask } | undefined {
  const mask = name.startsWith(ADDED_PREFIX) ? MASKS.find((one) => name.startsWith(prefixOf(one))) : undefined;
  return mask && { name: name.slice(prefixOf(mask).length), mask };
}

export function isStandIn(column: Pick<Column, "name">): boolean {
  return behindStandIn(column) !== undefined;
}

export function isHashed(column: Pick<Column, "name">): boolean {
  return behindStandIn(column)?.mask === "hash";
}

/** A column under the name that consumers see. */
export function asInShare<Named extends Pick<Column, "name">>(column: Named): Named {
  return { ...column, name: behindStandIn(column)?.name ?? column.name };
}
