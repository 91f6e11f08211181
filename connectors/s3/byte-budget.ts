import { Semaphore } from "async-mutex";

/** The semaphore does work for each free unit on every release, so it counts coarse shares rather than bytes. */
const SHARES = 1024;

/** Bounds the bytes in flight across many transfers, first come first served. */
export class ByteBudget {
  readonly #total: number;
  readonly #free = new Semaphore(SHARES);

  constructor(total: number) {
    this.#total = total;
  }

  /** Waits for room, and returns the function that releases it. A request for more than the whole budget runs alone. */
  async reserve(bytes: number): Promise<() => void> {
    const shares = Math.ceil((bytes / this.#total) * SHARES);
    const [, release] = await this.#free.acquire(Math.max(1, Math.min(shares, SHARES)));
    return release;
  }

  async spend<T>(bytes: number, work: () => Promise<T>): Promise<T> {
    const release = await this.reserve(bytes);
    return work().finally(release);
  }
}
