import { SECOND } from "../../domain/duration.js";
import type { ConnectionWatch } from "./connection-watch.js";

/** A connection that leaves a quick call unanswered for this long is silent. */
export const SILENT_AFTER = 2 * SECOND;
/** Silence is counted in ticks, so that a busy event loop isn't taken for it. */
const TICK = 250;
/**
 * How many stalled tasks may give up their slots, for each connection and in all. They resume as soon as their
 * connection answers.
 */
const MOST_STALLED = { each: 8, inAll: 64 } as const;

export interface SlotTask {
  /** The sources and shares that the task uses. */
  readonly connections: readonly string[];
  /** The task doesn't start until this has resolved, but keeps its place in the queue. */
  readonly after?: Promise<unknown>;
  /** Whether the task starts before others in the queue. */
  readonly isUrgent?: () => boolean;
}

interface QueuedTask extends SlotTask {
  isReady: boolean;
  start(): void;
}

/** A task's unanswered calls to one connection. */
interface PendingCalls {
  pending: number;
  /** Milliseconds since the connection last answered. */
  quiet: number;
}

/** A task that has started, with its calls by connection. */
type RunningTask = Map<string, PendingCalls>;

/**
 * Limits how many tasks work at once, so that a silent source or share delays only the tasks that use it. A task that
 * waits on a silent connection gives up its slot, and tasks that don't use that connection start first. A hang in a
 * long call can't be told from work, so when every one of several slots uses the same connection, a task that doesn't
 * use it gets an extra slot.
 */
export class Slots {
  readonly #size: number;
  readonly #waiting = new Set<QueuedTask>();
  readonly #running = new Set<RunningTask>();
  #timer: NodeJS.Timeout | undefined;

  constructor(size: number) {
    this.#size = size;
  }

  async run<Result>(task: SlotTask, work: (watch: ConnectionWatch) => Promise<Result>): Promise<Result> {
    const running: RunningTask = new Map(task.connections.map((one) => [one, { pending: 0, quiet: 0 }]));
    await new Promise<void>((resolve) => {
      const start = (): void => {
        this.#running.add(running);
        resolve();
      };
      const waiting = { ...task, isReady: !task.after, start };
      this.#waiting.add(waiting);
      void task.after?.then(() => {
        waiting.isReady = true;
        this.#dispatch();
      });
      this.#dispatch();
    });
    try {
      return await work({ call: (connection, send) => counted(running, connection, send) });
    } finally {
      // Deferred, so that a task that comes `after` this one is ready when the slot is given away.
      setImmediate(() => {
        this.#running.delete(running);
        this.#dispatch();
      });
    }
  }

  /** The longest that any task has been waiting for the connection to answer, in milliseconds. */
  silence(connection: string): number {
    return Math.max(0, ...[...this.#running].map((running) => running.get(connection)?.quiet ?? 0));
  }

  #tick(): void {
    for (const running of this.#running)
      for (const calls of running.values()) if (calls.pending > 0) calls.quiet += TICK;
    this.#dispatch();
  }

  #dispatch(): void {
    for (let next = this.#next(); next; next = this.#next()) {
      this.#waiting.delete(next);
      next.start();
    }
    if (this.#running.size > 0) this.#timer ??= setInterval(() => this.#tick(), TICK).unref();
    else {
      clearInterval(this.#timer);
      this.#timer = undefined;
    }
  }

  #next(): QueuedTask | undefined {
    const running = [...this.#running];
    const stalled = running.filter((one) => silentConnections(one).length > 0).slice(0, MOST_STALLED.inAll);
    const holders = running.filter((one) => !stalled.includes(one));
    const isFull = holders.length >= this.#size;
    const [first] = holders;
    const common =
      first && this.#size > 1 ? [...first.keys()].filter((name) => holders.every((one) => one.has(name))) : [];
    if (isFull && common.length === 0) return undefined;

    const silent = new Set(running.flatMap(silentConnections));
    const isClear = ({ connections }: SlotTask): boolean => !connections.some((one) => silent.has(one));
    const hasRoom = (name: string): boolean =>
      !silent.has(name) || running.filter((one) => one.has(name)).length < MOST_STALLED.each;
    const ready = [...this.#waiting].filter(
      ({ isReady, connections }) => isReady && (!isFull || common.some((one) => !connections.includes(one))),
    );
    return (
      ready.find((one) => one.isUrgent?.() && isClear(one)) ??
      ready.find(isClear) ??
      ready.find(({ connections }) => connections.every(hasRoom))
    );
  }
}

async function counted<Result>(running: RunningTask, connection: string, send: () => Promise<Result>): Promise<Result> {
  const calls = running.get(connection) ?? { pending: 0, quiet: 0 };
  running.set(connection, calls);
  calls.pending++;
  try {
    return await send();
  } finally {
    calls.pending--;
    calls.quiet = 0;
  }
}

function silentConnections(running: RunningTask): string[] {
  return [...running].flatMap(([connection, { quiet }]) => (quiet >= SILENT_AFTER ? [connection] : []));
}
