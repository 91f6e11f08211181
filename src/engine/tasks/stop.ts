/** Why a backfill stops before its work is done. With `yield` it lets a waiting run go first, and then plans again. */
export type Stop =
  { readonly kind: "yield" } | { readonly kind: "paused" } | { readonly kind: "cancelled"; readonly message: string };

/** Asks the state whether a backfill should stop now. It gives `yield` only if `mayYield`. */
export type StopCheck = (mayYield: boolean) => Stop | undefined;

/** The result of a step that a backfill can stop in. */
export type Stoppable<Value> = { readonly kind: "done"; readonly value: Value } | Stop;

export function done<Value>(value: Value): Stoppable<Value> {
  return { kind: "done", value };
}
