import { Mutex } from "async-mutex";
import { Workbench } from "../../src/workbench/workbench.js";
import { explained } from "./errors.js";
import { type Relation, shown } from "./names.js";
import { Session } from "./session.js";
import type { SnowflakeSettings } from "./settings.js";

export interface WorkplaceOptions {
  readonly signal: AbortSignal;
  readonly scratch: string;
}

/** A session and a DuckDB workbench, each opened when it is first needed. */
export class Workplace {
  readonly session: Session;
  readonly #options: WorkplaceOptions;
  /** All users of a session share its transaction. */
  readonly #turns = new Mutex();
  #bench: Promise<Workbench> | undefined;

  constructor(settings: SnowflakeSettings, options: WorkplaceOptions) {
    this.session = new Session(settings, options.signal);
    this.#options = options;
  }

  bench(): Promise<Workbench> {
    this.#bench ??= Workbench.open(this.#options.scratch, this.#options.signal);
    return this.#bench;
  }

  /** Runs one call of a port, after any that came before it. It fails with a `FreshetError`. */
  attempt<Result>(relation: Relation, work: () => Promise<Result>): Promise<Result> {
    return this.#turns.runExclusive(work).catch((error: unknown) => {
      throw explained(error, `${shown(relation)} in the Snowflake account ${this.session.settings.account}`);
    });
  }

  async close(): Promise<void> {
    await this.session.close();
    const bench = await this.#bench?.catch(() => undefined);
    await bench?.close();
  }
}
