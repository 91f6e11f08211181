import { createHmac } from "node:crypto";
import type { Destination } from "../../config/alerts.js";
import type { Alert, AlertEvent } from "../../domain/alert.js";
import { SECOND } from "../../domain/duration.js";
import { type FreshetError, systemCode } from "../../domain/errors.js";

const TIMEOUT = 10 * SECOND;
/** Slack folds a longer message. */
const SLACK_LENGTH = 3000;

const TITLES: Readonly<Record<AlertEvent, string>> = {
  "backfill.recommended": "Backfill recommended",
  "backfill.blocked": "Backfill blocked",
  "backfill.published": "Backfill published",
  "recommendation.cleared": "Recommendation cleared",
  "run.failed": "Run failed",
  "check.failed": "Check failed",
  "source.stale": "Source stale",
  "gap.found": "Gap found",
};

type Endpoint = Exclude<Destination["endpoint"], FreshetError>;

/** Why an alert didn't arrive. It never holds the URL, or anything that the receiver said. */
export interface PostFailure {
  readonly cause: string;
  /** The receiver is up, and rejected only this alert. */
  readonly particular?: boolean;
  /** The pause that the receiver asked for, in milliseconds. */
  readonly retryAfter?: number;
}

/**
 * Posts one alert, and returns undefined if the receiver answers 2xx. Redirects aren't followed, since they could send
 * the body anywhere.
 */
export async function post(
  { type, url, secret }: Endpoint,
  alert: Alert,
  signal: AbortSignal,
): Promise<PostFailure | undefined> {
  const body = JSON.stringify(type === "slack" ? { text: slackText(alert), unfurl_links: false } : alert);
  const address = new URL(url);
  const headers = new Headers({
    "content-type": "application/json",
    "user-agent": "freshet",
    "x-freshet-event": alert.event,
    "x-freshet-id": alert.id,
  });
  if (secret) headers.set("x-freshet-signature", `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`);
  // Not `AbortSignal.timeout`, which `AbortSignal.any` holds so weakly that it may be collected before it fires.
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), TIMEOUT);
  try {
    if (address.username) {
      const user = decodeURIComponent(`${address.username}:${address.password}`);
      headers.set("authorization", `Basic ${Buffer.from(user).toString("base64")}`);
      [address.username, address.password] = ["", ""];
    }
    const response = await fetch(address, {
      method: "POST",
      headers,
      body,
      redirect: "manual",
      signal: AbortSignal.any([signal, timeout.signal]),
    });
    await response.body?.cancel();
    if (response.ok) return undefined;
    const retryAfter = (Number(response.headers.get("retry-after")) || 0) * SECOND;
    return {
      cause: `it answered ${response.status}`,
      particular: [400, 413, 422].includes(response.status),
      retryAfter,
    };
  } catch (error) {
    const { name, cause } = error instanceof Error ? error : { name: "", cause: undefined };
    return {
      cause: timeout.signal.aborted
        ? "it didn't answer in time"
        : `it couldn't be reached (${systemCode(cause) ?? name})`,
    };
  } finally {
    clearTimeout(timer);
  }
}

/**
 * An alert as a Slack message. `&`, `<` and `>` are escaped, so that users' text can't mention anyone or make a link.
 */
function slackText({ event, transfer, entity, message, link }: Alert): string {
  const escaped = (text: string): string =>
    text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  // A long message loses its middle, since its advice is at the end.
  const half = SLACK_LENGTH / 2;
  const text = message.length > SLACK_LENGTH ? `${message.slice(0, half)} … ${message.slice(-half)}` : message;
  return `*${TITLES[event]}: ${escaped(`${transfer}.${entity}`)}*\n${escaped(text)}\n<${escaped(link)}|Open in Freshet>`;
}
