import { createHash } from "node:crypto";
import type { Definition } from "./definition.js";
import { newId } from "./ids.js";

/** What stands in an adopted share's definition for a setting that neither the state nor the config knows. */
export const UNKNOWN_LOCATION = "an unknown location";
const UNKNOWN_CURSOR = "the former cursor";

const HISTORY = { none: "n", byCursor: "c", other: "h" } as const;

/**
 * A commit's id. It also tells a lost state what that needs to count loss: from which source location the keys are,
 * and whether the share keeps history.
 */
export function newMark(now: number, { sourceLocation, pattern, cursor }: Definition): string {
  const history = pattern === "overwrite" ? HISTORY.none : cursor === null ? HISTORY.other : HISTORY.byCursor;
  return `${newId(now)}_${tagOf(sourceLocation)}_${history}`;
}

/** The best guess at what built a share: the current definition, corrected by its mark and by what is still `known`. */
export function definitionBehind(mark: string, current: Definition, known: readonly Definition[]): Definition {
  const [tag, history] = mark.split("_").slice(-2);
  const source = [...known, current].find(({ sourceLocation }) => tagOf(sourceLocation) === tag);
  const kept = current.pattern === "overwrite" ? "append" : current.pattern;
  return {
    ...current,
    sourceLocation: source?.sourceLocation ?? UNKNOWN_LOCATION,
    pattern: history === HISTORY.none ? "overwrite" : kept,
    cursor: history === HISTORY.byCursor ? (source?.cursor ?? current.cursor ?? UNKNOWN_CURSOR) : current.cursor,
  };
}

function tagOf(location: string): string {
  return createHash("sha256").update(location).digest("hex").slice(0, 8);
}
