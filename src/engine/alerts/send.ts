import { randomUUID } from "node:crypto";
import type { OutboxEntry } from "../../../state/outbox.js";
import type { Destination } from "../../config/alerts.js";
import { DAY, HOUR, MINUTE, SECOND } from "../../domain/duration.js";
import { FreshetError } from "../../domain/errors.js";
import type { Context } from "../context/context.js";
import { destinationsOf } from "./destinations.js";
import { post } from "./post.js";

const GIVE_UP_AFTER = 7 * DAY;
const LONGEST_WAIT = 15 * MINUTE;

/**
 * Posts the outbox's alerts to each destination, in order and at least once. An alert that fails stays for a later
 * call. `eager` also tries alerts whose retry isn't due yet, for a command that may not run again soon.
 */
export async function sendAlerts(context: Context, when: "eager" | "due"): Promise<void> {
  const { state, log } = context;
  const dropped = state.outbox.deleteBefore(context.now() - GIVE_UP_AFTER);
  if (dropped > 0) log.error({ alerts: dropped }, "gave up on alerts that had waited for a week");
  await Promise.all(destinationsOf(context).map((destination) => sendTo(context, destination, when)));
}

async function sendTo(
  { state, log, signal, now }: Context,
  { id, label, endpoint }: Destination,
  when: "eager" | "due",
): Promise<void> {
  const { outbox, claims } = state;
  /**
   * The next alert to send. One whose retry isn't due holds back later ones, unless the receiver rejected only that
   * alert.
   */
  const nextDue = (after: number): OutboxEntry | undefined => {
    const entry = outbox.next(id, after);
    if (!entry || when === "eager" || entry.nextAt <= now()) return entry;
    return entry.particular ? nextDue(entry.position) : undefined;
  };
  if (!nextDue(0)) return;
  if (endpoint instanceof FreshetError)
    return when === "eager" ? log.warn({ destination: label }, endpoint.message) : undefined;

  // One process posts to a destination at a time, so that none gets an alert twice or out of order.
  const token = randomUUID();
  if (claims.take(`alerts:${id}`, token)) return;
  try {
    for (let entry = nextDue(0); entry && claims.renew(token); entry = nextDue(entry.position)) {
      const { alert, position, tries } = entry;
      const failure = await post(endpoint, alert, signal);
      if (!failure) {
        outbox.delete(position);
        log.debug({ destination: label, event: alert.event, alert: alert.id }, "alert sent");
        continue;
      }
      if (signal.aborted) return;
      const wait = Math.max(Math.min(SECOND * 2 ** tries, LONGEST_WAIT), Math.min(failure.retryAfter ?? 0, HOUR));
      outbox.postpone(position, now() + wait, failure.particular ?? false);
      log.warn(
        { destination: label, event: alert.event, tries: tries + 1 },
        `an alert stays in the outbox: ${failure.cause}`,
      );
      if (!failure.particular) return;
    }
  } finally {
    claims.release(token);
  }
}
