import type { Blocker, Failure } from "../index.js";

export const EXIT = { done: 0, failed: 1, usage: 2, attention: 3, blocked: 4 } as const;

/** For runs, plans and decisions alike. A failure outranks a blocker. */
export function exitCodeOf(
  outcomes: readonly { readonly error?: Failure; readonly blockers?: readonly Blocker[] }[],
): number {
  if (outcomes.some(({ error }) => error)) return EXIT.failed;
  return outcomes.some(({ blockers }) => blockers?.length) ? EXIT.blocked : EXIT.done;
}
