import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { Semaphore } from "async-mutex";
import type { Workers } from "../../config/workers.js";
import { fingerprintOf } from "../../domain/definition.js";
import { explain, type FreshetError } from "../../domain/errors.js";
import type { Forecast } from "../../domain/plan.js";
import type { AttemptReport } from "../../workers/messages.js";
import type { Queue, UnitEnding } from "../../workers/queue.js";
import type { EntityConnections } from "../connections/entity-connections.js";
import { hasCode } from "../context/failure.js";
import { dataFree } from "../context/journal.js";
import type { Monitoring } from "../entity/job-parts.js";
import { MOST_BYTES, MOST_FILES, type Pool, type UnitSize } from "./pool.js";
import { digestOf, type Scratch } from "./scratch.js";
import type { Stop, StopCheck } from "./stop.js";
import { type ResultOf, type Unit, withPartsMoved } from "./unit.js";
import { VERSION } from "./version.js";
import { cancelledUnit, fetchResult, lostUnit } from "./worker-results.js";

/** Files are split into this many units for each slot, so that no worker is left alone with the last unit for long. */
const UNITS_PER_SLOT = 4;
const WATCH_INTERVAL = 500;

/** The backfill whose units the workers do. */
export interface WorkerBackfill {
  readonly id: string;
  readonly forecast: Forecast;
  readonly check: StopCheck;
}

export interface WorkerConnection {
  readonly workers: Workers;
  readonly queue: Queue;
  readonly scratch: Scratch;
  /** The units that an earlier coordinator of this backfill left with the workers. */
  readonly outstanding: ReadonlySet<string>;
}

/**
 * A pool that sends one backfill's units to workers. Once `run` has settled, no worker will act on that unit, unless
 * `hasUnaccountedUnit`.
 */
export class RemotePool implements Pool {
  readonly #job: Monitoring;
  readonly #backfill: string;
  readonly #connection: WorkerConnection;
  readonly #unitSize: UnitSize;
  readonly #slots: Semaphore;
  readonly #taken = new Set<string>();
  readonly #inFlight = new Set<string>();
  readonly #watch: NodeJS.Timeout;
  readonly #check: StopCheck;
  /** The pause or the cancellation that was last seen in the state. No unit is handed out after it. */
  #requested: Stop | undefined;
  /** The same, once a unit has failed because of it. Until then the backfill may yet finish. */
  #stopped: Stop | undefined;
  #failure: FreshetError | undefined;

  constructor(job: Monitoring, { id, forecast, check }: WorkerBackfill, connection: WorkerConnection) {
    const atOnce = connection.workers.maxInFlight;
    this.#job = job;
    this.#backfill = id;
    this.#check = check;
    this.#connection = connection;
    // A power of two, so that a few more files don't move the bounds of the units that a restart looks for.
    const files = 2 ** Math.ceil(Math.log2(Math.max(1, forecast.files.toLoad / (atOnce * UNITS_PER_SLOT))));
    this.#unitSize = { files: Math.min(files, MOST_FILES), bytes: MOST_BYTES, atOnce };
    this.#slots = new Semaphore(atOnce);
    this.#watch = setInterval(() => this.#pollStop(), WATCH_INTERVAL);
  }

  get stopped(): Stop | undefined {
    return this.#stopped;
  }

  /** Whether some unit's end is unknown, so that a worker may still be doing it. */
  get hasUnaccountedUnit(): boolean {
    return this.#failure !== undefined;
  }

  unitSize(): UnitSize {
    return this.#unitSize;
  }

