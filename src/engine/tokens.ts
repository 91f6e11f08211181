import { createHash, randomBytes } from "node:crypto";
import { State } from "../../state/state.js";
import type { Role, TokenRecord } from "../../state/tokens.js";
import { select } from "../config/config.js";
import type { ConfigWatch } from "../config/watch.js";
import { FreshetError } from "../domain/errors.js";
import { quoted } from "../domain/phrases.js";
import type { Connectors } from "../ports/connector.js";
import { suggestion } from "../ports/settings.js";
import type { Context } from "./context.js";
import { contextOf, type EngineOptions, watchFor } from "./open-context.js";
import { SCHEDULE_ACTOR } from "./service/scheduler.js";

export { ROLES, type Role, type TokenRecord } from "../../state/tokens.js";

/** It lets a person, or a secret scanner, tell what the token is. */
const PREFIX = "freshet_";
const NAME = /^[\p{L}\p{N}][\p{L}\p{N} _.@+-]{0,63}$/u;

/** Makes, finds and revokes API tokens. It keeps nothing in memory, so another process's revocation counts at once. */
export class TokenKeeper {
  readonly #options: EngineOptions;
  readonly #watch: ConfigWatch;

  constructor(connectors: Connectors, options: EngineOptions = {}) {
    this.#options = options;
    this.#watch = watchFor(connectors, options);
  }

  /** This is the only time that the token can be seen. Without `transfers`, it is for all, present and future. */
  add(name: string, role: Role, transfers?: readonly string[]): TokenRecord & { readonly token: string } {
    if (!NAME.test(name) || name === SCHEDULE_ACTOR) {
      const rule = `Use up to 64 letters, digits, spaces and _.@+-, and not ${quoted(SCHEDULE_ACTOR)}.`;
      throw new FreshetError("usage", `A token can't be named ${quoted(name)}.`, rule);
    }
    select(this.#watch.latest(), { transfers });
    return this.#writing((context) => {
      if (context.state.tokens.list().some((one) => one.name === name))
        throw new FreshetError("usage", `There is already a token ${quoted(name)}.`, "Revoke it, or use another name.");
      return issue(context, { name, role, transfers: transfers ? [...new Set(transfers)] : null });
    });
  }

  /** An admin's token, unless any token has ever been made: revoking them all doesn't open the door again. */
  addFirst(): string | undefined {
    return this.#writing((context) =>
      context.state.tokens.isUnused()
        ? issue(context, { name: "admin", role: "admin", transfers: null }).token
        : undefined,
    );
  }

  find(token: string): TokenRecord | undefined {
    return this.#within({ create: false }, ({ state }) => state.tokens.withHash(hashOf(token)));
  }

  list(): { tokens: TokenRecord[] } {
    return this.#within({ create: false }, ({ state }) => ({ tokens: state.tokens.list() }));
  }

  revoke(name: string): { revoked: string } {
    return this.#writing(({ state, now, actor }) => {
      const names = state.tokens.list().map((one) => one.name);
      if (!names.includes(name))
        throw new FreshetError("usage", `There is no token ${quoted(name)}.`, suggestion(name, names));
      state.tokens.revoke(name, now(), actor);
      return { revoked: name };
    });
  }

  #writing<Result>(work: (context: Context) => Result): Result {
    return this.#within({ create: true }, (context) => context.state.transaction(() => work(context)));
  }

  #within<Result>(opening: { readonly create: boolean }, work: (context: Context) => Result): Result {
    const state = State.open(this.#watch.latest().stateDir, opening);
    try {
      return work(contextOf(this.#watch, this.#options, state, opening.create ? "writes" : "reads"));
    } finally {
      state.close();
    }
  }
}

function issue(
  { state, now, actor }: Context,
  grant: Pick<TokenRecord, "name" | "role" | "transfers">,
): TokenRecord & { readonly token: string } {
  const token = `${PREFIX}${randomBytes(32).toString("hex")}`;
  const record = { ...grant, createdAt: new Date(now()).toISOString(), createdBy: actor };
  state.tokens.add(hashOf(token), record);
  return { token, ...record };
}

/** 256 random bits can't be guessed, so they need no salt or slow hash. */
function hashOf(token: string): string {
  return createHash("sha256").update(token).digest("hex");
}
