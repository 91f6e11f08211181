import { foldName } from "../../domain/column-type.js";
import type { Path } from "../yaml-file.js";

/** The mappings whose keys are columns, in which case is ignored. */
const BY_COLUMN = ["where", "columns"];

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

/** Mappings merge by key. Anything else in `upper` replaces what `lower` has. */
export function laidOver(lower: Layer | undefined, upper: Layer, name = ""): Layer {
  if (!lower?.members || !upper.members) return upper;
  const members = new Map(lower.members);
  for (const key of upper.members.keys()) {
    for (const other of keysLike(lower, key, name)) if (other !== key) members.delete(other);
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

/** Removes `setting` or `setting.key`, where a key may have dots of its own. Undefined if the layer has no such thing. */
export function withUnset(layer: Layer, dotted: string): Layer | undefined {
  const [setting = "", ...steps] = dotted.split(".");
  const member = layer.members?.get(setting);
  if (!member) return undefined;
  if (steps.length === 0) return without(layer, setting);
  const keys = keysLike(member, steps.join("."), setting);
  return keys.length > 0 ? withMember(layer, setting, without(member, ...keys)) : undefined;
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

function keysLike({ members }: Layer, key: string, name: string): string[] {
  const fold = BY_COLUMN.includes(name) ? foldName : String;
  return [...(members?.keys() ?? [])].filter((other) => fold(other) === fold(key));
}
