import { pino } from "pino";
import { ConfigError, type Freshet, type FreshetError, openFreshet } from "../index.js";
import { EXIT } from "./exit-codes.js";
import { progressBar } from "./progress-bar.js";
import { printable } from "./views/text.js";

export interface GlobalOptions {
  readonly config?: string;
  readonly json: boolean;
  readonly logLevel?: string;
}

/** One call of the program: how it reaches the engine, and how it answers. */
export class Invocation {
  exitCode: number = EXIT.done;
  readonly options: () => GlobalOptions;
  readonly #signal: AbortSignal;

  constructor(options: () => GlobalOptions, signal: AbortSignal) {
    this.options = options;
    this.#signal = signal;
  }

  open(): Freshet {
    const { isTTY } = process.stderr;
    const { config, logLevel = isTTY ? "silent" : "info" } = this.options();
    const log = pino({ level: logLevel, base: undefined }, process.stderr);
    const progress = isTTY && logLevel === "silent" ? progressBar(process.stderr) : undefined;
    return openFreshet({ config, log, progress, signal: this.#signal });
  }

  /** Prints a command's result: the document under `--json`, and otherwise the lines. */
  answer(document: object, lines: readonly string[], exitCode: number = EXIT.done): void {
    const text = this.options().json ? JSON.stringify(document, null, 2) : printable(lines.join("\n"));
    process.stdout.write(`${text}\n`);
    this.exitCode = exitCode;
  }

  /** For a failure of the command as a whole. */
  fail(error: FreshetError): void {
    const { code, message } = error;
    const problems = error instanceof ConfigError ? error.problems : undefined;
    const exitCode = code === "usage" || code === "config" ? EXIT.usage : EXIT.failed;
    if (this.options().json) this.answer({ error: { code, message, problems } }, []);
    else process.stderr.write(`${printable(message)}\n`);
    this.exitCode = exitCode;
  }
}
