import { isOfColumns } from "../../domain/definition.js";
import type { Reason } from "../../domain/reasons.js";
import type { BackfillPolicy } from "../schema.js";
import type { AccessChange } from "./access.js";

/** What follows from a recommendation under each `onChange`, besides the recommendation itself. */
export const POLICY_NOTES: Readonly<Record<BackfillPolicy["onChange"], readonly string[]>> = {
  recommend: [],
  pause: ["With onChange: pause, syncs stop until the backfill."],
  auto: ["With onChange: auto, the next run starts the backfill."],
};

/**
 * A reason, to be shown beside its entity's changes of `access`. Each customer has a `where` of its own, and only the
 * difference is the same for all.
 */
export function reasonText({ code, message }: Reason, access: readonly AccessChange[], place = "under access"): string {
  const subjectOf = (setting: string): string => (isOfColumns(setting) ? "select" : setting);
  const isListed = access.some(({ setting }) => subjectOf(setting) === subjectOf(code));
  return isListed && ["select", "exclude", "mask", "where"].includes(code)
    ? `${code} changed, as listed ${place}.`
    : message;
}
