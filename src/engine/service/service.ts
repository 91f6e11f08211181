import type { QueuedRun } from "../../../state/queued-runs.js";
import { State } from "../../../state/state.js";
import { type Entity, namesOf, type Scope, select } from "../../config/config.js";
import { describeProblem } from "../../config/problems.js";
import type { ConfigWatch } from "../../config/watch.js";
import type { Consent } from "../../domain/consent.js";
import { FreshetError } from "../../domain/errors.js";
import type { Names } from "../../domain/run.js";
import type { Connectors } from "../../ports/connector.js";
import { sendAlerts } from "../alerts/send.js";
import { type ArchiveSize, archiveSize } from "../archive/size.js";
import { configFault } from "../commands/activity.js";
import type { TransferStatus } from "../commands/status.js";
import { type Context, SCHEDULE_ACTOR } from "../context/context.js";
import { type EngineOptions, NO_LOG, watchFor } from "../context/engine-options.js";
import { failureOf } from "../context/failure.js";
import { configured, selectKnown } from "../context/known-entities.js";
import { contextOf } from "../context/open-context.js";
import { stoppageOf } from "../context/stoppage.js";
import { Engine } from "../engine.js";
import { Background } from "./background.js";
import { ChangeMonitor } from "./change-monitor.js";
import { FreshnessMonitor } from "./freshness-monitor.js";
import { GrantReconciler } from "./grant-reconciler.js";
import { InactiveUpdater } from "./inactive-updater.js";
import { Scheduler } from "./scheduler.js";
import { SlotKeeper } from "./slot-keeper.js";
import { StatusCache } from "./status-cache.js";
import { UnreachableMonitor } from "./unreachable-monitor.js";

const TICK = 500;

/**
 * The background work of `freshet serve`: schedules, stored backfills, grants, recommendations and alerts. All its
 * records are in the state, so commands can run beside it.
 */
export class Service {
  readonly stateDir: string;
  readonly #connectors: Connectors;
  readonly #options: EngineOptions;
  readonly #watch: ConfigWatch;
  readonly #stopping = new AbortController();
  readonly #background = new Background((actor) => this.#contextFor(actor));
  readonly #scheduler = new Scheduler(this.#background);
  readonly #changeMonitor = new ChangeMonitor(this.#background);
  readonly #inactiveUpdater = new InactiveUpdater(this.#background);
  readonly #grantReconciler = new GrantReconciler(this.#background);
  readonly #slotKeeper = new SlotKeeper(this.#background);
  readonly #freshnessMonitor = new FreshnessMonitor();
  readonly #unreachableMonitor = new UnreachableMonitor(this.#background);
  readonly #statuses = new StatusCache();
  #state: State | undefined;
  #timer: NodeJS.Timeout | undefined;
  #configStamp: string | undefined;
  #lastFault: string | undefined;

