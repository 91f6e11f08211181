import type { Command } from "commander";
import { quoted } from "../../domain/phrases.js";
import { openRecipients, type RecipientKeeper, type RecipientRequest } from "../../index.js";
import type { Invocation } from "../invocation.js";
import { accessesView, profileAdvice, recipientsView } from "../views/recipients.js";
import { printable } from "../views/text.js";
import { plainCommand, positiveInteger } from "./options.js";

const ADD_EXAMPLE = "recipient add acme --share lake --endpoint https://data.example.com/delta-sharing > acme.share";

export function addRecipientCommands(program: Command, invocation: Invocation): void {
  const open = (): RecipientKeeper => openRecipients({ config: invocation.options().config });
  const recipient = plainCommand(program, "recipient", "add, list and revoke Delta Sharing recipients", ADD_EXAMPLE);

  plainCommand(recipient, "add <name>", "add a recipient, and print its profile once", ADD_EXAMPLE)
    .requiredOption("--share <name>", "the one share that it may read, of type delta")
    .option("--endpoint <url>", "where it reaches `freshet serve` (default: under publicUrl)")
    .option("--expires <when>", "a duration, a date or time in UTC, or never (default: 365d)")
    .action((name: string, request: RecipientRequest) => {
      const keeper = open();
      const profile = keeper.add(name, request);
      // Standard output has the profile alone, for `> acme.share`.
      invocation.answer(profile, [JSON.stringify(profile, null, 2)]);
      if (invocation.json) return;
      const share = keeper.list().shares.find((one) => one.name === request.share);
      process.stderr.write(`${printable(profileAdvice(profile, share?.tables ?? []).join("\n"))}\n`);
    });

  plainCommand(recipient, "list", "list the recipients that haven't been revoked", "recipient list").action(() => {
    const result = open().list();
    invocation.answer(result, recipientsView(result.recipients));
  });

  plainCommand(recipient, "revoke <name>", "end a recipient's token at once", "recipient revoke acme").action(
    (name: string) => invocation.answer(open().revoke(name), [`The recipient ${quoted(name)} is revoked.`]),
  );

  plainCommand(recipient, "log [name]", "show what recipients have asked for, newest first", "recipient log acme")
    .option("--limit <count>", "the most to show", positiveInteger, 50)
    .action((name: string | undefined, { limit }: { readonly limit: number }) => {
      const result = open().accesses({ recipient: name, limit });
      invocation.answer(result, accessesView(result.accesses));
    });
}
