import type { z } from "zod";
import { suggestion } from "../ports/settings.js";
import type { Problem } from "./problems.js";
import type { Path, YamlFile } from "./yaml-file.js";

const NOUNS: Readonly<Record<string, string>> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "a mapping of settings",
  record: "a mapping of names",
};

/** Gathers every problem of one file, so that they can be reported together. */
export class Checker {
  readonly errors: Problem[] = [];
  readonly warnings: Problem[] = [];
  readonly #file: YamlFile;

  constructor(file: YamlFile) {
    this.#file = file;
  }

  error(path: Path, message: string): void {
    this.errors.push(this.#file.problem(path, message));
  }

  warn(path: Path, message: string): void {
    this.warnings.push(this.#file.problem(path, message));
  }

  /** Undefined when the value has problems. Those at a path that `excused` accepts aren't reported. */
  parse<Value>(
    schema: z.ZodType<Value>,
    value: unknown,
    at: Path,
    excused?: (path: Path) => boolean,
  ): Value | undefined {
    const result = schema.safeParse(value, { error: advice });
    for (const issue of result.error?.issues ?? []) {
      const path = [...at, ...issue.path];
      if (issue.code === "unrecognized_keys") {
        const messages = issue.message.split("\n");
        for (const [index, key] of issue.keys.entries()) this.#unknownKey(path, key, messages[index] ?? issue.message);
      } else if (!excused?.(path)) {
        this.error(path, issue.message);
      }
    }
    return result.data;
  }

  /** In `{ password:abc }` YAML reads the value as part of the key, and the field's name must not repeat it. */
  #unknownKey(path: Path, key: string, message: string): void {
    const problem = this.#file.problem([...path, key], message);
    const glued = /[:=\s].*/s.exec(key)?.[0];
    if (glued === undefined) this.errors.push(problem);
    else {
      const field = `${problem.field.slice(0, -glued.length)}…`;
      this.errors.push({
        ...problem,
        field,
        message: "Unknown setting. Write `name: value`, with a space after the colon.",
      });
    }
  }
}

/** The members of a value that ought to be a mapping, or none if it isn't. */
export function membersOf(value: unknown): Map<string, unknown> {
  return new Map(typeof value === "object" && value !== null && !Array.isArray(value) ? Object.entries(value) : []);
}

export function advice(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.input === undefined) return "Required, but missing. Add it.";
  if (issue.input === null) return "Has no value. Give it one, or remove it.";
  switch (issue.code) {
    case "invalid_type":
      return `Expected ${NOUNS[issue.expected] ?? issue.expected}. Change its value.`;
    case "invalid_union":
      return "Expected text. Change its value.";
    case "invalid_value": {
      const choices = issue.values.map(String);
      const hint = suggestion(String(issue.input), choices);
      return `Not a known value. ${hint.startsWith("Use") ? hint : `${hint} The choices are: ${choices.join(", ")}.`}`;
    }
    case "too_small":
      return `Too small. Use ${issue.minimum} or more.`;
    case "too_big":
      return `Too large. Use ${issue.maximum} or less.`;
    default:
      return undefined;
  }
}
