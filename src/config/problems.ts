import { FreshetError } from "../domain/errors.js";
import { counted } from "../domain/phrases.js";
import type { Inputs } from "./inputs.js";

/** Something wrong, or probably not meant, at one place in a config file. */
export interface Problem {
  readonly file: string;
  readonly line: number;
  readonly column: number;
  /** Such as `transfers.sales.entities.orders.globs[0]`; empty for the file as a whole. */
  readonly field: string;
  /** The cause and the fix. It never repeats a value, which could be a secret. */
  readonly message: string;
}

/** A path of keys and indexes as a problem's `field`. */
export function fieldOf(path: readonly PropertyKey[]): string {
  return path
    .map((step) => (typeof step === "number" ? `[${step}]` : `.${String(step)}`))
    .join("")
    .slice(1);
}

export function describeProblem({ file, line, column, field, message }: Problem): string {
  return `${file}:${line}:${column}: ${field === "" ? "" : `${field}: `}${message}`;
}

/** Such as `freshet.yaml:12`. */
export function placeOf({ file, line }: Problem): string {
  return `${file}:${line}`;
}

export class ConfigError extends FreshetError {
  readonly problems: readonly Problem[];
  /** The included files, an edit to which could mend it. */
  readonly inputs: Inputs | undefined;

  constructor(
    problems: readonly Problem[],
    { inputs, subject = "The config" }: { inputs?: Inputs; subject?: string } = {},
  ) {
    const sorted = problems.toSorted(
      (a, b) => a.file.localeCompare(b.file, "en") || a.line - b.line || a.column - b.column,
    );
    const lines = sorted.map((problem) => `\n  ${describeProblem(problem)}`).join("");
    super(
      "config",
      `${subject} has ${counted(problems.length, "problem")}:${lines}\nNothing was run.`,
      "Fix the above.",
    );
    this.problems = sorted;
    this.inputs = inputs;
  }
}

/** Undefined if what `load` reads has problems. */
export function ifValid<Loaded>(load: () => Loaded): Loaded | undefined {
  try {
    return load();
  } catch (error) {
    if (error instanceof ConfigError) return undefined;
    throw error;
  }
}
