import type { Fence } from "../../src/ports/object-store.js";
import { ifMatch } from "./versions.js";

export interface Conditions {
  readonly IfMatch?: string;
  readonly IfNoneMatch?: "*";
}

/** Checks the fence, and gives the conditions of a request that makes a file visible. Call it for each attempt. */
export function passFence(fence: Fence | undefined): Conditions {
  if (!fence) return {};
  fence.check();
  return fence.replaces === null ? { IfNoneMatch: "*" } : { IfMatch: ifMatch(fence.replaces) };
}

/** A fence's conditions as headers, for a request that doesn't go through the SDK. */
export function asHeaders({ IfMatch, IfNoneMatch }: Conditions): Record<string, string> {
  return { ...(IfMatch && { "if-match": IfMatch }), ...(IfNoneMatch && { "if-none-match": IfNoneMatch }) };
}
