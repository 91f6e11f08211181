import { createHash } from "node:crypto";
import type { Definition } from "./definition.js";
import { newId } from "./ids.js";

/** The source location in an adopted share's definition, when neither the state nor the config knows the real one. */
export const UNKNOWN_LOCATION = "an unknown location";
const UNKNOWN_CURSOR = "the former cursor";

const HISTORY = { none: "n", byCursor: "c", other: "h" } as const;

/**
 * A new commit id. It ends in a hash of the source location, and a letter for whether the share keeps history. If the
 * state is lost, adoption needs both to count loss. Before those comes the number of `erasures` that hold, if any do.
 */
export function newMark(now: number, { sourceLocation, pattern, cursor }: Definition, erasures: number = 0): string {
  const history = pattern === "overwrite" ? HISTORY.none : cursor === null ? HISTORY.other : HISTORY.byCursor;
  return `${newId(now)}${erasures > 0 ? `_x${erasures}` : ""}_${tagOf(sourceLocation)}_${history}`;
}

/** How many erasures held for an entity when its share got a mark. */
export function erasuresIn(mark: string | null | undefined): number {
  return Number(/_x(\d+)_[0-9a-f]{8}_\w$/.exec(mark ?? "")?.[1] ?? 0);
}

/**
 * The best guess at the definition that built a share: `current`, corrected by the share's mark and by the `known`
 * definitions.
 */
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
