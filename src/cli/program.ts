import { Command, CommanderError, Option } from "commander";
import { explain, FreshetError } from "../domain/errors.js";
import { MANIFEST } from "../manifest.js";
import { addBackfillCommands } from "./commands/backfill.js";
import { addBackfillsCommands } from "./commands/backfills.js";
import { addDiffCommand } from "./commands/diff.js";
import { addEraseCommand } from "./commands/erase.js";
import { addInspectCommand } from "./commands/inspect.js";
import { addPruneCommand } from "./commands/prune.js";
import { addRecipientCommands } from "./commands/recipient.js";
import { addRetireCommand } from "./commands/retire.js";
import { addRunCommands } from "./commands/run.js";
import { addScheduleCommands } from "./commands/schedule.js";
import { addServeCommand } from "./commands/serve.js";
import { addSetupCommands } from "./commands/setup.js";
import { addStateCommands } from "./commands/state.js";
import { addTokenCommands } from "./commands/token.js";
import { addUndoCommand } from "./commands/undo.js";
import { addWorkerCommand } from "./commands/worker.js";
import { EXIT } from "./exit-codes.js";
import { type GlobalOptions, Invocation } from "./invocation.js";

const LOG_LEVELS = ["debug", "info", "warn", "error", "silent"];

const EPILOGUE = `
Example:
  freshet init && freshet run

Exit codes:
  0 done   1 something failed   2 bad usage or config   3 needs attention   4 blocked`;

/** Runs one command, and gives its exit code. */
export async function runProgram(args: readonly string[], signal: AbortSignal): Promise<number> {
  const program = new Command("freshet")
    .description("Keeps data shares in step with their sources, says when a backfill is needed, and runs it safely.")
    .version(MANIFEST.version)
    .option("--config <file>", "the config", "freshet.yaml")
    .option("--json", "print one JSON document")
    .addOption(new Option("--log-level <level>", "default: info, or silent on a terminal").choices(LOG_LEVELS))
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: () => {} })
    .addHelpText("after", EPILOGUE)
    .exitOverride();
  // A usage error may come before the options have been read.
  const invocation = new Invocation(() => program.opts<GlobalOptions>(), args.includes("--json"), signal);
  for (const add of [
    addSetupCommands,
    addInspectCommand,
    addRunCommands,
    addBackfillCommands,
    addBackfillsCommands,
    addPruneCommand,
    addEraseCommand,
    addUndoCommand,
    addRetireCommand,
    addDiffCommand,
    addScheduleCommands,
    addServeCommand,
    addWorkerCommand,
    addTokenCommands,
    addRecipientCommands,
    addStateCommands,
  ])
    add(program, invocation, signal);

  try {
    await program.parseAsync(args, { from: "user" });
  } catch (error) {
    if (error instanceof CommanderError && error.exitCode === 0) return EXIT.done;
    invocation.fail(error instanceof CommanderError ? usageError(error) : explain(error, "freshet"));
  }
  return invocation.exitCode;
}

function usageError({ code, message }: CommanderError): FreshetError {
  const problem =
    code === "commander.help" ? "no command was given" : message.replace(/^error: /, "").replace("\n", " ");
  const sentence = `${problem.charAt(0).toUpperCase()}${problem.slice(1)}${/[.)]$/.test(problem) ? "" : "."}`;
  return new FreshetError("usage", sentence, "Add --help to see the usage.");
}
