import { type Config, namesOf, type Selected, select } from "../../config/config.js";
import { fingerprintOf } from "../../domain/definition.js";
import { MINUTE, SECOND } from "../../domain/duration.js";
import { FreshetError } from "../../domain/errors.js";
import { labelOf } from "../../domain/run.js";
import { connectionNames } from "../connections/connection-watch.js";
import { Slots } from "../connections/slots.js";
import type { Context } from "../context/context.js";
import { failureOf } from "../context/failure.js";
import { stoppageOf } from "../context/stoppage.js";
import { Job } from "../entity/job.js";
import { basesOf, recordObservations } from "../entity/observations.js";
import { snapshotOf } from "../entity/snapshot.js";
import { announce } from "../plan/recommendation.js";
import { openDelivery } from "../wiring.js";
import type { Background } from "./background.js";

/** How often views are checked, since a view can change with no edit and no run. */
const VIEW_INTERVAL = 5 * MINUTE;
/** The least time between two scans, while runs keep changing the state. */
const SCAN_INTERVAL = 2 * SECOND;
const AT_ONCE = 8;
const ACTOR = "freshet";

interface PendingCheck {
  readonly selected: Selected;
  readonly causes: string;
  /** The entity has changed since its last check, or differs from its baseline. Other checks are routine. */
  readonly isUrgent: boolean;
}

/**
 * Raises and clears backfill recommendations as soon as their causes change. It leaves checking the share's mark to
 * runs.
 */
export class ChangeMonitor {
  readonly #background: Background;
  /** For each entity, everything that its recommendation depended on when it was last checked. */
  readonly #seen = new Map<number, string>();
  readonly #waiting = new Map<number, PendingCheck>();
  /** The entities that are being checked, or are waiting for a slot. */
  readonly #busy = new Set<number>();
  readonly #slots = new Slots(AT_ONCE);
  #scanned: { readonly config: Config; readonly version: string; readonly at: number } | undefined;

  constructor(background: Background) {
    this.#background = background;
  }

  tick(context: Context): void {
    const now = context.now();
    const version = `${context.state.version()} ${Math.floor(now / VIEW_INTERVAL)}`;
    const last = this.#scanned;
    if (last?.config === context.config && (last.version === version || now < last.at + SCAN_INTERVAL)) return;
    this.#scanned = { config: context.config, version, at: now };
    for (const selected of select(context.config, {})) this.#scan(context, selected);
    this.#startChecks();
  }

  #scan({ state, now }: Pick<Context, "state" | "now">, selected: Selected): void {
    const { route } = selected.entity;
    const id = state.entities.find(namesOf(selected));
    if (stoppageOf(state, selected)) {
      this.#seen.delete(id);
      return void this.#waiting.delete(id);
    }
    const lives = state.generations.of(id).filter(({ status }) => status === "live");
    // An entity that has delivered nothing can't need a backfill.
    if (!lives[0] || route instanceof FreshetError) return;
    const fingerprint = fingerprintOf(route.definition);
    const causes = JSON.stringify([
      fingerprint,
      selected.transfer.backfill.ignoreIdenticalView,
      lives.map(({ id: generation, definition }) => [generation, definition, state.generations.evidence(generation)]),
    ]);
    const timed = lives.some(({ definition }) => definition.view)
      ? `${causes} ${Math.floor(now() / VIEW_INTERVAL)}`
      : causes;
    const before = this.#seen.get(id);
    if (timed === before) return void this.#waiting.delete(id);
    const isUrgent = before
      ? !before.startsWith(causes)
      : fingerprintOf({ ...lives[0].definition, view: null }) !== fingerprint;
    this.#waiting.set(id, { selected, causes: timed, isUrgent });
  }

  /**
   * Starts the pending checks, urgent ones first. Each reads its causes when it gets a slot, and is dropped if they
   * have gone.
   */
  #startChecks(): void {
    const free = [...this.#waiting].filter(([id]) => !this.#busy.has(id));
    for (const [id, { selected }] of free.sort(([, a], [, b]) => Number(b.isUrgent) - Number(a.isUrgent))) {
      this.#busy.add(id);
      let isRunning = false;
      const work = async (context: Context): Promise<void> => {
        const due = this.#waiting.get(id);
        this.#waiting.delete(id);
        if (!due || context.signal.aborted) return;
        this.#seen.set(id, due.causes);
        // A check that fails or is overtaken is repeated when the state next changes, or when views are next checked.
        if (!(await checkEntity(context, due.selected))) this.#seen.delete(id);
        isRunning = !context.signal.aborted;
      };
      const task = {
        connections: connectionNames(selected.transfer),
        isUrgent: () => this.#waiting.get(id)?.isUrgent ?? false,
      };
      void this.#background
        .start(ACTOR, work, (go) => this.#slots.run(task, go))
        .then(() => {
          this.#busy.delete(id);
          if (isRunning && this.#waiting.has(id)) this.#startChecks();
        });
    }
  }
}

/** Announces any change to an entity's recommendation. False if that failed, or a run or an edit overtook it. */
async function checkEntity(context: Context, selected: Selected): Promise<boolean> {
  const work = async (job: Job): Promise<boolean> => {
    const delivery = await openDelivery(job);
    const bases = basesOf(job);
    const { definition, unreachable } = await delivery.source.define();
    if (unreachable !== undefined && !job.signal.aborted)
      recordObservations(job, { unreachable: [{ message: unreachable }] }, bases);
    return announce(job, delivery.source, snapshotOf(job, definition, "unseen"), { unseen: true });
  };
  return Job.with(context, selected, undefined, work).catch((error: unknown) => {
    const names = namesOf(selected);
    if (!context.signal.aborted) context.log.warn(names, failureOf(context, error, labelOf(names)).message);
    return false;
  });
}
