import { advice, type Wording } from "../../src/domain/advice.js";
import type { NextStep } from "../../src/domain/next-step.js";

/** For test/unit/templates.test.ts, which must find the first three of these, and not the last. */
export function stringified(step: NextStep, wording: Wording): Wording[] {
  return [`Run ${step}.`, `${wording} Again.`, [wording].join(" "), advice`Run ${step}.`];
}
