import { addAbortSignal } from "node:stream";
import { explain, FreshetError } from "../../src/domain/errors.js";
import type { Body, Content } from "../../src/ports/object-store.js";

const SPARE = Buffer.alloc(1);

/** Splits a body into buffers. The last is returned only once the body has ended cleanly, at its declared size. */
export class BodyReader {
  readonly #body: Body;
  readonly #size: number;
  readonly #url: string;
  readonly #signal: AbortSignal;
  #chunks: AsyncIterator<Buffer | string> | undefined;
  #taken = 0;
  #rest: Buffer = Buffer.alloc(0);

  constructor(content: Content, url: string, signal: AbortSignal) {
    this.#body = content.body;
    this.#size = content.size;
    this.#url = url;
    this.#signal = signal;
  }

  async fill(buffer: Buffer): Promise<Buffer> {
    const { length } = buffer;
    for (let filled = 0; filled < length; ) {
      const read = await this.#readInto(buffer.subarray(filled));
      if (read === 0) throw this.#wrongSize("fewer");
      filled += read;
    }
    this.#taken += length;
    if (this.#taken === this.#size && (await this.#readInto(SPARE)) > 0) throw this.#wrongSize("more");
    return buffer;
  }

  async #readInto(buffer: Buffer): Promise<number> {
    this.#signal.throwIfAborted();
    if (this.#body.readInto) return this.#body.readInto(buffer);
    this.#chunks ??= addAbortSignal(this.#signal, this.#body)[Symbol.asyncIterator]();
    while (this.#rest.length === 0) {
      const { done, value } = await this.#chunks.next().catch((error: unknown) => {
        throw explain(error, `Reading the source of ${this.#url}`);
      });
      if (done) return 0;
      this.#rest = typeof value === "string" ? Buffer.from(value) : value;
    }
    const copied = this.#rest.copy(buffer);
    this.#rest = this.#rest.subarray(copied);
    return copied;
  }

  #wrongSize(how: "fewer" | "more"): FreshetError {
    return new FreshetError(
      "checkFailed",
      `${this.#url} was not written: its source gave ${how} than ${this.#size} bytes.`,
      "Run again.",
      { dataFree: true },
    );
  }
}