  constructor(connectors: Connectors, options: EngineOptions = {}) {
    const signal = AbortSignal.any([this.#stopping.signal, ...(options.signal ? [options.signal] : [])]);
    this.#connectors = connectors;
    this.#options = { ...options, signal };
    this.#watch = watchFor(connectors, options);
    this.stateDir = this.#watch.latest().stateDir;
  }

  /**
   * An engine whose actions are recorded under `actor`. Its work stops with the service, or when `abandoned` aborts.
   */
  engine(actor: string, abandoned?: AbortSignal): Engine {
    const { signal: stopping } = this.#options;
    const signal = stopping && abandoned ? AbortSignal.any([stopping, abandoned]) : stopping;
    return new Engine(this.#connectors, { ...this.#options, actor, signal }, this.#watch);
  }

  /** `Engine.status` without its leftovers, and within seconds whatever the sources and shares do. */
  async status(actor: string, scope: Scope): Promise<TransferStatus[]> {
    const context = this.#contextFor(actor);
    return this.#statuses.status(
      context,
      selectKnown(context, scope).flatMap((names) => configured(context.config, names) ?? []),
    );
  }

  /** Starts a check of each source location in a scope. What it finds comes to show in the standings. */
  checkSources(actor: string, scope: Scope): void {
    this.#unreachableMonitor.checkSources(this.#contextFor(actor), scope);
  }

  archiveSize(actor: string): ArchiveSize {
    return archiveSize(this.#contextFor(actor).state);
  }

  /** How people reach the service, if the config says. It has no trailing slash. */
  get publicUrl(): string | undefined {
    return this.#watch.latest().publicUrl?.replace(/\/+$/, "");
  }

  /**
   * Tells whether an entity is _guarded_: it has `mask` or `exclude`, or the config no longer says whether it has. A
   * name that is left out stands for any.
   */
  guardTest(): (names: Partial<Names>) => boolean {
    const isGuarded = ({ route }: Entity): boolean =>
      route instanceof FreshetError ||
      Object.keys(route.definition.mask).length + (route.reading.exclude ?? route.definition.exclude).length > 0;
    const transfers = new Map(
      this.#watch.latest().transfers.map(({ name, entities }) => {
        const open = new Set(entities.filter((one) => !isGuarded(one)).map((one) => one.name));
        return [name, { open, hasGuarded: open.size < entities.length }];
      }),
    );
    const isAnyGuarded = [...transfers.values()].some(({ hasGuarded }) => hasGuarded);
    return ({ transfer, entity }) => {
      if (transfer === undefined) return isAnyGuarded;
      const known = transfers.get(transfer);
      return !known || (entity === undefined ? known.hasGuarded : !known.open.has(entity));
    };
  }

  /** Starts the background work. `url` is the service's address, for the links in alerts. */
  async start(url: string): Promise<void> {
    this.#contextFor(SCHEDULE_ACTOR).state.setFact("serviceUrl", url);
    void this.#background.start(SCHEDULE_ACTOR, (context) => sendAlerts(context, "eager"));
    void this.#background.start(SCHEDULE_ACTOR, (context) => context.sourceReads.sweep());
    this.#timer = setInterval(() => this.tick(), TICK);
    this.tick();
  }

  /** Starts whatever is due. It is called twice a second, and a fault in one call doesn't stop the next. */
  tick(): void {
    if (this.#options.signal?.aborted) return;
    try {
      const context = this.#contextFor(SCHEDULE_ACTOR);
      this.#reportConfig(context);
      this.#grantReconciler.tick(context);
      this.#inactiveUpdater.tick(context);
      this.#slotKeeper.tick(context);
      this.#scheduler.tick(context, this.#watch.editedAt);
      this.#changeMonitor.tick(context);
      this.#freshnessMonitor.tick(context);
      this.#unreachableMonitor.tick(context);
      void this.#background.start(SCHEDULE_ACTOR, (own) => sendAlerts(own, "due"));
      this.#lastFault = undefined;
    } catch (error) {
      const log = this.#options.log ?? NO_LOG;
      const { message } = failureOf({ config: this.#watch.latest(), log }, error, "The scheduler");
      if (message !== this.#lastFault) log.error(message);
      this.#lastFault = message;
    }
  }

  /** Queues a run behind any other of the same transfer. It is stored, so it outlasts a stop. */
  run(actor: string, scope: Scope, consent: Consent = {}): void {
    this.#enqueue(scope, { kind: "requested", actor, consent });
  }

  rollback(actor: string, scope: Scope, consent: Consent = {}): void {
    this.#enqueue(scope, { kind: "rollback", actor, consent });
  }

  /** Resolves once nothing is under way. */
  settled(): Promise<void> {
    return this.#background.settled();
  }

  /** Interrupts the work under way, which resumes at the next start. */
  async stop(): Promise<void> {
    clearInterval(this.#timer);
    this.#stopping.abort();
    await this.settled();
    this.#state?.close();
    this.#state = undefined;
  }

  #enqueue(scope: Scope, queued: Pick<QueuedRun, "kind" | "actor" | "consent">): void {
    const { state, config } = this.#contextFor(queued.actor);
    const selected = select(config, scope).filter((one) => !stoppageOf(state, one));
    state.transaction(() => {
      for (const one of selected) state.queuedRuns.add({ ...queued, entity: state.entities.register(namesOf(one)) });
    });
    this.tick();
  }

  #reportConfig(context: Pick<Context, "config" | "log">): void {
    const { stamp, error } = this.#watch;
    if (stamp === this.#configStamp) return;
    if (error) context.log.error(`The last good config runs on. ${configFault(context, error).message}`);
    else if (this.#configStamp !== undefined) context.log.info("config reloaded");
    if (!error) for (const warning of context.config.warnings) context.log.warn(describeProblem(warning));
    this.#configStamp = stamp;
  }

  #contextFor(actor: string): Context {
    this.#state ??= State.open(this.stateDir, { create: true });
    return contextOf(this.#watch, { ...this.#options, actor }, this.#state, "writes");
  }
}
