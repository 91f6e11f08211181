import { type Command, Option } from "commander";
import { quoted } from "../../domain/phrases.js";
import { openTokens, ROLES, type Role, type TokenKeeper } from "../../index.js";
import type { Invocation } from "../invocation.js";
import { tokensView } from "../views/tokens.js";
import { plainCommand } from "./options.js";

export function addTokenCommands(program: Command, invocation: Invocation): void {
  const open = (): TokenKeeper => openTokens({ config: invocation.options().config });
  const token = plainCommand(program, "token", "add, list and revoke API tokens", "token add ana --role operator");

  plainCommand(token, "add <name>", "make a token, and print it once", "token add ana --role viewer --transfer sales")
    .addOption(
      new Option("--role <role>", "viewers read, operators also run and backfill, admins also edit")
        .choices(ROLES)
        .makeOptionMandatory(),
    )
    .option("--transfer <name...>", "limit it to these transfers (default: all)")
    .action((name: string, options: { readonly role: Role; readonly transfer?: readonly string[] }) => {
      const result = open().add(name, options.role, options.transfer);
      // Standard output has the token alone, for `$(freshet token add …)`.
      invocation.answer(result, [result.token]);
      if (!invocation.json) process.stderr.write("Keep this token: it can't be shown again.\n");
    });

  plainCommand(token, "list", "list the tokens that stand", "token list").action(() => {
    const result = open().list();
    invocation.answer(result, tokensView(result.tokens));
  });

  plainCommand(token, "revoke <name>", "end a token at once", "token revoke ana").action((name: string) => {
    invocation.answer(open().revoke(name), [`The token ${quoted(name)} is revoked.`]);
  });
}