  async run<Work extends Unit>(connections: EntityConnections, unit: Work, folder?: string): Promise<ResultOf<Work>> {
    const { scratch } = this.#connection;
    const id = this.#idOf(unit);
    try {
      const identity = async (): Promise<string | undefined> =>
        unit.kind === "extract" ? (await connections.sourceTables()).identity?.() : undefined;
      const report = await this.#slots.runExclusive(async () => this.#dispatch(id, unit, await identity()));
      const result = await withPartsMoved(await fetchResult<Work>(scratch, id, report), async (name) => {
        const path = join(folder ?? (await connections.bench()).folder, `${randomUUID()}.parquet`);
        await scratch.getPart(id, report.attempt, name, path);
        return path;
      });
      await scratch.remove(id);
      const { log, names } = this.#job;
      log.info(dataFree({ ...names, unit: id, kind: unit.kind, worker: report.worker }), "unit done");
      if (unit.kind === "read") for (const { size } of unit.files) connections.advance(size);
      return result;
    } catch (error) {
      this.#stopped ??= this.#requested;
      throw this.#failure ?? error;
    }
  }

  /** Asks the units in flight to stop. The next run makes sure that they have. */
  async close(): Promise<void> {
    clearInterval(this.#watch);
    // A run that has taken over the lease may have reattached to those units, so they are left running.
    if (!hasCode(this.#job.signal.reason, "superseded")) await this.#withdraw("any");
  }

  /**
   * A read unit gives the same result each time, so its id is a hash of its content, which a restart can find again.
   * `loadedAt` is left out: each attempt has its own, and a table takes that time from the rows' entries in the archive.
   */
  #idOf(unit: Unit): string {
    const id = unit.kind === "read" ? digestOf([VERSION, this.#backfill, { ...unit, loadedAt: undefined }]) : undefined;
    if (id === undefined || this.#taken.has(id)) return digestOf(randomUUID());
    this.#taken.add(id);
    return id;
  }

  async #dispatch(id: string, unit: Unit, source: string | undefined): Promise<AttemptReport> {
    this.#job.signal.throwIfAborted();
    if (this.#failure || this.#requested) throw this.#failure ?? cancelledUnit();
    this.#inFlight.add(id);
    let report: UnitEnding;
    try {
      report = (await this.#reattach(id)) ?? (await this.#start(id, unit, source));
      if (report === "lost") throw lostUnit();
    } catch (error) {
      this.#failure ??= explain(error, "Handing a unit to workers");
      throw error;
    }
    this.#inFlight.delete(id);
    if (report === "cancelled") throw cancelledUnit();
    return report;
  }

  /** Waits for a unit that an earlier coordinator started. Undefined unless there is one and it succeeds. */
  async #reattach(id: string): Promise<AttemptReport | undefined> {
    const { queue, outstanding } = this.#connection;
    const report = outstanding.has(id) ? await queue.waitFor(id) : undefined;
    if (typeof report !== "object" || report.status !== "done") return undefined;
    this.#job.log.info(dataFree({ ...this.#job.names, unit: id, worker: report.worker }), "reattached to a unit");
    return report;
  }

  async #start(id: string, unit: Unit, source: string | undefined): Promise<UnitEnding> {
    const { queue, scratch, workers } = this.#connection;
    const { names, route, transfer } = this.#job;
    const settings = {
      concurrency: transfer.concurrency,
      rateLimit: transfer.rateLimit,
      heartbeatTimeout: workers.heartbeatTimeout,
    };
    await scratch.assign(id, { backfill: this.#backfill, unit, source, ...settings });
    const fingerprint = fingerprintOf(route.definition);
    await queue.start({
      ...names,
      version: VERSION,
      fingerprint,
      place: scratch.place,
      folder: scratch.folder,
      unit: id,
    });
    return queue.waitFor(id);
  }

  /** Withdraws units after a stop or a failure. A pause lets started units finish, and a cancellation doesn't. */
  #pollStop(): void {
    try {
      this.#requested = this.#check(false) ?? this.#requested;
    } catch (error) {
      this.#job.failure(error);
    }
    if (this.#requested || this.#failure) void this.#withdraw(this.#requested?.kind === "paused" ? "waiting" : "any");
  }

  async #withdraw(which: "any" | "waiting"): Promise<void> {
    await Promise.allSettled([...this.#inFlight].map((id) => this.#connection.queue.cancel(id, which)));
  }
}
