import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parseEnv } from "node:util";
import { FreshetError, messageOf, systemCode } from "../domain/errors.js";
import { savedText } from "./saved-text.js";
import type { Path } from "./yaml-file.js";

const VARIABLE = /\$\$\{|\$\{([^}]*)\}/g;
const NAME = /^\w+$/;

export type Environment = Readonly<Record<string, string | undefined>>;

export interface UnsetVariable {
  readonly name: string;
  readonly path: Path;
}

/** `environment`, over the `.env` in `home` if there is one. */
export function withDotEnv(home: string, environment: Environment): Environment {
  const path = join(home, ".env");
  try {
    return { ...parseEnv(savedText(readFileSync(path))), ...environment };
  } catch (error) {
    if (systemCode(error) === "ENOENT" || systemCode(error) === "EISDIR") return environment;
    throw new FreshetError("config", `${path} can't be read (${messageOf(error)}).`, "Check its permissions.");
  }
}

/**
 * Replaces each `${NAME}` in the text values under `value`; `$${` stands for a literal `${`. It runs on parsed
 * values, so a variable's content is never read as YAML. An empty variable counts as unset: an empty prefix would
 * quietly share a whole bucket.
 */
export function substitute(
  value: unknown,
  at: Path,
  environment: Environment,
): { value: unknown; unset: UnsetVariable[]; malformed: Path[] } {
  const unset: UnsetVariable[] = [];
  const malformed: Path[] = [];
  const read = (text: string, path: Path): string =>
    text.replace(VARIABLE, (written, name: string | undefined) => {
      if (name === undefined) return "${";
      if (!NAME.test(name)) {
        malformed.push(path);
        return written;
      }
      const found = Object.hasOwn(environment, name) ? environment[name] : undefined;
      if (!found) unset.push({ name, path });
      return found || written;
    });
  return { value: mapTexts(value, at, read), unset, malformed };
}

/** Replaces only the variables, so that `substitute` can still read the rest. `before` is the text up to each. */
export function withVariablesAs(text: string, value: (name: string, before: string) => string): string {
  return text.replace(VARIABLE, (written, name: string | undefined, offset: number) =>
    name !== undefined && NAME.test(name) ? value(name, text.slice(0, offset)) : written,
  );
}

export function mapTexts(value: unknown, at: Path, change: (text: string, path: Path) => string): unknown {
  if (Array.isArray(value)) return value.map((item, index) => mapTexts(item, [...at, index], change));
  if (typeof value === "object" && value !== null) {
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapTexts(item, [...at, key], change)]));
  }
  return typeof value === "string" ? change(value, at) : value;
}
