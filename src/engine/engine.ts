import { resolve } from "node:path";
import { backUp, restore } from "../../state/backup.js";
import { State } from "../../state/state.js";
import { type Config, type Scope, type Selected, select } from "../config/config.js";
import { loadConfig } from "../config/load.js";
import { describeProblem, type Problem } from "../config/problems.js";
import type { Environment } from "../config/variables.js";
import { watchConfig } from "../config/watch.js";
import type { Consent } from "../domain/consent.js";
import { SECOND } from "../domain/duration.js";
import { FreshetError } from "../domain/errors.js";
import type { Request } from "../domain/order.js";
import type { Event, Run } from "../domain/run.js";
import type { Connectors } from "../ports/connector.js";
import { type ConnectionCheck, checkConnections } from "./connection-check.js";
import type { Context, Log, Progress } from "./context.js";
import { type Dismissal, dismiss, type Flagging, flag, unflag } from "./decisions.js";
import { namesOf } from "./job.js";
import { type Preview, previewEntity } from "./preview.js";
import { runEntity } from "./run.js";
import { type EntityStatus, statusOf } from "./status.js";

export interface EngineOptions {
  /** Default: `./freshet.yaml`. */
  readonly config?: string;
  /** For `${NAME}`. Default: the process's. */
  readonly environment?: Environment;
  /** A pino logger. Default: none. */
  readonly log?: Log;
  readonly progress?: Progress;
  /** Stops the work cleanly. What it stops is reported as failed, with the code `interrupted`. */
  readonly signal?: AbortSignal;
  /** The clock for TTLs and records. */
  readonly now?: () => number;
  /** How long a run waits for another one to let go of an entity, in milliseconds. Default: 30 seconds. */
  readonly leaseWait?: number;
}

export interface TransferStatus {
  readonly name: string;
  readonly entities: readonly EntityStatus[];
}

const ignore = (): void => {};
const NO_LOG: Log = { debug: ignore, info: ignore, warn: ignore, error: ignore };
const NO_PROGRESS: Progress = { start: ignore, advance: ignore, stop: ignore };

/**
 * One method for each command, giving what that prints under `--json`. An entity that fails or is blocked is in the
 * result, and doesn't stop the others. Only a bad config, scope or state throws, as a `FreshetError`.
 */
export class Engine {
  readonly #options: EngineOptions;
  readonly #latestConfig: () => Config;

  constructor(connectors: Connectors, options: EngineOptions = {}) {
    const { config = "freshet.yaml", environment = process.env } = options;
    this.#options = options;
    this.#latestConfig = watchConfig(config, () => loadConfig(config, connectors, environment));
  }

  /** What the config has that is probably not meant. */
  get warnings(): readonly Problem[] {
    return this.#latestConfig().warnings;
  }

  /** The entities in a scope. */
  entities(scope: Scope = {}): { readonly transfer: string; readonly entity: string }[] {
    return select(this.#latestConfig(), scope).map(namesOf);
  }

  async checkConnections(scope: Scope = {}): Promise<{ connections: ConnectionCheck[] }> {
    return { connections: (await this.#each("reads", scope, checkConnections)).flat() };
  }

  /** Syncs, or backfills where it is the first run, flagged or `auto`. */
  run(scope: Scope = {}, consent: Consent = {}): Promise<{ runs: Run[] }> {
    return this.#run(scope, { kind: "run", consent });
  }

  /** A full backfill, now. */
  backfill(scope: Scope, consent: Consent = {}): Promise<{ runs: Run[] }> {
    return this.#run(scope, { kind: "backfill", consent });
  }

  rollback(scope: Scope, consent: Consent = {}): Promise<{ runs: Run[] }> {
    return this.#run(scope, { kind: "rollback", consent });
  }

  /** What `run`, `backfill` or `rollback` would do. */
  async plan(scope: Scope = {}, kind: Request["kind"] = "run", consent: Consent = {}): Promise<{ plans: Preview[] }> {
    const preview = (context: Context, one: Selected): Promise<Preview[]> =>
      previewEntity(context, one, { kind, consent });
    return { plans: (await this.#each("reads", scope, preview)).flat() };
  }

  async status(scope: Scope = {}): Promise<{ transfers: TransferStatus[] }> {
    const byTransfer = new Map<string, EntityStatus[]>();
    await this.#each("reads", scope, async (context, one) => {
      byTransfer.set(one.transfer.name, [...(byTransfer.get(one.transfer.name) ?? []), await statusOf(context, one)]);
    });
    return { transfers: [...byTransfer].map(([name, entities]) => ({ name, entities })) };
  }

  /** Flags "backfill on next run". The consent waits with the flag. */
  async flag(scope: Scope, consent: Consent = {}): Promise<{ flags: Flagging[] }> {
    return { flags: await this.#each("writes", scope, (context, one) => flag(context, one, consent)) };
  }

  async unflag(scope: Scope): Promise<{ flags: Flagging[] }> {
    return { flags: await this.#each("writes", scope, unflag) };
  }

  async dismiss(scope: Scope, note: string): Promise<{ dismissals: Dismissal[] }> {
    if (note.trim() === "") throw new FreshetError("usage", "The note is empty.", "Say why no backfill is needed.");
    return { dismissals: await this.#each("writes", scope, (context, one) => dismiss(context, one, note)) };
  }

  /** The latest runs and events, newest first. */
  history(scope: Scope = {}, limit = 50): Promise<{ runs: Run[]; events: Event[] }> {
    return this.#within("reads", scope, async ({ state }, selected) => {
      const entities = selected.map((one) => state.entities.find(namesOf(one)));
      return { runs: state.history.runs(entities, limit), events: state.history.events(entities, limit) };
    });
  }

  async backUpState(file: string): Promise<{ backup: string }> {
    await backUp(this.#latestConfig().stateDir, file);
    return { backup: resolve(file) };
  }

  /** `replaced` is where the state that was there has been kept. */
  async restoreState(file: string): Promise<{ restored: string; replaced: string | null }> {
    return { restored: resolve(file), replaced: await restore(this.#latestConfig().stateDir, file) };
  }

  async #run(scope: Scope, request: Request): Promise<{ runs: Run[] }> {
    for (const warning of this.warnings) this.#options.log?.warn(describeProblem(warning));
    return { runs: (await this.#each("writes", scope, (context, one) => runEntity(context, one, request))).flat() };
  }

  #each<Result>(
    access: "reads" | "writes",
    scope: Scope,
    work: (context: Context, selected: Selected) => Promise<Result>,
  ): Promise<Result[]> {
    return this.#within(access, scope, async (context, selected) => {
      const results: Result[] = [];
      for (const one of selected) results.push(await work(context, one));
      return results;
    });
  }

  async #within<Result>(
    access: "reads" | "writes",
    scope: Scope,
    work: (context: Context, selected: readonly Selected[]) => Promise<Result>,
  ): Promise<Result> {
    const { log = NO_LOG, progress = NO_PROGRESS, now = Date.now, leaseWait = 30 * SECOND } = this.#options;
    const { signal = new AbortController().signal } = this.#options;
    const latestConfig = this.#latestConfig;
    const config = latestConfig();
    const selected = select(config, scope);
    const state = State.open(config.stateDir, { create: access === "writes" });
    try {
      return await work({ config, latestConfig, state, log, progress, signal, now, leaseWait }, selected);
    } finally {
      state.close();
    }
  }
}
