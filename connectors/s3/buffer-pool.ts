/** Reuses buffers of one size. A new one for each part of a large file would keep the garbage collector running. */
export class BufferPool {
  readonly #size: number;
  readonly #free: Buffer[] = [];

  constructor(size: number) {
    this.#size = size;
  }

  take(length: number): Buffer {
    return (length === this.#size && this.#free.pop()) || Buffer.allocUnsafe(length);
  }

  /** Only once nothing can still be reading it. */
  giveBack(buffer: Buffer): void {
    if (buffer.length === this.#size) this.#free.push(buffer);
  }
}
