import { userInfo } from "node:os";
import { State } from "../../../state/state.js";
import { loadConfig } from "../../config/load.js";
import type { Environment } from "../../config/variables.js";
import { ConfigWatch } from "../../config/watch.js";
import { SECOND } from "../../domain/duration.js";
import type { Connectors } from "../../ports/connector.js";
import type { Context, Log, Progress } from "./context.js";
import { recordEndpoints } from "./endpoints.js";
import { followRenames } from "./renames.js";

export interface EngineOptions {
  /** Default: `./freshet.yaml`. */
  readonly config?: string;
  /** Text to take for the config's, to see what an edit would do before it is saved. */
  readonly draft?: string;
  /** For `${NAME}`. Default: the process's. */
  readonly environment?: Environment;
  /** A pino logger. Default: none. */
  readonly log?: Log;
  readonly progress?: Progress;
  /** Stops the work cleanly. What it stops is reported as failed, with the code `interrupted`. */
  readonly signal?: AbortSignal;
  /** Who is acting, for the history and as a backfill's author. Default: the process's user. */
  readonly actor?: string;
  /** The clock for TTLs and records. */
  readonly now?: () => number;
  /** How long a run waits for another one to let go of an entity, in milliseconds. Default: 30 seconds. */
  readonly leaseWait?: number;
}

const ignore = (): void => {};
export const NO_LOG: Log = { debug: ignore, info: ignore, warn: ignore, error: ignore };
const NO_PROGRESS: Progress = { start: ignore, advance: ignore, stop: ignore };

export function watchFor(connectors: Connectors, options: EngineOptions): ConfigWatch {
  const { config = "freshet.yaml", environment = process.env, draft } = options;
  return new ConfigWatch(config, () => loadConfig(config, connectors, environment, draft));
}

/** Opens the state for the length of `work`. One that only reads leaves no state where there was none. */
export async function withContext<Result>(
  watch: ConfigWatch,
  options: EngineOptions,
  access: "reads" | "writes",
  work: (context: Context) => Promise<Result>,
): Promise<Result> {
  const state = State.open(watch.latest().stateDir, { create: access === "writes" });
  try {
    return await work(contextOf(watch, options, state, access));
  } finally {
    state.close();
  }
}

/** The same for work that doesn't wait. Work that writes is one transaction. */
export function inOneStep<Result>(
  watch: ConfigWatch,
  options: EngineOptions,
  access: "reads" | "writes",
  work: (context: Context) => Result,
): Result {
  const state = State.open(watch.latest().stateDir, { create: access === "writes" });
  try {
    const context = contextOf(watch, options, state, access);
    return access === "writes" ? state.transaction(() => work(context)) : work(context);
  } finally {
    state.close();
  }
}

/** With the config as it is now, and the state under the names that it has. */
export function contextOf(
  { latest }: ConfigWatch,
  options: EngineOptions,
  state: State,
  access: "reads" | "writes",
): Context {
  const { log = NO_LOG, progress = NO_PROGRESS, now = Date.now, leaseWait = 30 * SECOND } = options;
  const { signal = new AbortController().signal, actor = processUser() } = options;
  const context = { config: latest(), latestConfig: latest, state, log, progress, signal, actor, now, leaseWait };
  followRenames(context, access);
  if (options.draft === undefined) recordEndpoints(context);
  return context;
}

/** A container's user may have no name. */
function processUser(): string {
  try {
    return userInfo().username;
  } catch {
    return `uid ${process.getuid?.()}`;
  }
}
