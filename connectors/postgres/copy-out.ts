import { type Duplex, Readable } from "node:stream";
import type pg from "pg";

/** A message starts with a letter for its kind, and then its length, which counts itself. */
const HEADER_BYTES = 5;
const COPY_DATA = "d".charCodeAt(0);
/** CopyOutResponse, and the notices, parameters and notifications that may come between rows. */
const IGNORED: ReadonlySet<number> = new Set(Buffer.from("HNSA"));

type Listener = (bytes: Buffer) => void;

/**
 * The bytes of a COPY TO STDOUT, as a query for `pg`. Each row is a message, and `pg` and `pg-copy-streams` make objects
 * for each, which costs about half of what the server spends. So this takes the socket's data until the rows have ended.
 */
export class CopyOut extends Readable implements pg.Submittable {
  readonly text: string;
  /** Known once the stream has ended. */
  rowCount = 0;
  #socket: Duplex | undefined;
  #pgListeners: Listener[] = [];
  /** The start of a header whose end hasn't arrived. */
  #partial: Buffer | undefined;
  /** How many bytes of the current message are still to come, and whether they are a row's. */
  #left = 0;
  #isRow = false;

  constructor(text: string, highWaterMark: number) {
    super({ highWaterMark });
    this.text = text;
  }

  submit(connection: pg.Connection): void {
    this.#socket = connection.stream;
    this.#pgListeners = this.#socket.listeners("data") as Listener[];
    this.#socket.removeAllListeners("data").on("data", this.#take);
    connection.query(this.text);
  }

  handleCommandComplete({ text }: { readonly text: string }): void {
    this.rowCount = Number(/^COPY (\d+)/.exec(text)?.[1]);
  }

  handleReadyForQuery(): void {
    this.push(null);
  }

  handleError(error: Error): void {
    this.destroy(error);
  }

  override _read(): void {
    this.#socket?.resume();
  }

  /** Moves the rows' bytes to the front of what has arrived, over the headers. */
  readonly #take: Listener = (arrived) => {
    const bytes = this.#partial ? Buffer.concat([this.#partial, arrived]) : arrived;
    let [at, kept] = [0, 0];
    while (at < bytes.length) {
      if (this.#left === 0) {
        this.#isRow = bytes[at] === COPY_DATA;
        if (endsRows(bytes[at] as number) || bytes.length - at < HEADER_BYTES) break;
        this.#left = bytes.readUInt32BE(at + 1) - 4;
        at += HEADER_BYTES;
      }
      const length = Math.min(this.#left, bytes.length - at);
      if (this.#isRow) {
        bytes.copyWithin(kept, at, at + length);
        kept += length;
      }
      at += length;
      this.#left -= length;
    }
    this.#partial = at < bytes.length ? bytes.subarray(at) : undefined;
    if (kept > 0 && !this.push(bytes.subarray(0, kept))) this.#socket?.pause();
    if (this.#partial && endsRows(bytes[at] as number)) this.#handBack(this.#partial);
  };

  #handBack(rest: Buffer): void {
    const socket = this.#socket as Duplex;
    this.#socket = undefined;
    socket.off("data", this.#take);
    for (const listener of this.#pgListeners) {
      socket.on("data", listener);
      listener(rest);
    }
    socket.resume();
  }
}

/** Whether a message is CopyDone, or an error. */
function endsRows(kind: number): boolean {
  return kind !== COPY_DATA && !IGNORED.has(kind);
}
