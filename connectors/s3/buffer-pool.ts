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

  /** Call it only once nothing can still be reading the buffer. */
  giveBack(buffer: Buffer): void {
    if (buffer.length === this.#size) this.#free.push(buffer);
  }
}
