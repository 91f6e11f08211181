import { loadConfig } from "../../config/load.js";
import type { Environment } from "../../config/variables.js";
import { ConfigWatch } from "../../config/watch.js";
import type { Connectors } from "../../ports/connector.js";
import type { Log, Progress } from "./context.js";

export interface EngineOptions {
  /** Default: `./freshet.yaml`. */
  readonly config?: string;
  /** Text to use in place of the config file's, to see what an edit would do before it is saved. */
  readonly draft?: string;
  /** The variables that `${NAME}` in the config refers to. Default: the process's. */
  readonly environment?: Environment;
  /** A pino logger. Default: none. */
  readonly log?: Log;
  readonly progress?: Progress;
  /** Stops the work cleanly. Stopped work is reported as failed, with the code `interrupted`. */
  readonly signal?: AbortSignal;
  /** Who is acting, for the history and as a backfill's author. Default: the process's user. */
  readonly actor?: string;
  /** The clock for TTLs and records. */
  readonly now?: () => number;
  /** How long a run waits for another run to release an entity, in milliseconds. Default: 30 seconds. */
  readonly leaseWait?: number;
}

const ignore = (): void => {};

export const NO_LOG: Log = { debug: ignore, info: ignore, warn: ignore, error: ignore };

export const NO_PROGRESS: Progress = { start: ignore, advance: ignore, stop: ignore };

/** Watches the config file that the options name, and reloads it when it changes. */
export function watchFor(connectors: Connectors, options: EngineOptions): ConfigWatch {
  const { config = "freshet.yaml", environment = process.env, draft } = options;
  return new ConfigWatch(config, () => loadConfig(config, connectors, environment, draft), {
    isSaved: draft === undefined,
  });
}
