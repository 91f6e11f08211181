import type { Blocker } from "../../index.js";

/** The blockers that a ticked box lifts. */
export const GUARDS = [
  { code: "shrink", option: "allowShrink", label: "Allow the share to shrink" },
  { code: "foreignData", option: "adopt", label: "Adopt and replace data that Freshet didn't write" },
] as const;

export function isGuard({ code }: Blocker): boolean {
  return GUARDS.some((guard) => guard.code === code);
}
