import { type FileHandle, open } from "node:fs/promises";
import { dirname } from "node:path";
import { writingTo } from "../../src/domain/errors.js";

const NEWLINE = 10;
const MIB = 1 << 20;

/** Whole lines of COPY's text format, after one line of header. */
export interface Piece {
  readonly path: string;
  /** No line is longer, in bytes. */
  readonly longestLine: number;
}

/** Splits a COPY's output into files, and has each converted while the next one fills. At most two are on disk. */
export class CopySpool {
  readonly #newPath: () => string;
  readonly #convert: (piece: Piece) => Promise<void>;
  readonly #waiting: Buffer[] = [];
  #waitingBytes = 0;
  #file: { readonly path: string; readonly handle: FileHandle; bytes: number } | undefined;
  #converting: Promise<void> = Promise.resolve();
  #total = 0;
  #openLine = 0;
  #longestLine = 0;

  constructor(newPath: () => string, convert: (piece: Piece) => Promise<void>) {
    this.#newPath = newPath;
    this.#convert = convert;
  }

  /** The socket gives many small chunks, which go to the disk together. */
  async write(chunk: Buffer): Promise<void> {
    this.#waiting.push(chunk);
    this.#waitingBytes += chunk.length;
    if (this.#waitingBytes >= MIB) await this.#flush();
  }

  async finish(): Promise<void> {
    if (this.#waitingBytes > 0) await this.#flush();
    await this.#cut();
    await this.#converting;
  }

  /** Waits for work in flight, and ignores its failure. */
  async close(): Promise<void> {
    await this.#file?.handle.close();
    await this.#converting.catch(() => {});
  }

  async #flush(): Promise<void> {
    const chunk = Buffer.concat(this.#waiting.splice(0));
    this.#waitingBytes = 0;
    const end = chunk.lastIndexOf(NEWLINE) + 1;
    this.#longestLine = Math.max(this.#longestLine, this.#openLine + chunk.length);
    this.#openLine = end > 0 ? chunk.length - end : this.#openLine + chunk.length;
    // Pieces grow with the table, so that a large one doesn't become thousands of files.
    const limit = Math.min(Math.max(32 * MIB, this.#total / 8), 1024 * MIB);
    if (end === 0 || (this.#file?.bytes ?? 0) < limit) return this.#append(chunk);
    await this.#append(chunk.subarray(0, end));
    await this.#cut();
    if (end < chunk.length) await this.#append(chunk.subarray(end));
  }

  async #append(bytes: Buffer): Promise<void> {
    if (!this.#file) {
      const path = this.#newPath();
      this.#file = { path, handle: await open(path, "ax"), bytes: 0 };
      // A header line goes first, since at the start of a file a value's own byte-order mark would be dropped.
      await writingTo(dirname(path), this.#file.handle.appendFile("header\n"));
    }
    await writingTo(dirname(this.#file.path), this.#file.handle.appendFile(bytes));
    this.#file.bytes += bytes.length;
    this.#total += bytes.length;
  }

  async #cut(): Promise<void> {
    const file = this.#file;
    if (!file) return;
    this.#file = undefined;
    await file.handle.close();
    await this.#converting;
    this.#converting = this.#convert({ path: file.path, longestLine: this.#longestLine });
    this.#converting.catch(() => {});
  }
}
