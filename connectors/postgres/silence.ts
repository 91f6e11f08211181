import type { Socket } from "node:net";
import type pg from "pg";
import { SECOND } from "../../src/domain/duration.js";

/** The connection was given up because no data crossed it. */
export class Silence extends Error {
  /** The timeout passed while the server may still have been working. */
  readonly isOverdue: boolean;

  constructor(milliseconds: number, isOverdue: boolean) {
    const cause = isOverdue ? "which is its timeout" : "and the connection has been lost";
    super(`the server was silent for ${milliseconds / SECOND} seconds, ${cause}`);
    this.isOverdue = isOverdue;
  }
}

export interface SilenceLimits {
  /** The longest silence, in milliseconds, however busy the server is. */
  readonly timeout: number;
  readonly probeAfter: number;
  /** Whether the connection is known to be lost. It must resolve in bounded time, and never reject. */
  isLost(): Promise<boolean>;
}

/**
 * Closes a connection on which Freshet is waiting and no byte arrives. Time that Freshet spends on its own work doesn't
 * count.
 */
export class SilenceWatch {
  readonly #socket: Socket;
  readonly #limits: SilenceLimits;

  constructor(client: pg.Client, limits: SilenceLimits) {
    this.#socket = client.connection.stream as Socket;
    this.#limits = limits;
  }

  /** Waits for an answer from the server, within the limits. */
  async during<Result>(answer: Promise<Result>): Promise<Result> {
    const socket = this.#socket;
    const { timeout, probeAfter, isLost } = this.#limits;
    const step = timeout / Math.ceil(timeout / probeAfter);
    let stretch = { bytes: -1, steps: 0, lost: 0 };
    let isWaiting = true;
    const giveUp = (isOverdue: boolean): void =>
      void socket.destroy(new Silence(Math.round(stretch.steps * step), isOverdue));
    const onIdle = async (): Promise<void> => {
      if (stretch.bytes !== socket.bytesRead) stretch = { bytes: socket.bytesRead, steps: 0, lost: 0 };
      const own = stretch;
      if (++own.steps >= Math.round(timeout / step)) return giveUp(true);
      socket.setTimeout(step);
      own.lost = (await isLost()) ? own.lost + 1 : 0;
      // It takes two probes in a row, since one may catch a statement that has just ended, with its answer on the way.
      if (own.lost > 1 && isWaiting && own.bytes === socket.bytesRead) giveUp(false);
    };
    socket.setTimeout(step).on("timeout", onIdle);
    try {
      return await answer;
    } finally {
      isWaiting = false;
      socket.setTimeout(0).off("timeout", onIdle);
    }
  }
}
