import { listed, sizeOf, timeOf } from "../../domain/phrases.js";
import type { Access, Profile, RecipientStanding } from "../../index.js";
import { table } from "./text.js";

const STATUSES = {
  active: "active",
  expired: "expired",
  shareGone: "its share has left the config",
  noTables: "its share has no tables",
} as const;
const ON_THIS_MACHINE = /^http:\/\/(localhost|127(\.\d+){3}|\[::1\])[:/]/;

export function profileAdvice({ endpoint, expirationTime }: Profile, tables: readonly string[]): string[] {
  const isInTheClear = endpoint.startsWith("http:") && !ON_THIS_MACHINE.test(endpoint);
  return [
    "Send this profile to the recipient privately: it has their token, and can't be shown again.",
    tables.length > 0 ? `They can read ${listed(tables)}.` : "They can read no table until a run has delivered one.",
    expirationTime ? `It expires at ${timeOf(expirationTime)} UTC.` : "It never expires.",
    ...(isInTheClear
      ? ["Warning: the endpoint has no TLS, so the token and the data cross the network in the clear."]
      : []),
  ];
}

export function recipientsView(recipients: readonly RecipientStanding[]): string[] {
  if (recipients.length === 0) return ["There are no recipients. `freshet recipient add` makes one."];
  const rows = recipients.map(({ name, share, status, expiresAt, lastServedAt, createdBy }) => [
    name,
    share,
    STATUSES[status],
    expiresAt ? timeOf(expiresAt) : "never",
    lastServedAt && timeOf(lastServedAt),
    createdBy,
  ]);
  return table(["NAME", "SHARE", "STATUS", "EXPIRES (UTC)", "LAST SERVED", "ADDED BY"], rows);
}

export function accessesView(accesses: readonly Access[]): string[] {
  if (accesses.length === 0) return ["The access log has nothing."];
  const rows = accesses.map(({ at, recipient, action, subject, outcome, version, files, bytes, address }) => [
    timeOf(at),
    recipient,
    action,
    subject || null,
    outcome,
    version ?? null,
    files ?? null,
    bytes === undefined ? null : sizeOf(bytes),
    address ?? null,
  ]);
  return table(["AT (UTC)", "RECIPIENT", "ACTION", "OF", "OUTCOME", "VERSION", "FILES", "SIZE", "FROM"], rows);
}
