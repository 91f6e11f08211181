import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { FreshetError } from "../../domain/errors.js";
import type { Connectors } from "../../ports/connector.js";
import { type Config, type Entity, type Selected, select } from "../config.js";
import { resolveConfig } from "../load.js";
import { ConfigError, ifValid } from "../problems.js";
import { type ConfigFile, type ConfigFiles, identityOf, readConfigFiles } from "../reuse/includes.js";
import { type Environment, withDotEnv } from "../variables.js";
import type { Placeholders } from "./placeholders.js";

const WHOLE_BASE =
  "The base's includes are read from beside it, so check out the whole revision, as with `git worktree add`.";

/** The config before an edit, or after it. */
export interface Side {
  /** With a placeholder for every variable. Only this one is ever shown. */
  readonly named: Config;
  /** Routes by `keyOf`, with the variables that are set. Empty if one of those has a bad value. */
  readonly actual: ReadonlyMap<string, Entity["route"]>;
}

export function keyOf({ transfer, entity }: Selected): string {
  return JSON.stringify([transfer.name, entity.name]);
}

export interface Sides {
  readonly before: Side;
  readonly after: Side;
  /** The base's files that are the edited config's own, so that an edit to them can't show. */
  readonly common: readonly ConfigFile[];
  /** The base's root file is one of those. */
  readonly isItself: boolean;
}

/** The base is taken to stand where the config does: its relative paths start there, and it has the same `.env`. */
export function readSides(
  paths: { readonly config: string; readonly base: string },
  connectors: Connectors,
  environment: Environment,
  placeholders: Placeholders,
): Sides {
  const files = readConfigFiles(paths.config, { except: paths.base });
  const variables = withDotEnv(files.root.folder, environment);
  const sideOf = (read: ConfigFiles): Side => {
    const named = resolveConfig(read, connectors, {}, placeholders.fill);
    const entities = ifValid(() => select(resolveConfig(read, connectors, variables), {})) ?? [];
    return { named, actual: new Map(entities.map((one) => [keyOf(one), one.entity.route])) };
  };
  const after = sideOf(files);

  try {
    const baseFiles = readConfigFiles(paths.base, { home: files.root.folder, except: paths.config });
    checkWhole(baseFiles);
    const own = new Set(files.all.map(({ path }) => identityOf(path)));
    const common = baseFiles.all.filter(({ path }) => own.has(identityOf(path)));
    return { before: sideOf(baseFiles), after, common, isItself: common.includes(baseFiles.root) };
  } catch (error) {
    if (error instanceof ConfigError) throw new ConfigError(error.problems, { subject: "The base" });
    if (!(error instanceof FreshetError)) throw error;
    throw new FreshetError("config", `The base: ${error.problem}`, "Give --base the config as it was before the edit.");
  }
}

/** A copy of the root file alone would make every included transfer look new, and hide what the edit takes away. */
function checkWhole({ root, unmatched }: ConfigFiles): void {
  const isEmptyFolder = (path: string): boolean => path !== dirname(resolve(root.path)) && existsSync(path);
  const problems = unmatched
    .filter(({ isGlob, path }) => !(isGlob && isEmptyFolder(path)))
    .map(({ problem, isGlob }) => ({
      ...problem,
      message: `No file matches this. ${WHOLE_BASE}${isGlob ? " If it had none, create the empty folder." : ""}`,
    }));
  if (problems.length > 0) throw new ConfigError(problems);
}
