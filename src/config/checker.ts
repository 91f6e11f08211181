import type { z } from "zod";
import { counted } from "../domain/phrases.js";
import { suggestion } from "../ports/settings.js";
import { CONFIG_LIMITS } from "./limits.js";
import { ProblemCollector } from "./problem-collector.js";
import { ConfigError, type Problem, placeOf } from "./problems.js";
import { type Layer, originOf } from "./reuse/layers.js";
import type { Path, YamlFile } from "./yaml-file.js";

/** The sections that hold only transfers' settings, and so no credential. */
export const OPEN_SECTIONS: readonly string[] = ["transfers", "datasets", "defaults"];

const NOUNS: Readonly<Record<string, string>> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "a mapping of settings",
  record: "a mapping of names",
};

/** Gathers every problem of a config, so that they can be reported together, each where its setting is written. */
export class Checker {
  readonly #errors = new ProblemCollector();
  readonly #warnings = new ProblemCollector();
  readonly #written: Pick<YamlFile, "problem">;
  readonly #transfers = new Map<PropertyKey | undefined, Layer>();

  constructor(written: Pick<YamlFile, "problem">) {
    this.#written = written;
  }

  get errors(): Problem[] {
    return this.#errors.problems;
  }

  get warnings(): Problem[] {
    return this.#warnings.problems;
  }

  /** It grows with each error, also with one that repeats another. */
  get errorCount(): number {
    return this.#errors.count;
  }

  /** From now on, a path within this transfer leads to where its setting is inherited from. */
  trace(transfer: string, layer: Layer): void {
    this.#transfers.set(transfer, layer);
  }

  /** `conflicting` is a written setting that this one clashes with. If the two are apart, the message says where it is. */
  error(path: Path, message: string, conflicting?: Path): void {
    this.#add(this.#errors, path, message + this.#whereIs(conflicting, path));
    this.#stopAtTooMany(path);
  }

  /** Ends the check with a `ConfigError`, for a config that is too large to go on with. */
  refuse(path: Path, message: string): never {
    this.#add(this.#errors, path, message);
    throw new ConfigError(this.errors);
  }

  warn(path: Path, message: string, conflicting?: Path): void {
    this.#add(this.#warnings, path, message + this.#whereIs(conflicting, path));
  }

  /** Undefined when the value has problems. Those at a path that `excused` accepts aren't reported. */
  parse<Value>(
    schema: z.ZodType<Value>,
    value: unknown,
    at: Path,
    excused?: (path: Path) => boolean,
  ): Value | undefined {
    const result = schema.safeParse(value, { error: advice, reportInput: true });
    for (const issue of result.error?.issues ?? []) {
      const path = [...at, ...issue.path];
      if (issue.code === "unrecognized_keys") {
        const messages = issue.message.split("\n");
        for (const [index, key] of issue.keys.entries()) {
          this.#unknownKey(path, key, issue.input?.[key], messages[index] ?? issue.message);
        }
      } else if (!excused?.(path)) {
        this.error(path, issue.message);
      }
    }
    return result.data;
  }

  /** YAML reads `{ password:abc }` as one key, and the end of `{ password: a,bc }` as another. No field may repeat them. */
  #unknownKey(path: Path, key: string, value: unknown, message: string): void {
    const hiding = (hidden: string, fix: string): void => {
      const problem = this.#written.problem(this.#originOf([...path, key]), `Unknown setting. ${fix}`);
      this.#errors.add({ ...problem, field: `${problem.field.slice(0, -hidden.length)}…` });
      this.#stopAtTooMany(path);
    };
    const glued = /[:=\s].*/s.exec(key)?.[0];
    const mayBeSecret = path.length > 0 && !OPEN_SECTIONS.includes(String(path[0]));
    if (mayBeSecret && value === null && !/^[a-z]+[:=\s]/i.test(key)) {
      hiding(key, "If it is part of a value that has a comma, put that value in quotes.");
    } else if (glued !== undefined) hiding(glued, "Write `name: value`, with a space after the colon.");
    else this.error([...path, key], message);
  }

  #stopAtTooMany(path: Path): void {
    if (this.#errors.count <= CONFIG_LIMITS.problems) return;
    const message = `Checking stopped after ${counted(CONFIG_LIMITS.problems, "problem")}. Fix these to see the rest.`;
    this.refuse(path.slice(0, 2), message);
  }

  #add(findings: ProblemCollector, path: Path, message: string): void {
    const origin = this.#originOf(path);
    const user = path.slice(0, path[2] === "entities" ? 4 : 2);
    const label = [user[1], ...user.slice(3)].join(".");
    const inheritor = isSame(origin, path) ? undefined : { label, place: () => this.#written.problem(user, "") };
    findings.add(this.#written.problem(origin, message), inheritor);
  }

  #whereIs(conflicting: Path | undefined, path: Path): string {
    if (!conflicting) return "";
    const origin = this.#originOf(conflicting);
    const holder = (one: Path): Path => one.slice(0, one[0] === "defaults" ? 3 : 2);
    if (isSame(holder(origin), holder(this.#originOf(path)))) return "";
    return ` The ${String(conflicting.at(-1))} is set in ${placeOf(this.#written.problem(origin, ""))}.`;
  }

  #originOf(path: Path): Path {
    const layer = path[0] === "transfers" ? this.#transfers.get(path[1]) : undefined;
    return layer ? originOf(layer, path.slice(2)) : path;
  }
}

function isSame(one: Path, other: Path): boolean {
  return one.length === other.length && one.every((step, at) => step === other[at]);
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
