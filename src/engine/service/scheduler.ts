import { Semaphore } from "async-mutex";
import { type Selected, select, type Transfer } from "../../config/config.js";
import type { Run } from "../../domain/run.js";
import { dueBackfills, runOrdinary, runStored } from "../backfills/request.js";
import type { Context } from "../context.js";
import { upstreamFirst, upstreamTransfers } from "../downstream.js";
import type { Background } from "./background.js";
import { backoffOf, dueAfter, scheduleOf } from "./schedule.js";

/** Each run has a DuckDB and connections of its own. Backfills have their own places, so they can't starve syncs. */
const AT_ONCE = { transfers: 8, backfills: 4 } as const;

export const SCHEDULE_ACTOR = "schedule";

/** Starts the runs and the stored backfills that are due. A transfer's runs go one after another. */
export class Scheduler {
  readonly #background: Background;
  /** By transfer, the end of the last run in line. */
  readonly #lines = new Map<string, Promise<void>>();
  readonly #backfills = new Set<string>();
  readonly #places = { transfers: new Semaphore(AT_ONCE.transfers), backfills: new Semaphore(AT_ONCE.backfills) };
  /** Working out a due time is slow enough to matter on every tick. */
  readonly #dueTimes = new Map<string, { readonly key: string; readonly at: number | undefined }>();

  constructor(background: Background) {
    this.#background = background;
  }

  tick(context: Context, editedAt: number): void {
    const { state, config } = context;
    const due = config.transfers.filter(
      (transfer) => !this.#lines.has(transfer.name) && this.#isDue(context, transfer),
    );
    const upstream = due.length > 0 ? upstreamTransfers(state, config) : undefined;
    const selected = due.flatMap((transfer) => transfer.entities.map((entity) => ({ transfer, entity })));
    for (const transfer of new Set(upstreamFirst(state, selected).map((one) => one.transfer))) {
      this.#startScheduled(context, transfer, editedAt, [...(upstream?.get(transfer.name) ?? [])]);
    }
    for (const one of select(config, {})) this.#startBackfills(context, one);
  }

  /** Puts work in a transfer's line, behind what is there and in the lines of the transfers that it comes `after`. */
  enqueue(
    transfer: string,
    actor: string,
    work: (context: Context) => Promise<unknown>,
    after: readonly string[] = [],
  ): void {
    const ahead = [transfer, ...after].map((name) => this.#lines.get(name));
    const done = this.#background.start(actor, work, async (go) => {
      await Promise.all(ahead);
      await this.#places.transfers.runExclusive(go);
    });
    this.#lines.set(transfer, done);
    void done.then(() => this.#lines.get(transfer) === done && this.#lines.delete(transfer));
  }

  #isDue(context: Context, transfer: Transfer): boolean {
    const { schedules } = context.state;
    const stored = schedules.get(transfer.name);
    if (transfer.schedule === undefined && !stored) return false;
    const schedule = scheduleOf(context, transfer);
    if (schedule.rule !== stored?.rule) schedules.put(transfer.name, schedule);
    const key = `${schedule.rule} ${schedule.servedAt}`;
    const known = this.#dueTimes.get(transfer.name);
    const at = known?.key === key ? known.at : dueAfter(transfer, schedule.servedAt);
    this.#dueTimes.set(transfer.name, { key, at });
    return !schedule.paused && at !== undefined && at <= context.now();
  }

  /** However many times it has been due, it runs once. */
  #startScheduled(context: Context, transfer: Transfer, editedAt: number, after: readonly string[]): void {
    const { state } = context;
    const before = state.transaction(() => {
      // Another service on the same state may have got there first.
      const schedule = this.#isDue(context, transfer) ? scheduleOf(context, transfer) : undefined;
      if (schedule) state.schedules.put(transfer.name, { ...schedule, servedAt: context.now() });
      return schedule;
    });
    if (!before) return;

    const work = async (own: Context): Promise<void> => {
      const current = select(own.config, {}).filter((one) => one.transfer.name === transfer.name);
      const ready = current.filter((one) => backoffOf(own, one, editedAt).until <= own.now());
      await runInTurn(own, ready, (one) => runOrdinary(own, one, {}));
      // A run that a stop has cut short is still owed.
      if (own.signal.aborted)
        own.state.schedules.put(transfer.name, { ...scheduleOf(own, transfer), servedAt: before.servedAt });
    };
    this.enqueue(transfer.name, SCHEDULE_ACTOR, work, after);
  }

  #startBackfills(context: Context, selected: Selected): void {
    for (const { id, terms } of dueBackfills(context, selected).filter((one) => !this.#backfills.has(one.id))) {
      const work = async (own: Context): Promise<void> => {
        // It may have been cancelled, or its entity edited, while it waited for a place.
        for (const one of own.signal.aborted ? [] : select(own.config, {})) {
          const isOwn = one.transfer.name === selected.transfer.name && one.entity.name === selected.entity.name;
          const backfill = isOwn && dueBackfills(own, one).find((due) => due.id === id);
          if (backfill) await runStored(own, one, backfill);
        }
      };
      this.#backfills.add(id);
      void this.#background
        .start(terms.author ?? SCHEDULE_ACTOR, work, (go) => this.#places.backfills.runExclusive(go))
        .then(() => this.#backfills.delete(id));
    }
  }
}

/** Upstream first, and no further once the service is stopping. */
export async function runInTurn(
  context: Context,
  selected: readonly Selected[],
  run: (one: Selected) => Promise<Run[]>,
): Promise<void> {
  for (const one of upstreamFirst(context.state, selected)) if (!context.signal.aborted) await run(one);
}
