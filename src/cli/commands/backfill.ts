import { type Command, Option } from "commander";
import { commandFor } from "../../domain/phrases.js";
import type { Blocker, Freshet, Scope } from "../../index.js";
import { EXIT, exitCodeOf } from "../exit-codes.js";
import type { Invocation } from "../invocation.js";
import { dismissalsView, flagsView } from "../views/decisions.js";
import { plansView, runsView } from "../views/runs.js";
import {
  type ConsentOptions,
  consentOf,
  entityCommand,
  type ScopeOptions,
  scopeOf,
  withConsentOptions,
} from "./options.js";

interface RebuildOptions extends ScopeOptions, ConsentOptions {
  readonly dryRun?: boolean;
}

interface BackfillOptions extends RebuildOptions {
  readonly full?: boolean;
  readonly nextRun?: boolean;
  readonly clear?: boolean;
}

export function addBackfillCommands(program: Command, invocation: Invocation): void {
  async function rebuild(kind: "backfill" | "rollback", scope: Scope, options: RebuildOptions): Promise<void> {
    const freshet = invocation.open();
    if (options.dryRun) {
      const result = await freshet.plan(scope, kind, consentOf(options));
      return invocation.answer(result, plansView(result.plans), exitCodeOf(result.plans));
    }
    const result = await freshet[kind](scope, consentOf(options));
    invocation.answer(result, runsView(result.runs), exitCodeOf(result.runs));
  }

  const summary = "rebuild from the source, now or on the next run";
  withConsentOptions(
    entityCommand(program, "backfill <transfer>", summary, "backfill sales --full --dry-run")
      .addOption(new Option("--full", "a full backfill, now").conflicts(["nextRun", "clear"]))
      .option("--next-run", 'flag "backfill on next run"')
      .addOption(new Option("--clear", "take the flag back").conflicts("dryRun")),
  ).action(async (transfer: string, options: BackfillOptions) => {
    const scope = scopeOf(transfer, options);
    if (options.full || (options.nextRun && options.dryRun)) return rebuild("backfill", scope, options);
    const freshet = invocation.open();
    if (!options.nextRun && !options.clear) return refuseUnbounded(invocation, freshet, scope, options);
    const { flags } = await (options.clear ? freshet.unflag(scope) : freshet.flag(scope, consentOf(options)));
    invocation.answer({ runs: [], flags }, flagsView(flags), exitCodeOf(flags));
  });

  withConsentOptions(
    entityCommand(program, "rollback <transfer>", "restore the previous generation", "rollback sales --entity orders"),
  ).action((transfer: string, options: RebuildOptions) => rebuild("rollback", scopeOf(transfer, options), options));

  const example = 'dismiss sales --note "Same keys, renamed upstream"';
  entityCommand(program, "dismiss <transfer>", "accept the current definition without a rebuild", example)
    .requiredOption("--note <text>", "why, for the history")
    .action(async (transfer: string, options: ScopeOptions & { readonly note: string }) => {
      const result = await invocation.open().dismiss(scopeOf(transfer, options), options.note);
      invocation.answer(result, dismissalsView(result.dismissals), exitCodeOf(result.dismissals));
    });
}

/** Nobody gets a full backfill by leaving something out. */
function refuseUnbounded(invocation: Invocation, freshet: Freshet, scope: Scope, { dryRun }: RebuildOptions): void {
  const refusals = freshet.entities(scope).map((names) => {
    const ways = `${commandFor("backfill", names, "--full")} or ${commandFor("backfill", names, "--next-run")}`;
    const blocker: Blocker = { code: "range", message: `Say what to backfill: ${ways}.` };
    return { ...names, kind: "backfill", status: "blocked", blockers: [blocker] };
  });
  const lines = refusals.flatMap(({ blockers }) => blockers.map(({ message }) => message));
  invocation.answer({ [dryRun ? "plans" : "runs"]: refusals }, lines, EXIT.blocked);
}
