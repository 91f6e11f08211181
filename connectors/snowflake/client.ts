import { Mutex } from "async-mutex";
import { LazyWorkbench } from "../../src/workbench/session/lazy-workbench.js";
import type { Workbench } from "../../src/workbench/session/workbench.js";
import { explained } from "./errors.js";
import { type Relation, type SchemaName, shown } from "./names.js";
import { Session } from "./session.js";
import type { SnowflakeSettings } from "./settings.js";

export interface SnowflakeClientOptions {
  readonly signal: AbortSignal;
  readonly scratch: string;
}

/** A session and a DuckDB workbench, each opened when it is first needed. */
export class SnowflakeClient {
  readonly session: Session;
  /** Calls run one at a time, since all users of a session share its transaction. */
  readonly #mutex = new Mutex();
  readonly #bench: LazyWorkbench;

  constructor(settings: SnowflakeSettings, options: SnowflakeClientOptions) {
    this.session = new Session(settings, options.signal);
    this.#bench = new LazyWorkbench(options);
  }

  bench(): Promise<Workbench> {
    return this.#bench.get();
  }

  /** Runs one call of a port, after any that came before it. It fails with a `FreshetError`. */
  attempt<Result>(relation: Relation | SchemaName, work: () => Promise<Result>): Promise<Result> {
    return this.#mutex.runExclusive(work).catch((error: unknown) => {
      throw explained(error, `${shown(relation)} in the Snowflake account ${this.session.settings.account}`);
    });
  }

  async close(): Promise<void> {
    await this.session.close();
    await this.#bench.close();
  }
}
