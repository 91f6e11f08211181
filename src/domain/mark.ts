import { createHash } from "node:crypto";
import { newId } from "./ids.js";

/** The source location of a share that was adopted, and was built from none that the state or the config knows. */
export const UNKNOWN_LOCATION = "an unknown location";

/** A commit's id. Files are known by keys within a location, so it also lets a lost state tell which that was. */
export function newMark(now: number, sourceLocation: string): string {
  return `${newId(now)}_${tagOf(sourceLocation)}`;
}

export function sourceLocationOf(mark: string, candidates: readonly string[]): string {
  return candidates.find((location) => mark.endsWith(`_${tagOf(location)}`)) ?? UNKNOWN_LOCATION;
}

function tagOf(location: string): string {
  return createHash("sha256").update(location).digest("hex").slice(0, 8);
}
