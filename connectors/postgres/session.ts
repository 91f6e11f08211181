import { createReadStream } from "node:fs";
import type pg from "pg";
import { from as copyFrom } from "pg-copy-streams";
import { CopyOut } from "./copy-out.js";
import type { SilenceWatch } from "./silence.js";

const READ_BYTES = 1 << 20;

/** A file's bytes, for `Session.copyIn`. */
export function bytesOf(path: string): AsyncIterable<Uint8Array> {
  return createReadStream(path, { highWaterMark: READ_BYTES });
}

/** One open transaction. After an error that no savepoint catches, its connection is thrown away. */
export class Session {
  readonly signal: AbortSignal;
  readonly lockWait: number;
  readonly #client: pg.Client;
  readonly #watch: SilenceWatch;

  constructor(client: pg.Client, watch: SilenceWatch, signal: AbortSignal, lockWait: number) {
    this.#client = client;
    this.#watch = watch;
    this.signal = signal;
    this.lockWait = lockWait;
  }

  /** Runs one statement or several. */
  async run(...statements: readonly string[]): Promise<void> {
    if (statements.length > 0) await this.#watch.during(this.#client.query(statements.join(";\n")));
  }

  /** For small answers only. `bigint` and `numeric` arrive as text. */
  async query<Row>(sql: string, ...values: readonly unknown[]): Promise<Row[]> {
    return (await this.#watch.during(this.#client.query(sql, [...values]))).rows as Row[];
  }

  /**
   * Runs `work` under a savepoint. If it fails with an error that `isExpected`, undoes it, frees its locks, and returns
   * false.
   */
  async attempt(work: () => Promise<void>, isExpected: (error: unknown) => boolean): Promise<boolean> {
    await this.run("SAVEPOINT attempt");
    try {
      await work();
    } catch (error) {
      if (!isExpected(error)) throw error;
      await this.run("ROLLBACK TO attempt", "RELEASE attempt");
      return false;
    }
    await this.run("RELEASE attempt");
    return true;
  }

  /** Feeds bytes to a COPY FROM STDIN, and returns how many rows it loaded. A chunk has been sent before the next is asked for. */
  async copyIn(sql: string, chunks: AsyncIterable<Uint8Array>): Promise<number> {
    const stream = this.#client.query(copyFrom(sql));
    let failed: { error: unknown } | undefined;
    let interrupt: (error: unknown) => void = () => {};
    stream.on("error", (error) => {
      failed ??= { error };
      interrupt(error);
    });
    // Not piped: once the server has refused the COPY, the stream throws from callbacks if it is used or destroyed.
    const step = (act: (done: () => void) => void): Promise<void> =>
      this.#watch.during(
        new Promise((resolve, reject) => {
          interrupt = reject;
          if (failed) reject(failed.error);
          else act(() => resolve());
        }),
      );
    const socket = this.#client.connection.stream;
    for await (const chunk of chunks) {
      await step((done) => stream.write(chunk, done));
      // The stream is done with a small chunk as soon as the socket has queued it.
      if (socket.writableLength > 0) await step((done) => socket.write("", done));
    }
    await step((done) => stream.end(done));
    return stream.rowCount;
  }

  /** Hands the bytes of a COPY TO STDOUT to `take`, no faster than it wants them, and returns the count of rows. */
  async copyOut(sql: string, take: (chunk: Buffer) => Promise<void>): Promise<number> {
    const stream = this.#client.query(new CopyOut(sql, READ_BYTES));
    stream.on("error", () => {});
    const chunks: AsyncIterator<Buffer> = stream[Symbol.asyncIterator]();
    for (;;) {
      const { done, value } = await this.#watch.during(chunks.next());
      if (done) break;
      await take(value);
    }
    return stream.rowCount;
  }
}
