import type { LogPlace } from "../../ports/connector.js";
import { type Claim, withClaim } from "../context/claim.js";
import type { Context } from "../context/context.js";

/** The right to change a slot, its feeds and their records. */
export type SlotClaim = Claim;

/** Waits for the claim on a log's slot, and holds it during `work`. */
export function withSlotClaim<Result>(
  context: Pick<Context, "state" | "signal">,
  { database, publication }: LogPlace,
  work: (claim: SlotClaim) => Promise<Result>,
): Promise<Result> {
  return withClaim(
    context,
    { subject: `log:${JSON.stringify([database, publication])}`, name: `the log of ${database}` },
    work,
  );
}
