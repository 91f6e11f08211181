import { tmpdir } from "node:os";
import { join } from "node:path";
import { SpillMap } from "../../state/spill-map.js";
import type { State } from "../../state/state.js";
import type { Entity, Route, Selected, Transfer } from "../config/config.js";
import { fingerprintOf } from "../domain/definition.js";
import { FreshetError } from "../domain/errors.js";
import type { Generation, GenerationStatus } from "../domain/generation.js";
import { commandFor } from "../domain/phrases.js";
import type { Failure, Names, Occurrence } from "../domain/run.js";
import type { OpenOptions } from "../ports/object-store.js";
import { Workbench } from "../workbench/workbench.js";
import type { Context } from "./context.js";
import { failureOf } from "./failure.js";
import type { Lease } from "./lease.js";

export function namesOf({ transfer, entity }: Selected): Names {
  return { transfer: transfer.name, entity: entity.name };
}

export function labelOf({ transfer, entity }: Names): string {
  return `${transfer}.${entity}`;
}

/** One command's work on one entity, and the owner of what that opens. Only a job with a lease may change anything. */
export class Job {
  readonly context: Context;
  readonly state: State;
  readonly transfer: Transfer;
  readonly entity: Entity;
  readonly route: Route;
  readonly names: Names;
  /** The entity's id in the state. */
  readonly id: number;
  readonly place: string;
  readonly lease: Lease | undefined;
  readonly signal: AbortSignal;
  /** For files that a later run may resume from. */
  readonly workFolder: string;
  /** For files that end with the job. */
  readonly scratch: string;
  /** Set by a source whose definition can change by itself. It throws if that has happened. */
  recheck: (() => Promise<void>) | undefined;
  readonly #closers: (() => unknown)[] = [];
  #bench: Promise<Workbench> | undefined;

  private constructor(context: Context, selected: Selected, lease: Lease | undefined) {
    const { route } = selected.entity;
    if (route instanceof FreshetError) throw route;
    this.context = context;
    this.state = context.state;
    this.transfer = selected.transfer;
    this.entity = selected.entity;
    this.route = route;
    this.names = namesOf(selected);
    this.id = context.state.entities.find(this.names);
    this.place = route.definition.shareLocation;
    this.lease = lease;
    this.signal = lease?.signal ?? context.signal;
    this.workFolder = join(context.config.stateDir, "work", String(this.id));
    this.scratch = lease ? join(this.workFolder, "scratch") : tmpdir();
  }

  static async with<Result>(
    context: Context,
    selected: Selected,
    lease: Lease | undefined,
    work: (job: Job) => Promise<Result>,
  ): Promise<Result> {
    const job = new Job(context, selected, lease);
    try {
      return await work(job);
    } finally {
      for (const close of job.#closers.toReversed()) {
        // What has been committed stands, whether or not a connection closes cleanly.
        await (async () => close())().catch((error: unknown) => job.failure(error));
      }
    }
  }

  get label(): string {
    return labelOf(this.names);
  }

  get openOptions(): OpenOptions & { readonly scratch: string } {
    return { signal: this.signal, concurrency: this.transfer.concurrency, scratch: this.scratch };
  }

  /** Closes `resource` when the job ends. */
  own<Resource extends { close(): unknown }>(resource: Resource): Resource {
    this.#closers.push(() => resource.close());
    return resource;
  }

  spillMap<Value extends { readonly key: string }>(): SpillMap<Value> {
    return this.own(new SpillMap<Value>());
  }

  bench(): Promise<Workbench> {
    this.#bench ??= Workbench.open(this.scratch, this.signal).then((bench) => this.own(bench));
    return this.#bench;
  }

  generation(status: GenerationStatus): Generation | undefined {
    return this.state.generations.find(this.id, this.place, status);
  }

  record(occurrence: Occurrence): void {
    this.state.history.addEvent(this.id, this.context.now(), occurrence);
  }

  command(verb: string, flags?: string): string {
    return commandFor(verb, this.names, flags);
  }

  failure(error: unknown): Failure {
    return failureOf(this.context, error, this.label);
  }

  /** Called just before every commit: the lease must still be held, and the config must still ask for this data. */
  async confirm(): Promise<void> {
    await this.recheck?.();
    this.signal.throwIfAborted();
    if (!this.lease) throw new Error("A job without a lease can't commit");
    this.lease.renew();
    const { route } =
      this.context
        .latestConfig()
        .transfers.find(({ name }) => name === this.names.transfer)
        ?.entities.find(({ name }) => name === this.names.entity) ?? {};
    if (route instanceof FreshetError) return;
    if (route && fingerprintOf(route.definition) === fingerprintOf(this.route.definition)) return;
    throw new FreshetError(
      "superseded",
      `The definition of ${this.label} was edited during the run, so the run stopped before committing.`,
      "Run again to use the new one.",
    );
  }
}
