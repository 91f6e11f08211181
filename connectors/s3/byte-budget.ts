import { Semaphore } from "async-mutex";

/** Bounds the bytes in flight across many transfers, first come first served. */
export class ByteBudget {
  readonly #total: number;
  readonly #free: Semaphore;

  constructor(total: number) {
    this.#total = total;
    this.#free = new Semaphore(total);
  }

  /** Waits for room, and returns the function that gives it back. More than the whole budget runs alone. */
  async reserve(bytes: number): Promise<() => void> {
    const [, release] = await this.#free.acquire(Math.max(1, Math.min(bytes, this.#total)));
    return release;
  }

  async spend<T>(bytes: number, work: () => Promise<T>): Promise<T> {
    const release = await this.reserve(bytes);
    return work().finally(release);
  }
}
