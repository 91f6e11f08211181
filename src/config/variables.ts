import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parseEnv } from "node:util";
import { FreshetError, messageOf, systemCode } from "../domain/errors.js";
import { savedText } from "./saved-text.js";
import type { Path } from "./yaml-file.js";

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
  const walk = (part: unknown, path: Path): unknown => {
    if (Array.isArray(part)) return part.map((item, index) => walk(item, [...path, index]));
    if (typeof part === "object" && part !== null) {
      return Object.fromEntries(Object.entries(part).map(([key, item]) => [key, walk(item, [...path, key])]));
    }
    if (typeof part !== "string") return part;
    return part.replace(/\$\$\{|\$\{([^}]*)\}/g, (written, name: string | undefined) => {
      if (name === undefined) return "${";
      if (!/^\w+$/.test(name)) {
        malformed.push(path);
        return written;
      }
      const found = Object.hasOwn(environment, name) ? environment[name] : undefined;
      if (!found) unset.push({ name, path });
      return found || written;
    });
  };
  return { value: walk(value, at), unset, malformed };
}
