import type { SliceOptions } from "../../domain/backfill.js";
import type { Generation } from "../../domain/generation.js";
import type { Slice } from "../../domain/slices.js";
import type { Audit } from "../pipeline/source.js";
import type { SourcePlan } from "../pipeline/source-plan.js";

/**
 * All that a run will do, as data. `plan` and `status` describe it, a dry run carries it out up to the first write, and
 * a real run carries it out whole.
 */
export type RunPlan = SourcePlan<PlannedWork>;

export type PlannedWork =
  /** A sync, a full backfill or the rollback of one. */
  | { readonly kind: "load"; readonly plan: SourcePlan }
  /** A range backfill. `due` are the slices that are still to be published. */
  | { readonly kind: "slices"; readonly work: unknown; readonly pace: SliceOptions; readonly due: readonly Slice[] }
  | { readonly kind: "repair"; readonly live: Generation; readonly audit: Audit }
  /** The rollback of a range backfill or a repair. `displaced` has what each of its commits took out, the last first. */
  | { readonly kind: "undo"; readonly live: Generation; readonly displaced: readonly Generation[] }
  /** The plan is blocked, and has no work. */
  | { readonly kind: "none" };
