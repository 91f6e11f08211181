import { inParallel } from "../connections/parallel.js";
import { LOCAL_POOL, type Pool } from "./pool.js";
import type { Stop, StopCheck } from "./stop.js";

/** Work that a backfill does in tasks: groups of files in a full backfill, and slices in a range. */
export interface Tasks<Task, Result> {
  /** The tasks that have no checkpoint from an earlier attempt. */
  readonly pending: Iterable<Task> | AsyncIterable<Task>;
  readonly atOnce: number;
  run(task: Task): Promise<Result>;
  /** Stores a task's result, so that no later attempt runs the task again. */
  checkpoint(result: Result, task: Task): void | Promise<void>;
}

/**
 * Runs one attempt's tasks, for full and range backfills alike. Before each task it asks whether the backfill should
 * stop. Tasks that have started then finish and are checkpointed, and the next attempt goes on from there.
 */
export class Executor {
  /** Where the tasks' units run. */
  readonly pool: Pool;
  readonly #check: StopCheck;
  #hasStarted = false;
  #halt: Stop | undefined;

  /** With no arguments the executor never stops, which suits a sync and a dry run. */
  constructor(check: StopCheck = () => undefined, pool: Pool = LOCAL_POOL) {
    this.#check = check;
    this.pool = pool;
  }

  /** Runs and checkpoints the tasks. Returns why it stopped early, or undefined once every task has run. */
  run<Task, Result>({ pending, atOnce, run, checkpoint }: Tasks<Task, Result>): Promise<Stop | undefined> {
    return this.feed(pending, (tasks) => inParallel(tasks, atOnce, async (task) => checkpoint(await run(task), task)));
  }

  /** As `run`, for a consumer that overlaps its tasks and checkpoints them itself. */
  async feed<Task>(
    pending: Iterable<Task> | AsyncIterable<Task>,
    consume: (tasks: AsyncIterable<Task>) => Promise<unknown>,
  ): Promise<Stop | undefined> {
    let stop: Stop | undefined;
    const mayStart = (): boolean => {
      // An attempt yields only after it has started a task. Otherwise a busy schedule could starve the backfill.
      stop = this.#halt ?? this.#check(this.#hasStarted);
      this.#hasStarted = true;
      return stop === undefined;
    };
    await consume(takeWhile(pending, mayStart));
    return this.#halt ?? stop;
  }

  /** The pause or the cancellation that ends this attempt, if there is one. Once it has been seen, no task starts. */
  halt(): Stop | undefined {
    this.#halt ??= this.pool.stopped ?? this.#check(false);
    return this.#halt;
  }
}

async function* takeWhile<Item>(items: Iterable<Item> | AsyncIterable<Item>, test: () => boolean): AsyncIterable<Item> {
  for await (const item of items) {
    if (!test()) return;
    yield item;
  }
}
