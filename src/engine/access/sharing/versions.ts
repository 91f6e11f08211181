import type { State } from "../../../../state/state.js";
import { hashOf } from "../bearer.js";
import type { CatalogEntry } from "./catalog.js";
import { Denial } from "./denial.js";
import type { RecipientSession } from "./recipient-session.js";
import type { RefreshTicket, TicketSigner } from "./tickets.js";

/** Which version of a table a request asks for. With neither field, the latest. */
export interface VersionRequest {
  readonly version?: number;
  readonly refreshToken?: string;
}

/** A version that a recipient asked for by its number while it was the latest. */
interface PinnedVersion extends RefreshTicket {
  readonly until: number;
}

export function noHistory(): Denial {
  return new Denial("invalid", "Only the latest version of a table is shared. Ask without a version or a time.");
}

export function cannotRefresh(): Denial {
  const problem = "The refresh token has expired, is for another table, or names a version that is no longer shared.";
  return new Denial("invalid", `${problem} Query the table again without it.`);
}

/** A key for one recipient reading one table. It changes when the table's globs, `where` or `select` do. */
export function readerKey({ recipient }: RecipientSession, { target, entitlement }: CatalogEntry): string {
  return hashOf(JSON.stringify([recipient.id, target, entitlement]));
}

/** A signed token that lets a reader query the same version again, until `until`. */
export function refreshTokenFor(signer: TicketSigner, content: RefreshTicket, until: number): string {
  const { ticket, expires, signature } = signer.sign("refresh", content, until);
  return [ticket, expires, signature].join(".");
}

/**
 * The older version that a request may still have: one that the same reader was given recently and is still reading.
 * Undefined if the request may have only the latest.
 */
export function versionInUse(
  { context: { state, now } }: RecipientSession,
  signer: TicketSigner,
  reader: string,
  { version, refreshToken }: VersionRequest,
): RefreshTicket | undefined {
  if (!refreshToken)
    return pinnedVersions(state, now()).find((one) => one.reader === reader && one.version === version);
  const [ticket = "", expires = "", ...signature] = refreshToken.split(".");
  const found = signer.verify(state, "refresh", { ticket, expires, signature: signature.join(".") });
  if (found?.reader !== reader || Number(expires) <= now()) throw cannotRefresh();
  if (version !== undefined && version !== found.version)
    throw new Denial("invalid", "The refresh token is for another version. Send one or the other.");
  return found;
}

/**
 * Keeps a version available to a client that asked for it by number. Such a client gets no refresh token, and renews
 * its URLs by naming the version again.
 */
export function pinVersion({ context: { state, now } }: RecipientSession, pinned: PinnedVersion): void {
  state.transaction(() => {
    const others = pinnedVersions(state, now()).filter(
      ({ reader, version }) => reader !== pinned.reader || version !== pinned.version,
    );
    state.setFact("pinnedVersions", JSON.stringify([...others, pinned]));
  });
}

function pinnedVersions(state: State, now: number): PinnedVersion[] {
  return (JSON.parse(state.fact("pinnedVersions") ?? "[]") as PinnedVersion[]).filter(({ until }) => until > now);
}
