/**
 * Bounds the bytes in flight across many transfers, first come first served. A general semaphore won't do, since it does
 * work for each free unit on every release.
 */
export class ByteBudget {
  readonly #total: number;
  readonly #waiting: { readonly bytes: number; admit(): void }[] = [];
  #free: number;

  constructor(total: number) {
    this.#total = total;
    this.#free = total;
  }

  /** Waits for room, and returns the function to call once to release it. A request for more than the whole budget runs alone. */
  async reserve(wanted: number): Promise<() => void> {
    const bytes = Math.min(wanted, this.#total);
    if (this.#waiting.length === 0 && bytes <= this.#free) this.#free -= bytes;
    else await new Promise<void>((admit) => this.#waiting.push({ bytes, admit }));
    return () => this.#release(bytes);
  }

  async spend<T>(bytes: number, work: () => Promise<T>): Promise<T> {
    const release = await this.reserve(bytes);
    try {
      return await work();
    } finally {
      release();
    }
  }

  #release(bytes: number): void {
    this.#free += bytes;
    for (let next = this.#waiting[0]; next && next.bytes <= this.#free; next = this.#waiting[0]) {
      this.#waiting.shift();
      this.#free -= next.bytes;
      next.admit();
    }
  }
}
