import { DAY, isTooLong, MOST_DAYS, parseDuration } from "../../../domain/duration.js";
import { FreshetError } from "../../../domain/errors.js";
import { parseInstant } from "../../../domain/instant.js";
import { quoted } from "../../../domain/phrases.js";
import { SHARING_PATH } from "../../../domain/recipient.js";

const USUAL_LIFETIME = 365 * DAY;
const LAST_INSTANT = Date.parse("9999-12-31T23:59:59Z");
const EXAMPLE = `https://data.example.com${SHARING_PATH}`;

/** The default endpoint for a new recipient: the sharing path under `publicUrl`. */
export function usualEndpoint(publicUrl: string | undefined): string | undefined {
  return publicUrl?.replace(/\/*$/, SHARING_PATH);
}

/**
 * Checks and completes a recipient's endpoint. A URL without a path gets the service's sharing path. A given path is
 * kept, since a proxy may map it.
 */
export function endpointOf(text: string | undefined): string {
  if (text === undefined) {
    const step = `Give an endpoint, such as ${EXAMPLE}, or set \`publicUrl\`.`;
    throw new FreshetError("usage", "Nothing says where the recipient reaches the service.", step);
  }
  const url = URL.parse(text);
  // The text isn't quoted, since it may have a password.
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search || url.hash) {
    const problem = "The endpoint must be an http or https URL, without a user, a query or a fragment.";
    throw new FreshetError("usage", problem, `Give one such as ${EXAMPLE}.`);
  }
  return url.origin + (url.pathname.replace(/\/+$/, "") || SHARING_PATH);
}

/** Parses a token's expiry: a duration, a date or time in UTC, or `never`, which gives null. */
export function expiryOf(text: string | undefined, now: number): string | null {
  if (text === "never") return null;
  if (text !== undefined && isTooLong(text))
    throw new FreshetError(
      "usage",
      `The expiry ${quoted(text)} is too long.`,
      `Use ${MOST_DAYS}d or less, or \`never\`.`,
    );
  const lifetime = text === undefined ? USUAL_LIFETIME : parseDuration(text);
  const instant = lifetime === undefined ? parseInstant(text ?? "", "UTC") : now + lifetime;
  if (instant !== undefined && instant > now && instant <= LAST_INSTANT) return new Date(instant).toISOString();
  throw new FreshetError(
    "usage",
    `The expiry ${quoted(text ?? "")} is not a time to come.`,
    "Give a duration such as 90d, a date such as 2030-06-30, or `never`.",
  );
}
