import { userInfo } from "node:os";
import { State } from "../../../state/state.js";
import type { ConfigWatch } from "../../config/watch.js";
import { SECOND } from "../../domain/duration.js";
import type { Context } from "./context.js";
import { recordEndpoints } from "./endpoints.js";
import { type EngineOptions, NO_LOG, NO_PROGRESS } from "./engine-options.js";
import { followRenames } from "./renames.js";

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
