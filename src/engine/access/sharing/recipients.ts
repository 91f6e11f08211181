import type { AccessQuery } from "../../../../state/accesses.js";
import type { RecipientRecord } from "../../../../state/recipients.js";
import type { Config } from "../../../config/config.js";
import type { ConfigWatch } from "../../../config/watch.js";
import { advice, reworded, shell } from "../../../domain/advice.js";
import { FreshetError } from "../../../domain/errors.js";
import { newId } from "../../../domain/ids.js";
import { quoted } from "../../../domain/phrases.js";
import { type Access, hasExpired, type Profile, type Recipient } from "../../../domain/recipient.js";
import type { Connectors } from "../../../ports/connector.js";
import { suggestion } from "../../../ports/settings.js";
import type { Context, StateMode } from "../../context/context.js";
import { type EngineOptions, watchFor } from "../../context/engine-options.js";
import { withContextSync } from "../../context/open-context.js";
import { checkBearerName, hashOf, newBearerToken } from "../bearer.js";
import { addressOf, catalogOf, isPublishing } from "./catalog.js";
import { endpointOf, expiryOf, usualEndpoint } from "./profile-options.js";

export interface RecipientRequest {
  readonly share: string;
  /** Where the recipient reaches `freshet serve`. Default: under `publicUrl`. */
  readonly endpoint?: string;
  /** A duration, a date or time in UTC, or `never`. Default: 365 days. */
  readonly expires?: string;
}

export interface RecipientStanding extends Recipient {
  /** `shareGone` when the config has no Delta share of that name, and `noTables` when that has nothing to read. */
  readonly status: "active" | "expired" | "shareGone" | "noTables";
  readonly lastServedAt: string | null;
}

/** A share that can have recipients, and what they can read now, each as `share.schema.table`. */
export interface OpenShare {
  readonly name: string;
  readonly tables: readonly string[];
}

/** Adds, lists and revokes recipients. It keeps nothing in memory, so it works beside a running service. */
export class RecipientKeeper {
  readonly #options: EngineOptions;
  readonly #watch: ConfigWatch;

  constructor(connectors: Connectors, options: EngineOptions = {}) {
    this.#options = options;
    this.#watch = watchFor(connectors, options);
  }

  /** Adds a recipient and returns its profile, whose token can't be seen again later. `by` overrides the actor. */
  add(name: string, { share, ...request }: RecipientRequest, by?: string): Profile {
    const config = this.#watch.latest();
    const now = (this.#options.now ?? Date.now)();
    checkBearerName("recipient", name);
    requireOpenShare(config, share);
    const [endpoint, expiresAt] = [
      endpointOf(request.endpoint ?? usualEndpoint(config.publicUrl)),
      expiryOf(request.expires, now),
    ];
    return this.#within("writes", ({ state, actor }) => {
      if (state.recipients.all().some((one) => one.name === name && !one.isRevoked)) {
        const problem = `There is already a recipient ${quoted(name)}.`;
        throw new FreshetError("usage", problem, "Revoke it, or use another name.");
      }
      const bearerToken = newBearerToken("recipient");
      const made = { createdAt: new Date(now).toISOString(), createdBy: by ?? actor };
      state.recipients.add(newId(now), hashOf(bearerToken), { name, share, endpoint, expiresAt, ...made });
      return { shareCredentialsVersion: 1, endpoint, bearerToken, ...(expiresAt && { expirationTime: expiresAt }) };
    });
  }

  /** The recipients, oldest first, and the names of the `revoked`. `endpoint` is the default for a new recipient. */
  list(): { recipients: RecipientStanding[]; revoked: string[]; shares: OpenShare[]; endpoint: string | null } {
    return this.#within("reads", (context) => {
      const { config, state } = context;
      const shares = openSharesIn(config).map((name) => ({ name, tables: catalogOf(context, name).map(addressOf) }));
      const all = state.recipients.all();
      return {
        recipients: all.flatMap((one) => (one.isRevoked ? [] : withStatus(context, one, shares))),
        revoked: [...new Set(all.flatMap(({ name, isRevoked }) => (isRevoked ? name : [])))],
        shares,
        endpoint: usualEndpoint(config.publicUrl) ?? null,
      };
    });
  }

  revoke(name: string, by?: string): { revoked: string } {
    return this.#within("writes", ({ state, now, actor }) => {
      const standing = state.recipients.all().filter(({ isRevoked }) => !isRevoked);
      state.recipients.revoke(named(standing, name).id, now(), by ?? actor);
      return { revoked: name };
    });
  }

  /** The access log, newest first. */
  accesses({ limit = 50, ...query }: Partial<AccessQuery> = {}): { accesses: Access[] } {
    return this.#within("reads", ({ state }) => {
      if (query.recipient !== undefined) named(state.recipients.all(), query.recipient);
      return { accesses: state.accesses.list({ ...query, limit }) };
    });
  }

  #within<Result>(mode: StateMode, work: (context: Context) => Result): Result {
    return withContextSync(this.#watch, this.#options, mode, work);
  }
}

function named(recipients: readonly RecipientRecord[], name: string): RecipientRecord {
  const found = recipients.find((one) => one.name === name);
  if (found) return found;
  const names = [...new Set(recipients.map((one) => one.name))];
  const step =
    names.length > 0
      ? suggestion(name, names)
      : reworded(advice`${shell("recipient add")} makes one.`, "Add one first.");
  throw new FreshetError("usage", `There is no recipient ${quoted(name)}.`, step);
}

function openSharesIn({ shares }: Config): string[] {
  return [...shares].flatMap(([name, spec]) => (isPublishing(spec) ? name : []));
}

function requireOpenShare(config: Config, name: string): void {
  const spec = config.shares.get(name);
  if (spec instanceof FreshetError) throw spec;
  if (isPublishing(spec)) return;
  const choices = openSharesIn(config);
  throw new FreshetError(
    "usage",
    spec ? `The share ${quoted(name)} can't be served over Delta Sharing.` : `There is no share ${quoted(name)}.`,
    choices.length > 0 ? suggestion(name, choices) : "Add a share of type `delta` to the config.",
  );
}

function withStatus(
  { config, state, now }: Context,
  record: RecipientRecord,
  shares: readonly OpenShare[],
): RecipientStanding {
  const { id, isRevoked: _, ...recipient } = record;
  const spec = config.shares.get(recipient.share);
  const hasShare = spec instanceof FreshetError || isPublishing(spec);
  const isEmpty = shares.some(({ name, tables }) => name === recipient.share && tables.length === 0);
  const ofShare = hasShare ? (isEmpty ? "noTables" : "active") : "shareGone";
  const status = hasExpired(recipient, now()) ? "expired" : ofShare;
  return { ...recipient, status, lastServedAt: state.accesses.lastServed(id) };
}
