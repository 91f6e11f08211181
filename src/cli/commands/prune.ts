import type { Command } from "commander";
import { exitCodeOf } from "../exit-codes.js";
import type { Invocation } from "../invocation.js";
import { prunesView } from "../views/decisions.js";
import { entityCommand, type ScopeOptions, scopeOf } from "./options.js";

export function addPruneCommand(program: Command, invocation: Invocation): void {
  entityCommand(
    program,
    "prune <transfer...>",
    "remove excluded files, rows and columns, without reading the source",
    "prune sales --dry-run",
  )
    .option("--dry-run", "count what would go, and change nothing")
    .action(async (transfers: string[], options: ScopeOptions & { readonly dryRun?: boolean }) => {
      const result = await invocation.open().prune(scopeOf(transfers, options), options);
      invocation.answer(result, prunesView(result.prunes, options.dryRun), exitCodeOf(result.prunes));
    });
}
