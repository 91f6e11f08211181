import { foldName } from "../../domain/type-model.js";
import { weightOf } from "../limits.js";
import type { Path } from "../yaml-file.js";

/** The mappings whose keys are columns, in which case is ignored. */
const BY_COLUMN = ["where", "columns", "mask", "rename"];

/** A value, each part of which knows where it was written. It has `members` if it is a mapping. */
export interface Layer {
  readonly at: Path;
  readonly scalar?: unknown;
  readonly members?: ReadonlyMap<string, Layer>;
}

export function layerOf(value: unknown, at: Path): Layer {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return { at, scalar: value };
  return { at, members: new Map(Object.entries(value).map(([key, part]) => [key, layerOf(part, [...at, key])])) };
}

export function plainValue({ scalar, members }: Layer): unknown {
  return members ? Object.fromEntries([...members].map(([key, part]) => [key, plainValue(part)])) : scalar;
}

/**
 * Mappings merge by key. `exclude` adds up, so that keeping back one more column never lets another through. Anything else
 * in `upper` replaces what `lower` has.
 */
export function laidOver(lower: Layer | undefined, upper: Layer, name = ""): Layer {
  if (name === "exclude" && lower?.scalar != null && !upper.members)
    return { at: upper.at, scalar: [upper.scalar, lower?.scalar].flat() };
  if (!lower?.members || !upper.members) return upper;
  const members = new Map(lower.members);
  const overridden = new Set([...upper.members.keys()].map(foldIn(name)));
  for (const key of lower.members.keys()) {
    if (!upper.members.has(key) && overridden.has(foldIn(name)(key))) members.delete(key);
  }
  for (const [key, part] of upper.members) members.set(key, laidOver(lower.members.get(key), part, key));
  return { at: upper.at, members };
}

export function withMember(layer: Layer, key: string, member: Layer): Layer {
  return layer.members ? { ...layer, members: new Map(layer.members).set(key, member) } : layer;
}

export function without(layer: Layer, ...keys: readonly string[]): Layer {
  return layer.members
    ? { ...layer, members: new Map([...layer.members].filter(([key]) => !keys.includes(key))) }
    : layer;
}

/** Removes each `setting` or `setting.key`, where a key may have dots of its own. `found` has those that the layer had. */
export function withUnset(layer: Layer, names: readonly string[]): { rest: Layer; found: Set<string> } {
  const found = new Set<string>();
  if (names.length === 0 || !layer.members) return { rest: layer, found };
  const members = new Map(layer.members);
  for (const [setting, member] of layer.members) {
    const fold = foldIn(setting);
    const keyOf = (name: string): string => fold(name.slice(setting.length + 1));
    const held = new Set([...(member.members?.keys() ?? [])].map(fold));
    const inner = names.filter((name) => name.startsWith(`${setting}.`) && held.has(keyOf(name)));
    for (const name of inner) found.add(name);
    const gone = new Set(inner.map(keyOf));
    const kept = [...(member.members ?? [])].filter(([key]) => !gone.has(fold(key)));
    if (inner.length > 0) members.set(setting, { ...member, members: new Map(kept) });
    if (names.includes(setting) && members.delete(setting)) found.add(setting);
  }
  return { rest: { ...layer, members }, found };
}

const sizes = new WeakMap<Layer, number>();

/** Its keys and values, as `weightOf` counts them. */
export function sizeOf(layer: Layer): number {
  const size =
    sizes.get(layer) ??
    [...(layer.members ?? [])].reduce(
      (sum, [key, part]) => sum + weightOf(key) + sizeOf(part),
      plainSize(layer.scalar),
    );
  sizes.set(layer, size);
  return size;
}

function plainSize(value: unknown): number {
  const parts: unknown[] = typeof value === "object" && value !== null ? Object.values(value) : [];
  return parts.reduce((sum: number, part) => sum + plainSize(part), weightOf(value));
}

/** Everything that `withUnset` could remove. */
export function dottedNames({ members }: Layer): string[] {
  return [...(members ?? [])].flatMap(([setting, member]) => [
    setting,
    ...[...(member.members?.keys() ?? [])].map((key) => `${setting}.${key}`),
  ]);
}

/** Where the part at `path` was written, or where it would be if it isn't there. */
export function originOf(layer: Layer, path: Path): Path {
  const [step, ...rest] = path;
  const member = typeof step === "string" ? layer.members?.get(step) : undefined;
  return member ? originOf(member, rest) : [...layer.at, ...path];
}

/** The form in which two keys of this mapping are compared. */
function foldIn(name: string): (key: string) => string {
  return BY_COLUMN.includes(name) ? foldName : String;
}
