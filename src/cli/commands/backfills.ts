import { type Command, InvalidArgumentError } from "commander";
import { BACKFILL_STATUSES, type BackfillStatus } from "../../domain/backfill.js";
import { type ConsentOptions, consentOf } from "../../domain/consent.js";
import { exitCodeOf } from "../exit-codes.js";
import type { Invocation } from "../invocation.js";
import { backfillsView, backfillView, managedView } from "../views/backfills.js";
import {
  entityCommand,
  plainCommand,
  positiveInteger,
  type ScopeOptions,
  scopeOf,
  withConsentOptions,
} from "./options.js";

const ID = "20260903_141500_9f2c41ab";

const ACTIONS = [
  ["pause", "stop it when the slice in hand ends, keeping what it has read"],
  ["resume", "go on with one that was paused or cut off"],
  ["cancel", "end it; what it has published stays"],
  ["retry", "run the slices that failed or weren't reached"],
  ["delete", "free its shadows and what it replaced, and keep the record"],
] as const;

interface ListFlags extends ScopeOptions {
  readonly status?: readonly BackfillStatus[];
  readonly search?: string;
  readonly limit: number;
}

export function addBackfillsCommands(program: Command, invocation: Invocation): void {
  const backfills = plainCommand(program, "backfills", "list and manage backfills", "backfills list --status failed");

  entityCommand(backfills, "list [transfer...]", "list backfills, newest first", "backfills list sales --status failed")
    .option("--status <status>", `only these, of ${BACKFILL_STATUSES.join(", ")}; repeatable`, statuses)
    .option("--search <text>", "only those with this in the id, the description or the author")
    .option("--limit <count>", "how many", positiveInteger, 50)
    .action(async (transfers: string[], { status, search, limit, ...options }: ListFlags) => {
      const result = await invocation
        .open()
        .listBackfills({ ...scopeOf(transfers, options), statuses: status, search, limit });
      invocation.answer(result, backfillsView(result.backfills));
    });

  plainCommand(backfills, "show <id>", "show one, with its config and its slices", `backfills show ${ID}`).action(
    async (id: string) => {
      const result = await invocation.open().showBackfill(id);
      invocation.answer(result, backfillView(result.backfill));
    },
  );

  for (const [action, description] of ACTIONS) {
    const command = plainCommand(backfills, `${action} <id>`, description, `backfills ${action} ${ID}`);
    (action === "resume" || action === "retry" ? withConsentOptions(command) : command).action(
      async (id: string, options: ConsentOptions) => {
        const result = await invocation.open().manageBackfill(action, id, consentOf(options));
        invocation.answer(result, managedView(result), exitCodeOf(result.runs));
      },
    );
  }
}

function statuses(text: string, earlier: readonly BackfillStatus[] = []): BackfillStatus[] {
  const status = BACKFILL_STATUSES.find((one) => one === text);
  if (status) return [...earlier, status];
  throw new InvalidArgumentError(`Use one of: ${BACKFILL_STATUSES.join(", ")}.`);
}
