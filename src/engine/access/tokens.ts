import type { Role, TokenRecord } from "../../../state/tokens.js";
import { select } from "../../config/config.js";
import type { ConfigWatch } from "../../config/watch.js";
import { FreshetError } from "../../domain/errors.js";
import { quoted } from "../../domain/phrases.js";
import type { Connectors } from "../../ports/connector.js";
import { suggestion } from "../../ports/settings.js";
import { type Context, SCHEDULE_ACTOR } from "../context/context.js";
import { type EngineOptions, watchFor } from "../context/engine-options.js";
import { withContextSync } from "../context/open-context.js";
import { checkBearerName, hashOf, newBearerToken } from "./bearer.js";

export { ROLES, type Role, type TokenRecord } from "../../../state/tokens.js";

/** Makes, finds and revokes API tokens. It keeps nothing in memory, so another process's revocation counts at once. */
export class TokenKeeper {
  readonly #options: EngineOptions;
  readonly #watch: ConfigWatch;

  constructor(connectors: Connectors, options: EngineOptions = {}) {
    this.#options = options;
    this.#watch = watchFor(connectors, options);
  }

  /**
   * Creates a token, which can't be seen again later. Without `transfers`, it covers all present and future transfers.
   */
  add(name: string, role: Role, transfers?: readonly string[]): TokenRecord & { readonly token: string } {
    checkBearerName("token", name, SCHEDULE_ACTOR);
    select(this.#watch.latest(), { transfers });
    return this.#writing((context) => {
      if (context.state.tokens.list().some((one) => one.name === name))
        throw new FreshetError("usage", `There is already a token ${quoted(name)}.`, "Revoke it, or use another name.");
      return issue(context, { name, role, transfers: transfers ? [...new Set(transfers)] : null });
    });
  }

  /** Creates the first admin token. Undefined if any token has ever been made, even if all have been revoked since. */
  addFirst(): string | undefined {
    return this.#writing((context) =>
      context.state.tokens.isUnused()
        ? issue(context, { name: "admin", role: "admin", transfers: null }).token
        : undefined,
    );
  }

  find(token: string): TokenRecord | undefined {
    return withContextSync(this.#watch, this.#options, "reads", ({ state }) => state.tokens.withHash(hashOf(token)));
  }

  list(): { tokens: TokenRecord[] } {
    return withContextSync(this.#watch, this.#options, "reads", ({ state }) => ({ tokens: state.tokens.list() }));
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
    return withContextSync(this.#watch, this.#options, "writes", work);
  }
}

function issue(
  { state, now, actor }: Context,
  grant: Pick<TokenRecord, "name" | "role" | "transfers">,
): TokenRecord & { readonly token: string } {
  const token = newBearerToken("token");
  const record = { ...grant, createdAt: new Date(now()).toISOString(), createdBy: actor };
  state.tokens.add(hashOf(token), record);
  return { token, ...record };
}
