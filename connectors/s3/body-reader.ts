import { explain, FreshetError } from "../../src/domain/errors.js";
import type { Content } from "../../src/ports/object-store.js";

/** Cuts a body into buffers. The last is given only once the body has ended cleanly, at its declared size. */
export class BodyReader {
  readonly #chunks: AsyncIterator<Buffer | string>;
  readonly #size: number;
  readonly #url: string;
  #taken = 0;
  #rest: Buffer = Buffer.alloc(0);

  constructor(content: Content, url: string) {
    this.#chunks = content.body[Symbol.asyncIterator]();
    this.#size = content.size;
    this.#url = url;
  }

  async take(length: number): Promise<Buffer> {
    const buffer = Buffer.allocUnsafe(length);
    for (let filled = 0; filled < length; ) {
      if (!(await this.#hasMore())) throw this.#wrongSize("fewer");
      const copied = this.#rest.copy(buffer, filled);
      this.#rest = this.#rest.subarray(copied);
      filled += copied;
    }
    this.#taken += length;
    if (this.#taken === this.#size && (await this.#hasMore())) throw this.#wrongSize("more");
    return buffer;
  }

  async #hasMore(): Promise<boolean> {
    while (this.#rest.length === 0) {
      const { done, value } = await this.#chunks.next().catch((error: unknown) => {
        throw explain(error, `Reading the source of ${this.#url}`);
      });
      if (done) return false;
      this.#rest = typeof value === "string" ? Buffer.from(value) : value;
    }
    return true;
  }

  #wrongSize(how: "fewer" | "more"): FreshetError {
    return new FreshetError(
      "checkFailed",
      `${this.#url} was not written: its source gave ${how} than ${this.#size} bytes.`,
      "Run again.",
    );
  }
}
