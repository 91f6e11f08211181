import type { Definition } from "./definition.js";
import { selectionOf } from "./globs.js";

/** How keys delivered from one source location are named under another. */
export interface Relocation {
  /**
   * The locations are unrelated. Each file is assumed to have moved under the same key, and its absence proves nothing.
   */
  readonly moved: boolean;
  /** A file's key under the new location. Undefined when a narrowed location leaves the file outside. */
  rekey(key: string): string | undefined;
}

export function relocation(from: string, to: string): Relocation {
  const narrowedBy = remainder(from, to);
  if (narrowedBy !== undefined) {
    return { moved: false, rekey: (key) => (key.startsWith(narrowedBy) ? key.slice(narrowedBy.length) : undefined) };
  }
  const widenedBy = remainder(to, from);
  return { moved: widenedBy === undefined, rekey: (key) => `${widenedBy ?? ""}${key}` };
}

/**
 * Maps the key of a file delivered under `baseline` to its key under `current`, or to undefined if `current`'s location
 * or globs exclude the file.
 */
export function keyUnder(baseline: Definition, current: Definition): (key: string) => string | undefined {
  const { rekey } = relocation(baseline.sourceLocation, current.sourceLocation);
  const { selects } = selectionOf(current.globs);
  return (delivered) => {
    const key = rekey(delivered);
    return key !== undefined && selects(key) ? key : undefined;
  };
}

/** Whether one location is strictly inside the other, so that every file's key differs between them. */
export function areNested(a: string, b: string): boolean {
  return a !== b && !relocation(a, b).moved;
}

function remainder(outer: string, inner: string): string | undefined {
  const rest = inner.startsWith(outer) ? inner.slice(outer.length) : undefined;
  return rest?.startsWith("../") ? undefined : rest;
}
