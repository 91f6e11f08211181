import type { Names } from "./run.js";

export const ALERT_EVENTS = [
  "backfill.recommended",
  "backfill.blocked",
  "backfill.published",
  "recommendation.cleared",
  "run.failed",
  "check.failed",
  "source.stale",
  "gap.found",
] as const;
export type AlertEvent = (typeof ALERT_EVENTS)[number];

/** A webhook's body. Each event adds its own details. */
export interface Alert extends Names, Readonly<Record<string, unknown>> {
  /** The same in every attempt to send the alert, so that a receiver can drop a repeat. */
  readonly id: string;
  readonly event: AlertEvent;
  readonly at: string;
  readonly message: string;
  /** What to run next, if anything. */
  readonly command: string | null;
  /** The transfer's page. */
  readonly link: string;
}

export function isAlertEvent(event: string): event is AlertEvent {
  return ALERT_EVENTS.some((one) => one === event);
}
