import type { QueuedRun } from "../../../state/queued-runs.js";
import { namesOf, type Selected, select, type Transfer } from "../../config/config.js";
import { dueAfter } from "../../config/due-times.js";
import { scheduleOf } from "../commands/schedule.js";
import { connectionNames } from "../connections/connection-watch.js";
import { Slots } from "../connections/slots.js";
import { type Context, SCHEDULE_ACTOR } from "../context/context.js";
import { configured } from "../context/known-entities.js";
import type { SourceReads } from "../context/source-reads.js";
import { stoppageOf } from "../context/stoppage.js";
import { upstreamFirst, upstreamTransfers } from "../entity/links.js";
import { dueBackfills, runStored } from "../run/stored-backfills.js";
import type { Background } from "./background.js";
import { readyQueuedRuns, runQueued } from "./queued-runs.js";

/** Each run has a DuckDB and connections of its own. Backfills have their own slots, so they can't starve syncs. */
const AT_ONCE = { transfers: 8, backfills: 4 } as const;

/** The tick's `sourceReads`, if a queued run may share them. */
type ReadsFor = (run: QueuedRun) => SourceReads | undefined;

/** Queues a run for each schedule that is due, and starts the queued runs and stored backfills that are ready. */
export class Scheduler {
  readonly #background: Background;
  /**
   * The transfers that are running or waiting for a slot, each with a promise of its end. A transfer does one run at a
   * time.
   */
  readonly #busy = new Map<string, Promise<void>>();
  readonly #backfills = new Set<string>();
  readonly #slots = { transfers: new Slots(AT_ONCE.transfers), backfills: new Slots(AT_ONCE.backfills) };

  constructor(background: Background) {
    this.#background = background;
  }

  /** The runs that one tick starts share the `sourceReads` of its context, which is closed when the last has ended. */
  tick(context: Context, editedAt: number): void {
    const ends: Promise<void>[] = [];
    try {
      this.#startDue(context, editedAt, ends);
    } finally {
      this.#background.after(ends, () => context.sourceReads.close());
    }
  }

  #startDue(context: Context, editedAt: number, ends: Promise<void>[]): void {
    const { state, config, sourceReads } = context;
    for (const transfer of config.transfers) if (this.#isDue(context, transfer)) this.#enqueue(context, transfer);

    const queued = entitiesWith(context, state.queuedRuns.entities());
    // Drop a stopped entity's queued runs, so that they don't start on the day that it is enabled again.
    for (const one of queued) if (stoppageOf(state, one)) state.queuedRuns.clear(state.entities.find(namesOf(one)));
    const readyRuns = new Map(
      queued.map((one) => [one, this.#busy.has(one.transfer.name) ? [] : readyQueuedRuns(context, one, editedAt)]),
    );
    const ready = queued.filter((one) => readyRuns.get(one)?.length);
    const asked = new Map([...readyRuns.values()].flat().map((run) => [run.id, run.asked]));
    // A run that is asked for after this tick must see the source as it is by then.
    const readsFor: ReadsFor = (run) => (asked.get(run.id) === run.asked ? sourceReads : undefined);
    sourceReads.expect(ready);
    const upstream = ready.length > 0 ? upstreamTransfers(state, config.transfers) : undefined;
    for (const transfer of new Set(upstreamFirst(state, ready).map((one) => one.transfer))) {
      ends.push(this.#startQueuedRuns(transfer, editedAt, [...(upstream?.get(transfer.name) ?? [])], readsFor));
    }
    for (const one of entitiesWith(context, state.backfills.entitiesWithUnfinished()))
      ends.push(...this.#startBackfills(context, one));
  }

  #isDue(context: Pick<Context, "state" | "now">, transfer: Transfer): boolean {
    const { schedules } = context.state;
    const stored = schedules.get(transfer.name);
    if (transfer.schedule === undefined && !stored) return false;
    const schedule = scheduleOf(context, transfer);
    if (schedule.rule !== stored?.rule) schedules.put(transfer.name, schedule);
    const at = dueAfter(transfer, schedule.servedAt);
    return !schedule.paused && at !== undefined && at <= context.now();
  }

  /** Queues one run for each of a transfer's entities, however many due times have passed. */
  #enqueue(context: Pick<Context, "state" | "now">, transfer: Transfer): void {
    const { state } = context;
    state.transaction(() => {
      if (!this.#isDue(context, transfer)) return;
      state.schedules.put(transfer.name, { ...scheduleOf(context, transfer), servedAt: context.now() });
      for (const entity of transfer.entities.filter((one) => !stoppageOf(state, { transfer, entity: one }))) {
        const id = state.entities.register(namesOf({ transfer, entity }));
        state.queuedRuns.add({ entity: id, kind: "scheduled", actor: SCHEDULE_ACTOR, consent: {} });
      }
    });
  }

  /** Starts a transfer's queued runs, once the transfers in `after` have ended their current runs. */
  #startQueuedRuns(
    { name, ...ends }: Transfer,
    editedAt: number,
    after: readonly string[],
    readsFor: ReadsFor,
  ): Promise<void> {
    const work = async (context: Context): Promise<void> => {
      const entities = select(context.config, {}).filter(({ transfer }) => transfer.name === name);
      for (const one of upstreamFirst(context.state, entities)) {
        const [queued] = context.signal.aborted ? [] : readyQueuedRuns(context, one, editedAt);
        if (queued) await runQueued({ ...context, sourceReads: readsFor(queued) ?? context.sourceReads }, one, queued);
      }
    };
    const task = {
      connections: connectionNames(ends),
      after: Promise.all(after.map((other) => this.#busy.get(other))),
    };
    const done = this.#background.start(SCHEDULE_ACTOR, work, (go) => this.#slots.transfers.run(task, go));
    this.#busy.set(name, done);
    void done.then(() => this.#busy.delete(name));
    return done;
  }

  #startBackfills(context: Context, selected: Selected): Promise<void>[] {
    const { sourceReads } = context;
    const unstarted = dueBackfills(context, selected).filter((one) => !this.#backfills.has(one.id));
    if (unstarted.length > 0) sourceReads.expect([selected]);
    return unstarted.map(({ id, entity, options }) => {
      const work = async (own: Context): Promise<void> => {
        // The backfill may have been cancelled, or its entity edited, while it waited for a slot.
        const [one] = own.signal.aborted ? [] : entitiesWith(own, [entity]);
        const backfill = one && dueBackfills(own, one).find((due) => due.id === id);
        if (backfill) await runStored({ ...own, sourceReads }, one, backfill);
      };
      this.#backfills.add(id);
      return this.#background
        .start(options.author ?? SCHEDULE_ACTOR, work, (go) =>
          this.#slots.backfills.run({ connections: connectionNames(selected.transfer) }, go),
        )
        .then(() => void this.#backfills.delete(id));
    });
  }
}

/** The entities with these ids that the config still has. */
function entitiesWith({ state, config }: Pick<Context, "state" | "config">, ids: readonly number[]): Selected[] {
  return ids.flatMap((id) => {
    const names = state.entities.namesOf(id);
    return (names && configured(config, names)) ?? [];
  });
}
