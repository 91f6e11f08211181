import type { Command } from "commander";
import { type ConsentOptions, consentOf } from "../../domain/consent.js";
import { type ConcernCode, hasConcern } from "../../domain/standing.js";
import type { TransferStatus } from "../../index.js";
import { EXIT, exitCodeOf } from "../exit-codes.js";
import type { Invocation } from "../invocation.js";
import { erasureLines } from "../views/erasures.js";
import { historyView } from "../views/history.js";
import { receiptsView } from "../views/receipts.js";
import { bystanderLines } from "../views/retirements.js";
import { plansView, runsView } from "../views/runs.js";
import { statusView } from "../views/status.js";
import { verificationsView } from "../views/verifications.js";
import { entityCommand, positiveInteger, QUICK, type ScopeOptions, scopeOf, withGuardOptions } from "./options.js";

interface VerifyOptions {
  readonly repair?: boolean;
  readonly dryRun?: boolean;
  readonly from?: string;
  readonly to?: string;
}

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
    invocation.answer(
      result,
      [...runsView(result.runs), ...bystanderLines(result), ...erasureLines(result.erasures)],
      exitCodeOf([...result.runs, ...(result.unrevoked ?? [])]),
    );
  });

  withGuardOptions(entityCommand(program, "plan [transfer...]", "show what run would do", "plan sales"))
    .option(...QUICK)
    .action(async (transfers: string[], options: ScopeOptions & ConsentOptions & { readonly quick?: boolean }) => {
      const result = await invocation
        .open()
        .plan(scopeOf(transfers, options), "run", { ...consentOf(options), quick: options.quick });
      invocation.answer(
        result,
        [...plansView(result.plans), ...bystanderLines(result, true)],
        exitCodeOf(result.plans),
      );
    });

  entityCommand(program, "status [transfer...]", "show state and recommendations, with reasons", "status --check")
    .option(
      "--check",
      "exit 3 for a recommended backfill, undecided rows, a stale entity, an unfinished erasure or readable excluded data, 1 after a failure, 4 while blocked",
    )
    .action(async (transfers: string[], options: ScopeOptions & { readonly check?: boolean }) => {
      const result = await invocation.open().status(scopeOf(transfers, options));
      invocation.answer(
        result,
        [
          ...statusView(result.transfers, result.leftovers, result.archive, result.unusedSlots),
          ...erasureLines(result.unfinishedErasures),
        ],
        options.check && (result.leftovers.some(({ exposed }) => exposed) || result.unfinishedErasures.length > 0)
          ? EXIT.attention
          : statusCode(result.transfers, options.check),
      );
    });

  withGuardOptions(
    entityCommand(
      program,
      "verify <transfer>",
      "compare source and share; exit 3 unless they match",
      "verify sales --repair",
    ),
  )
    .option("--from <date>", "compare only from this hour, day or month")
    .option("--to <date>", "and up to this one, included")
    .option("--repair", "redo the files or rows that differ")
    .option("--dry-run", "show what a repair would read and write")
    .option("--accept-loss", "let a repair remove rows that may have expired")
    .action(async (transfer: string, options: ScopeOptions & ConsentOptions & VerifyOptions) => {
      const { repair, from, to } = options;
      const range = (from ?? to) === undefined ? undefined : { from, to };
      if (options.dryRun) {
        const result = await invocation
          .open()
          .plan(scopeOf(transfer, options), "repair", { ...consentOf(options), range });
        return invocation.answer(result, plansView(result.plans), exitCodeOf(result.plans));
      }
      const result = await invocation
        .open()
        .verify(scopeOf(transfer, options), { ...consentOf(options), repair, range });
      const { verifications } = result;
      const code =
        exitCodeOf(verifications) ||
        (verifications.some(({ drift, counts }) => drift || counts?.undecided) ? EXIT.attention : EXIT.done);
      invocation.answer(result, verificationsView(verifications), code);
    });

  entityCommand(program, "history [transfer...]", "show runs and events", "history sales --limit 10")
    .option("--limit <count>", "how many runs, and how many events", positiveInteger, 50)
    .action(async (transfers: string[], options: ScopeOptions & { readonly limit: number }) => {
      const result = await invocation.open().history(scopeOf(transfers, options), options.limit);
      invocation.answer(result, historyView(result.runs, result.events));
    });

  entityCommand(program, "receipts <transfer>", "show what the customer got, and when", "receipts sales --from 2026-09")
    .option("--from <date>", "the first hour, day or month of delivery, in the transfer's time zone")
    .option("--to <date>", "the last one")
    .action(async (transfer: string, options: ScopeOptions & { readonly from?: string; readonly to?: string }) => {
      const result = await invocation
        .open()
        .receipts(scopeOf(transfer, options), { from: options.from, to: options.to });
      invocation.answer(result, receiptsView(result.receipts));
    });
}

/** What each concern makes `status --check` exit with. One that needs no attention has no code. */
const CHECK_CODES: readonly (readonly [code: number, concerns: readonly ConcernCode[]])[] = [
  [EXIT.attention, ["stale", "drifted", "exposed", "undecided", "erasureUnfinished", "recommended"]],
  [EXIT.failed, ["failed", "unreachable"]],
  [EXIT.blocked, ["blocked", "checkFailed"]],
];

function statusCode(transfers: readonly TransferStatus[], check: boolean | undefined): number {
  const entities = transfers.flatMap(({ entities }) => entities);
  if (!check) return exitCodeOf(entities);
  const found = CHECK_CODES.find(([, codes]) => entities.some(({ standing }) => hasConcern(standing, ...codes)));
  return found?.[0] ?? EXIT.done;
}
