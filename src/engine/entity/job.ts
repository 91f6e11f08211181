import { tmpdir } from "node:os";
import { join } from "node:path";
import { SpillMap } from "../../../state/spill-map.js";
import type { State } from "../../../state/state.js";
import { type Entity, namesOf, type Selected, type Transfer } from "../../config/config.js";
import { otherLocations } from "../../config/other-locations.js";
import { asNamedIn, changedNames } from "../../domain/changed-names.js";
import { fingerprintOf } from "../../domain/definition.js";
import { FreshetError } from "../../domain/errors.js";
import type { Failure } from "../../domain/failure.js";
import type { Generation, GenerationStatus } from "../../domain/generation.js";
import { type EntityAction, type NextStep, stepFor } from "../../domain/next-step.js";
import type { Purpose } from "../../domain/receipt.js";
import { renamedGeneration } from "../../domain/renamed-generation.js";
import { labelOf, type Names, type Occurrence } from "../../domain/run.js";
import { type Screen, screenOf } from "../../domain/screen.js";
import { Slicing } from "../../domain/slicing.js";
import type { FileSourceSpec } from "../../ports/connector.js";
import type { ObjectStore } from "../../ports/object-store.js";
import { recordEvent } from "../alerts/raise.js";
import { Archive, type ColumnNames } from "../archive/archive.js";
import { screeningFor } from "../archive/screening.js";
import { SegmentFiles } from "../archive/segment-files.js";
import { WindowClock } from "../archive/window-clock.js";
import { connectionNames, watched } from "../connections/connection-watch.js";
import { EntityConnections } from "../connections/entity-connections.js";
import { Throttle } from "../connections/throttle.js";
import type { Context, Log, Progress } from "../context/context.js";
import { erasuresOf } from "../context/erasure-scope.js";
import { failureOf } from "../context/failure.js";
import type { EntityRecords, Monitoring, Workspace } from "./job-parts.js";
import type { Lease } from "./lease.js";

/**
 * One command's work on one entity. It closes the connections that the work opens. Only a job with a lease may change
 * anything.
 */
export class Job extends EntityConnections implements EntityRecords, Workspace, Monitoring {
  readonly context: Context;
  readonly state: State;
  readonly transfer: Transfer;
  readonly entity: Entity;
  readonly names: Names;
  readonly id: number;
  readonly place: string;
  readonly lease: Lease | undefined;
  readonly signal: AbortSignal;
  readonly now: () => number;
  readonly log: Log;
  readonly progress: Progress;
  /** Holds the scratch files of the run that has the lease. */
  readonly workFolder: string;
  /** What the receipts of its commits say of their cause. Set it before the work that commits. */
  purpose: Purpose;

  readonly slicing: Slicing;
  readonly #links: { readonly isChecked: boolean };
  readonly archive: Archive;
  readonly windows: WindowClock;

