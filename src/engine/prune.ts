import type { Selected } from "../config/config.js";
import type { Excluded } from "../domain/exposure.js";
import type { ReasonCode } from "../domain/reasons.js";
import type { Context } from "./context.js";
import { type Decision, decide } from "./decisions.js";

export interface Pruning extends Decision {
  readonly removed?: Excluded;
  readonly cleared?: readonly ReasonCode[];
}

export function prune(context: Context, selected: Selected, _dryRun: boolean): Promise<Pruning> {
  return decide(context, selected, async () => ({ warnings: [] }));
}
