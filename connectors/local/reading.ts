import { closeSync, constants, fstatSync, openSync, read, readSync } from "node:fs";
import { Readable } from "node:stream";
import { promisify } from "node:util";
import { explain } from "../../src/domain/errors.js";
import type { Body, ByteRange, Content } from "../../src/ports/object-store.js";
import { fileChanged, requireVersion, unlessAbsent, versionOf } from "./file-status.js";

const CHUNK_BYTES = 256 * 1024;
/** Up to this many bytes are read synchronously, since handing the read to the thread pool would take longer. */
const READ_IN_PLACE = 64 * 1024;
const readAt = promisify(read);

/** The file is opened synchronously, which is quick because a listing has just looked it up. */
export async function readContent(
  path: string,
  version: string | undefined,
  signal: AbortSignal,
  range?: ByteRange,
): Promise<Content> {
  // Without O_NONBLOCK, a FIFO that has taken the file's place would block the open for ever.
  const descriptor = unlessAbsent(() => openSync(path, constants.O_RDONLY | constants.O_NONBLOCK));
  if (descriptor === undefined) throw fileChanged(path, "has gone");
  try {
    const status = requireVersion(path, fstatSync(descriptor, { bigint: true }), version);
    const { start, end } = range ?? { start: 0, end: Number(status.size) };
    const body = new PinnedBody({ descriptor, path, start, end, version: versionOf(status), signal });
    return { body, size: end - start, attributes: {} };
  } catch (error) {
    closeSync(descriptor);
    throw error;
  }
}

interface OpenFile extends ByteRange {
  readonly descriptor: number;
  readonly path: string;
  readonly version: string;
  readonly signal: AbortSignal;
}

/**
 * A stream that owns the descriptor. It holds back the last bytes until the file is known not to have changed while it
 * was read.
 */
class PinnedBody extends Readable implements Body {
  readonly #file: OpenFile;
  #position: number;
  /** Whether the last byte has been read, and the file then found unchanged. */
  #isComplete = false;
  #reading: Promise<unknown> | undefined;

  constructor(file: OpenFile) {
    super();
    this.#file = file;
    this.#position = file.start;
  }

  override _read(): void {
    const chunk = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, this.#file.end - this.#position));
    this.readInto(chunk).then(
      (length) => {
        if (length > 0) this.push(chunk.subarray(0, length));
        if (this.#position === this.#file.end) this.push(null);
      },
      (error: unknown) => this.destroy(error as Error),
    );
  }

  /** Waits for a read in flight, since another file may get the descriptor's number next. */
  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    Promise.resolve(this.#reading)
      .then(() => closeSync(this.#file.descriptor))
      .then(() => done(error), done);
  }

  async readInto(buffer: Buffer): Promise<number> {
    if (this.destroyed) throw this.errored ?? new Error("The file has been closed.");
    if (this.#isComplete) return 0;
    const reading = this.#readInto(buffer).catch((error: unknown) => {
      throw explain(error, `Reading ${this.#file.path}`);
    });
    this.#reading = reading.catch(() => {});
    return reading;
  }

  async #readInto(buffer: Buffer): Promise<number> {
    const { descriptor, path, end, version, signal } = this.#file;
    signal.throwIfAborted();
    const length = Math.min(buffer.length, end - this.#position);
    const into = [descriptor, buffer, 0, length, this.#position] as const;
    const bytesRead = length <= READ_IN_PLACE ? readSync(...into) : (await readAt(...into)).bytesRead;
    this.#position += bytesRead;
    if (this.#position === end) requireVersion(path, fstatSync(descriptor, { bigint: true }), version);
    else if (bytesRead === 0) throw fileChanged(path, "has changed");
    this.#isComplete = this.#position === end;
    return bytesRead;
  }
}