  private constructor(context: Context, selected: Selected, lease: Lease | undefined, parent?: Job) {
    const { route } = selected.entity;
    if (route instanceof FreshetError) throw route;
    const { transfer } = selected;
    const id = context.state.entities.find(namesOf(selected));
    const signal = lease?.signal ?? context.signal;
    const workFolder = join(context.config.stateDir, "work", String(id));
    const scratch = lease ? join(workFolder, "scratch") : tmpdir();
    const [source, share] = connectionNames(transfer);
    const isForOthers = otherLocations(context.config, transfer.shareName, route);
    const links = { isChecked: false };
    super({
      route,
      openOptions: {
        signal,
        scratch,
        concurrency: transfer.concurrency,
        memoryLimit: context.config.memoryLimit,
        isForOthers(address) {
          links.isChecked = true;
          return isForOthers(address);
        },
      },
      throttle: parent?.throttle ?? new Throttle(transfer.rateLimit, signal),
      advance: (bytes) => context.progress.advance(bytes),
      watched: (side, port) => watched(port, { source, share }[side], context.watch),
      parent,
    });
    this.#links = links;
    this.context = context;
    this.state = context.state;
    this.transfer = transfer;
    this.entity = selected.entity;
    this.names = namesOf(selected);
    this.id = id;
    this.place = route.definition.shareLocation;
    this.lease = lease;
    this.signal = signal;
    this.now = context.now;
    this.log = context.log;
    this.progress = context.progress;
    this.workFolder = workFolder;
    this.purpose = parent?.purpose ?? { kind: "other" };
    this.slicing = new Slicing(route.reading.partition, this.transfer.timezone, route.location);
    const open = async (spec: FileSourceSpec): Promise<ObjectStore> => this.own(await spec.open(this.openOptions));
    this.windows = parent?.windows ?? new WindowClock(this);
    const screening = screeningFor(this, (names) => this.#screen(names));
    this.archive =
      parent?.archive ??
      new Archive(this, new SegmentFiles({ ...context, open, mayWrite: lease !== undefined }), screening);
  }

  /** Opens a job, does `work` with it, and closes it. */
  static async with<Result>(
    context: Context,
    selected: Selected,
    lease: Lease | undefined,
    work: (job: Job) => Promise<Result>,
  ): Promise<Result> {
    return new Job(context, selected, lease).#do(work);
  }

  /** Does `work` in a child job that has its own workbench and table connections, so that several can run at once. */
  fork<Result>(work: (job: Job) => Promise<Result>): Promise<Result> {
    return new Job(this.context, this, this.lease, this).#do(work);
  }

  get keepUnusedFor(): number {
    return this.context.config.archive.keepUnusedFor;
  }

  get label(): string {
    return labelOf(this.names);
  }

  /** Whether the source has asked if a link leads to another share's data, so that its listing depends on the share. */
  get hasCheckedLinks(): boolean {
    return this.#links.isChecked;
  }

  spillMap<Value extends { readonly key: string }>(): SpillMap<Value> {
    return this.own(new SpillMap<Value>());
  }

  generation(status: GenerationStatus): Generation | undefined {
    return this.state.generations.find(this.id, this.place, status);
  }

  record(occurrence: Occurrence): void {
    recordEvent(this.context, this.names, occurrence);
  }

  step(action: EntityAction): NextStep {
    return stepFor(this.names, action);
  }

  failure(error: unknown): Failure {
    return failureOf(this.context, error, this.label);
  }

  /** Whether the latest config still has this job's definition. It counts as unchanged while a variable is unset. */
  isCurrent(): boolean {
    const { route } =
      this.context
        .latestConfig()
        .transfers.find(({ name }) => name === this.names.transfer)
        ?.entities.find(({ name }) => name === this.names.entity) ?? {};
    if (route instanceof FreshetError) return true;
    return route !== undefined && fingerprintOf(route.definition) === fingerprintOf(this.route.definition);
  }

  /** Called just before every commit. Fails unless the lease is still held and the entity's definition is unedited. */
  confirm(): void {
    this.signal.throwIfAborted();
    if (!this.lease) throw new Error("A job without a lease can't commit");
    this.lease.renew();
    if (this.isCurrent()) return;
    throw new FreshetError(
      "superseded",
      `The definition of ${this.label} was edited during the run, so the run stopped before committing.`,
      "Run again to use the new one.",
    );
  }

  #screen(names: ColumnNames): Screen | undefined {
    const erasures = erasuresOf(this.context, this.names);
    if (erasures.length === 0) return undefined;
    const { definition: current, reading } = this.route;
    const stored = this.generation("live");
    const definition = names === "live" && stored ? asNamedIn(stored, current) : current;
    const live = stored && renamedGeneration(stored, definition.rename);
    const partition = reading.partition?.column;
    const inLive = stored && names === "live" ? Object.entries(changedNames(stored, current.rename)) : [];
    return screenOf(erasures, {
      entity: this.id,
      definitions: [definition, ...(live ? [live.definition] : [])],
      columns: live?.columns ?? [],
      partition: inLive.find(([, name]) => name === partition)?.[0] ?? partition,
    });
  }

  async #do<Result>(work: (job: Job) => Promise<Result>): Promise<Result> {
    try {
      return await work(this);
    } finally {
      await this.close((error) => this.failure(error));
    }
  }
}
