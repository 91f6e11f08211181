import { createHash } from "node:crypto";
import { z } from "zod";
import { ALERT_EVENTS, type AlertEvent } from "../domain/alert.js";
import { FreshetError } from "../domain/errors.js";
import { httpUrl, listOf, operational, section, text } from "../ports/settings.js";
import { membersOf } from "./checker.js";
import { type ResolveContext, withVariables } from "./connections.js";

export const alertSchema = section({
  type: operational(z.enum(["webhook", "slack"]), "`webhook` or `slack`."),
  url: operational(httpUrl, "Where alerts are posted. It is treated as a secret."),
  secret: operational(text.optional(), "For a webhook: the key that signs each body."),
  events: operational(listOf(z.enum(ALERT_EVENTS)).optional(), "Only these events. Default: all."),
});

/** Somewhere that alerts go. */
export interface Destination {
  /** Its type and a hash, for the outbox. It comes from the URL as written, so it needs no variable to be set. */
  readonly id: string;
  /** Such as `alerts[0]`, since its URL can't be shown. */
  readonly label: string;
  readonly events: readonly AlertEvent[];
  /** An error while a variable that it needs is unset. */
  readonly endpoint: z.output<typeof alertSchema> | FreshetError;
}

export function resolveAlerts(written: unknown, context: ResolveContext): Destination[] {
  const { checker } = context;
  const seen = new Set<string>();
  return (Array.isArray(written) ? written : []).flatMap((settings: unknown, index): Destination[] => {
    const at = ["alerts", index];
    const label = `alerts[${index}]`;
    const members = membersOf(settings);
    const id = `${members.get("type")}:${createHash("sha256")
      .update(String(members.get("url")))
      .digest("hex")}`;
    const endpoint = withVariables(alertSchema, settings, at, { name: label, effect: "its alerts will wait" }, context);
    if (!endpoint) return [];
    if (seen.has(id))
      checker.error(at, "An earlier alert has the same type and URL. Remove one, and list its events in the other.");
    seen.add(id);
    if (members.get("type") === "slack" && members.has("secret")) {
      checker.error([...at, "secret"], "Slack checks no signature. Remove it.");
    }
    const events = alertSchema.shape.events.safeParse(members.get("events")).data ?? ALERT_EVENTS;
    return [{ id, label, events, endpoint }];
  });
}

export function secretsOf({ endpoint }: Destination): string[] {
  return endpoint instanceof FreshetError ? [] : [endpoint.url, endpoint.secret ?? []].flat();
}
