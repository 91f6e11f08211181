import { userInfo } from "node:os";
import { State } from "../../../state/state.js";
import type { ConfigWatch } from "../../config/watch.js";
import { SECOND } from "../../domain/duration.js";
import type { Context, StateMode } from "./context.js";
import { recordEndpoints } from "./endpoints.js";
import { type EngineOptions, NO_LOG, NO_PROGRESS } from "./engine-options.js";
import { followRenames } from "./renames.js";
import { SourceReads } from "./source-reads.js";

/** Opens the state for the length of `work`. In `reads` mode, a missing state is not created. */
export async function withContext<Result>(
  watch: ConfigWatch,
  options: EngineOptions,
  mode: StateMode,
  work: (context: Context) => Promise<Result>,
): Promise<Result> {
  const state = State.open(watch.latest().stateDir, { create: mode === "writes" });
  try {
    const context = contextOf(watch, options, state, mode);
    try {
      if (mode === "writes") await context.sourceReads.sweep();
      return await work(context);
    } finally {
      await context.sourceReads.close();
    }
  } finally {
    state.close();
  }
}

/** As `withContext`, for synchronous work. In `writes` mode the work is one transaction. */
export function withContextSync<Result>(
  watch: ConfigWatch,
  options: EngineOptions,
  mode: StateMode,
  work: (context: Context) => Result,
): Result {
  const state = State.open(watch.latest().stateDir, { create: mode === "writes" });
  try {
    const context = contextOf(watch, options, state, mode);
    return mode === "writes" ? state.transaction(() => work(context)) : work(context);
  } finally {
    state.close();
  }
}

/**
 * Builds a context from the latest config, and first applies that config's renames to the state. A caller that reads
 * sources with it closes its `sourceReads`.
 */
export function contextOf(
  { latest, isSaved }: ConfigWatch,
  options: EngineOptions,
  state: State,
  mode: StateMode,
): Context {
  const { log = NO_LOG, progress = NO_PROGRESS, now = Date.now, leaseWait = 30 * SECOND } = options;
  const { signal = new AbortController().signal, actor = processUser() } = options;
  const config = latest();
  const sourceReads = new SourceReads({
    state,
    stateDir: config.stateDir,
    isReadOnly: mode === "reads",
    report: (error) => log.debug({ error: String(error) }, "could not clean up after reading sources"),
  });
  const isDraft = !isSaved;
  const context = {
    config,
    latestConfig: latest,
    state,
    sourceReads,
    log,
    progress,
    signal,
    actor,
    now,
    leaseWait,
    isDraft,
  };
  followRenames(context, mode);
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
