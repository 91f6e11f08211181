import { setImmediate } from "node:timers/promises";

let ending: Promise<void> | undefined;

/** Resolves once the event loop has handled the I/O that is ready. All who wait for it resume together. */
export function endOfTurn(): Promise<void> {
  ending ??= setImmediate().then(() => {
    ending = undefined;
  });
  return ending;
}
