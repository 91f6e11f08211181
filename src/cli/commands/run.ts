import { type Command, InvalidArgumentError } from "commander";
import type { TransferStatus } from "../../index.js";
import { EXIT, exitCodeOf } from "../exit-codes.js";
import type { Invocation } from "../invocation.js";
import { historyView } from "../views/history.js";
import { plansView, runsView } from "../views/runs.js";
import { statusView } from "../views/status.js";
import {
  type ConsentOptions,
  consentOf,
  entityCommand,
  type ScopeOptions,
  scopeOf,
  withGuardOptions,
} from "./options.js";

export function addRunCommands(program: Command, invocation: Invocation): void {
  withGuardOptions(
    entityCommand(
      program,
      "run [transfer...]",
      "sync, or backfill where it is the first run, flagged or auto",
      "run sales",
    ),
  ).action(async (transfers: string[], options: ScopeOptions & ConsentOptions) => {
    const result = await invocation.open().run(scopeOf(transfers, options), consentOf(options));
    invocation.answer(result, runsView(result.runs), exitCodeOf(result.runs));
  });

  withGuardOptions(entityCommand(program, "plan [transfer...]", "show what run would do", "plan sales")).action(
    async (transfers: string[], options: ScopeOptions & ConsentOptions) => {
      const result = await invocation.open().plan(scopeOf(transfers, options), "run", consentOf(options));
      invocation.answer(result, plansView(result.plans), exitCodeOf(result.plans));
    },
  );

  entityCommand(program, "status [transfer...]", "show state and recommendations, with reasons", "status --check")
    .option("--check", "exit 3 if a backfill is recommended")
    .action(async (transfers: string[], options: ScopeOptions & { readonly check?: boolean }) => {
      const result = await invocation.open().status(scopeOf(transfers, options));
      invocation.answer(result, statusView(result.transfers), statusCode(result.transfers, options.check));
    });

  entityCommand(program, "history [transfer...]", "show runs and events", "history sales --limit 10")
    .option("--limit <count>", "how many runs, and how many events", positiveInteger, 50)
    .action(async (transfers: string[], options: ScopeOptions & { readonly limit: number }) => {
      const result = await invocation.open().history(scopeOf(transfers, options), options.limit);
      invocation.answer(result, historyView(result.runs, result.events));
    });
}

/** A check doesn't pass on what couldn't be observed. */
function statusCode(transfers: readonly TransferStatus[], check: boolean | undefined): number {
  const entities = transfers.flatMap(({ entities }) => entities);
  if (check && entities.some(({ backfill }) => backfill.recommended)) return EXIT.attention;
  return check && entities.some(({ reachable }) => !reachable) ? EXIT.failed : exitCodeOf(entities);
}

function positiveInteger(text: string): number {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Expected a whole number, from 1.");
}
