import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import type { Config, Route, Transfer } from "../../config/config.js";
import type { RateLimit } from "../../config/rate-limit.js";
import type { ConfigWatch } from "../../config/watch.js";
import type { Workers } from "../../config/workers.js";
import { advice, shell } from "../../domain/advice.js";
import { fingerprintOf } from "../../domain/definition.js";
import { type ErrorData, FreshetError } from "../../domain/errors.js";
import { labelOf } from "../../domain/run.js";
import type { Connectors } from "../../ports/connector.js";
import type { AttemptContext, AttemptReport, UnitMessage } from "../../workers/messages.js";
import { serveQueue } from "../../workers/open.js";
import { Throttle } from "../connections/throttle.js";
import type { Log } from "../context/context.js";
import { type EngineOptions, NO_LOG, watchFor } from "../context/engine-options.js";
import { errorDataOf, errorOf } from "../context/failure.js";
import { configured } from "../context/known-entities.js";
import { attemptUnit, WORTH_RETRYING } from "./attempt.js";
import { sweepAttemptFolders } from "./attempt-folder.js";
import { VERSION } from "./version.js";

const NEVER = new AbortController().signal;

export interface WorkerOptions extends Pick<EngineOptions, "config" | "environment" | "log" | "signal"> {
  /** How many units the worker does at once. Default: 2. */
  readonly units?: number;
  /** Called once the worker is connected and taking units. */
  ready?(worker: WorkerName): void;
}

export interface WorkerName {
  readonly worker: string;
  readonly address: string;
  readonly namespace: string;
  readonly taskQueue: string;
}

/**
 * The process behind `freshet worker`: does units for coordinators. It has its own config, and never opens the state.
 */
export class UnitWorker {
  readonly #name = `${process.pid}@${hostname()}`;
  readonly #options: WorkerOptions;
  readonly #watch: ConfigWatch;
  readonly #workers: Workers;
  readonly #log: Log;
  /** The units of one transfer share its `rateLimit`. */
  readonly #throttles = new Map<string, Throttle>();

  constructor(connectors: Connectors, options: WorkerOptions) {
    this.#options = options;
    this.#log = options.log ?? NO_LOG;
    this.#watch = watchFor(connectors, options);
    const { workers, file } = this.#watch.latest();
    if (!workers) throw new FreshetError("config", `${file} has no \`workers\` setting.`, "Add the coordinator's.");
    if (workers instanceof FreshetError) throw workers;
    this.#workers = workers;
  }

  /** Takes units until the signal aborts. Any that are unfinished then go to other workers. */
  async serve(): Promise<void> {
    const { units = 2, signal = NEVER } = this.#options;
    const { address, namespace, taskQueue } = this.#workers;
    const ready = (): void => this.#options.ready?.({ worker: this.#name, address, namespace, taskQueue });
    const handle = (message: UnitMessage, attemptContext: AttemptContext): Promise<AttemptReport> =>
      this.#handle(message, attemptContext);
    await sweepAttemptFolders();
    await serveQueue(this.#workers, { name: this.#name, units, signal, log: this.#log, ready, handle });
  }

  async #handle(message: UnitMessage, attemptContext: AttemptContext): Promise<AttemptReport> {
    const { transfer, entity, unit } = message;
    const config = this.#watch.latest();
    const identity = { worker: this.#name, attempt: `${attemptContext.attempt}-${randomUUID()}` };
    const redact = (error: unknown): ErrorData => errorDataOf({ config, log: this.#log }, error, "Doing a unit");
    const ended = (error: ErrorData | undefined): AttemptReport => {
      const status = !error ? "done" : WORTH_RETRYING.includes(error.code) ? "retry" : "failed";
      if (error) this.#log.warn({ transfer, entity, unit, status, cause: errorOf(error).message }, "unit failed");
      else this.#log.info({ transfer, entity, unit }, "unit done");
      return { ...identity, status };
    };
    try {
      const accepted = this.#accept(config, message);
      const throttle = (limit: RateLimit | undefined): Throttle => this.#throttle(transfer, limit);
      return ended(
        await attemptUnit({ ...accepted, config, message, attemptContext, key: identity.attempt, throttle, redact }),
      );
    } catch (thrown) {
      // Only a refused unit or a fault of the scratch store gets here, so the error that Temporal sees can't quote a
      // row.
      const error = redact(thrown);
      return { ...ended(error), error };
    }
  }

  /** Refuses a unit that this worker might do differently from its coordinator. */
  #accept(config: Config, message: UnitMessage): { readonly transfer: Transfer; readonly route: Route } {
    if (message.version !== VERSION) {
      const problem = `The unit was refused, since this is Freshet ${VERSION}, and the coordinator is ${message.version}.`;
      throw new FreshetError("config", problem, "Install one version on both, and run again.");
    }
    const { transfer, entity } = configured(config, message) ?? {};
    if (entity?.route instanceof FreshetError) throw entity.route;
    if (transfer && entity && fingerprintOf(entity.route.definition) === message.fingerprint) {
      return { transfer, route: entity.route };
    }
    const has = entity ? "another definition of" : "no entity";
    const broken = this.#watch.error ? advice` Its latest edit has problems, which ${shell("validate")} lists.` : "";
    const problem = advice`The unit was refused, since ${config.file} has ${has} ${labelOf(message)}.${broken}`;
    throw new FreshetError("config", problem, "Give the worker the coordinator's config and variables, and run again.");
  }

  #throttle(transfer: string, limit: RateLimit | undefined): Throttle {
    const key = JSON.stringify([transfer, limit]);
    const throttle = this.#throttles.get(key) ?? new Throttle(limit, NEVER);
    this.#throttles.set(key, throttle);
    return throttle;
  }
}
