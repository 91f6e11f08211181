import type { z } from "zod";
import { FreshetError } from "../domain/errors.js";
import { quoted } from "../domain/phrases.js";
import type { Connectors, Role, ShareSpec, SourceSpec } from "../ports/connector.js";
import { suggestion } from "../ports/settings.js";
import { type Checker, membersOf } from "./checker.js";
import { type Environment, substitute } from "./variables.js";
import type { Path } from "./yaml-file.js";

export interface Connection<Spec extends SourceSpec | ShareSpec> {
  readonly holds: Spec["holds"];
  /** An error while a variable that it needs is unset, or its settings have problems. */
  readonly spec: Spec | FreshetError;
}

export interface Surroundings {
  readonly checker: Checker;
  readonly connectors: Connectors;
  readonly environment: Environment;
  readonly home: string;
}

type SpecOf<Side> = Side extends "source" ? SourceSpec : ShareSpec;

/** Every source or every share, by name. One of no known type is named, and undefined. */
export function resolveConnections<Side extends "source" | "share">(
  side: Side,
  written: unknown,
  surroundings: Surroundings,
): Map<string, Connection<SpecOf<Side>> | undefined> {
  const { checker, connectors, home } = surroundings;
  const roles = new Map(
    Object.entries(connectors).flatMap(([type, connector]) => {
      const role = connector[side] as Role<SpecOf<Side>> | undefined;
      return role ? [[type, role] as const] : [];
    }),
  );

  function resolve(name: string, settings: unknown): Connection<SpecOf<Side>> | undefined {
    const at = [`${side}s`, name];
    if (typeof settings !== "object" || Array.isArray(settings)) {
      checker.error(at, "Expected a mapping of settings, such as { type: local, path: ./data }.");
      return undefined;
    }
    const type = membersOf(settings).get("type");
    const role = roles.get(String(type));
    if (!role) {
      checker.error([...at, "type"], typeAdvice(type, [...roles.keys()]));
      return undefined;
    }

    const user = { name: `The ${side} ${quoted(name)}`, effect: `the transfers that use this ${side} will fail` };
    const parsed = withVariables(role.settings, settings, at, user, surroundings);
    if (parsed instanceof FreshetError) return { holds: role.holds, spec: parsed };
    const faulty = new FreshetError("config", `The ${side} has problems.`, "Fix them.");
    return { holds: role.holds, spec: parsed === undefined ? faulty : role.resolve(parsed, home) };
  }

  return new Map([...membersOf(written)].map(([name, settings]) => [name, resolve(name, settings)]));
}

/** Settings with their variables read. Undefined if they have problems, and an error for later if a variable is unset. */
export function withVariables<Settings>(
  schema: z.ZodType<Settings>,
  written: unknown,
  at: Path,
  user: { readonly name: string; readonly effect: string },
  { checker, environment }: Surroundings,
): Settings | FreshetError | undefined {
  const { value, unset, malformed } = substitute(written, at, environment);
  for (const path of malformed) {
    checker.error(path, `A variable is written \${NAME}, and has no defaults. For a literal \${, write $\${.`);
  }
  const excused = (path: readonly PropertyKey[]): boolean => unset.some((one) => String(one.path) === String(path));
  const parsed = checker.parse(schema, value, at, excused);
  if (unset.length === 0) return parsed;

  const fix = "Set it in the environment, or in a .env beside the config.";
  for (const { path, name } of unset) checker.warn(path, `${name} is not set, so ${user.effect}. ${fix}`);
  const names = [...new Set(unset.map(({ name }) => name))].join(", ");
  return new FreshetError("unsetVariable", `${user.name} needs a variable that is unset or empty: ${names}.`, fix);
}

function typeAdvice(type: unknown, known: readonly string[]): string {
  if (typeof type !== "string") return `Required, but missing. Use one of: ${known.join(", ")}.`;
  return `Unknown type. ${suggestion(type, known)}`;
}
