import { createInterface } from "node:readline/promises";
import { type Command, Option } from "commander";
import { quoted } from "../../domain/phrases.js";
import { FreshetError, type RetireRequest } from "../../index.js";
import { exitCodeOf } from "../exit-codes.js";
import type { Invocation } from "../invocation.js";
import { reinstatementsView, retirementsView } from "../views/retirements.js";
import { printable } from "../views/text.js";
import { entityCommand, type ScopeOptions, scopeOf } from "./options.js";

interface Options extends ScopeOptions, RetireRequest {
  readonly yes?: boolean;
  readonly undo?: boolean;
}

export function addRetireCommand(program: Command, invocation: Invocation, signal: AbortSignal): void {
  entityCommand(
    program,
    "retire <transfer>",
    "stop it and revoke access, and with --purge remove all that Freshet wrote",
    "retire globex --purge",
  )
    .option("--purge", "also remove the live data, previous generations and shadows")
    .option("--yes", "don't ask for confirmation")
    .option("--dry-run", "show what would be done, and change nothing")
    .option("--leftovers", "only what removed entities have left, and old places of moved ones")
    .option("--forget", "with --leftovers: take them out of the state, and leave the share alone")
    .option("--adopt", "purge even where the state doesn't know the share's last commit")
    .addOption(
      new Option("--undo", "take a retirement back").conflicts(["purge", "dryRun", "leftovers", "forget", "adopt"]),
    )
    .action(async (transfer: string, { entity, yes, undo, ...request }: Options) => {
      const [engine, scope] = [invocation.open(), scopeOf(transfer, { entity })];
      if (undo) {
        const result = await engine.reinstate(scope);
        return invocation.answer(result, reinstatementsView(result.retirements), exitCodeOf(result.retirements));
      }
      if ((request.purge || request.forget) && !request.dryRun && !yes) {
        await engine.knownEntities(scope);
        if (!process.stdin.isTTY || !process.stderr.isTTY) {
          const step = "Add --yes to confirm it, or --dry-run to see what it would do.";
          throw new FreshetError("usage", "This can't be undone, so nothing was changed.", step);
        }
        const { retirements } = await engine.retire(scope, { ...request, dryRun: true });
        if (retirements.length > 0) await confirm(transfer, retirementsView(retirements, true), signal);
      }
      const result = await engine.retire(scope, request);
      const lines = retirementsView(result.retirements, request.dryRun ?? false);
      invocation.answer(result, lines, exitCodeOf(result.retirements));
    });
}

async function confirm(transfer: string, preview: readonly string[], signal: AbortSignal): Promise<void> {
  process.stderr.write(`${printable(preview.join("\n"))}\n\n`);
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<undefined>((resolve) => terminal.once("close", () => resolve(undefined)));
  const asked = terminal.question(printable(`This can't be undone. Type ${quoted(transfer)} to go on: `), { signal });
  const answer = await Promise.race([asked.catch(() => undefined), closed]);
  terminal.close();
  if (answer?.trim() === transfer || answer?.trim() === quoted(transfer)) return;
  throw new FreshetError(
    "usage",
    "That wasn't confirmed, so nothing was changed.",
    "Type the transfer's name, or add --yes.",
  );
}
