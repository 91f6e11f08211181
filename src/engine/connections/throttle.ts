import { setMaxListeners } from "node:events";
import { stat } from "node:fs/promises";
import { pipeline, type Readable, Transform } from "node:stream";
import type { RateLimit } from "../../config/rate-limit.js";
import type { SourceFile } from "../../domain/source-file.js";
import type { Content, FileRef, ObjectStore } from "../../ports/object-store.js";
import type { Extract, TableSource } from "../../ports/table-source.js";
import { Pacer } from "./pacer.js";

/** A chunk may hold many seconds' worth of bytes, so it is passed on in pieces. */
const PIECES_PER_SECOND = 20;

/** Enforces a transfer's `rateLimit`. All the sources that it wraps share one budget. */
export class Throttle {
  #requests: Pacer | undefined;
  #bytes: Pacer | undefined;
  #cancel: AbortSignal | undefined;

  constructor(limit: RateLimit | undefined, signal: AbortSignal) {
    this.#requests = limit?.requests === undefined ? undefined : new Pacer(limit.requests, signal);
    this.#bytes = limit?.bytes === undefined ? undefined : new Pacer(limit.bytes, signal);
  }

  /** A throttle that shares this one's budget, and whose waits end when `signal` aborts. */
  until(signal: AbortSignal): Throttle {
    const view = new Throttle(undefined, signal);
    [view.#requests, view.#bytes, view.#cancel] = [this.#requests, this.#bytes, AbortSignal.any([signal])];
    setMaxListeners(0, view.#cancel);
    return view;
  }

  /**
   * Wraps a store so that its reads are limited. The wrapper has no `pathOf`, and no store can copy from it on the
   * server, so every byte comes through `read`.
   */
  store(store: ObjectStore): ObjectStore {
    if (!this.#requests && !this.#bytes) return store;
    const requireFolder = store.requireFolder?.bind(store);
    const expiryRules = store.expiryRules?.bind(store);
    const isArchived = store.isArchived?.bind(store);
    return {
      list: (prefix, wanted) => this.#list(store.list(prefix, wanted)),
      stat: (key) => this.#request(() => store.stat(key)),
      read: (file) => this.#read(store, file),
      write: (key, open, fence) => store.write(key, open, fence),
      remove: (keys) => store.remove(keys),
      close: () => store.close(),
      ...(requireFolder && { requireFolder: (prefix) => this.#request(() => requireFolder(prefix)) }),
      ...(isArchived && { isArchived: (file) => this.#request(() => isArchived(file)) }),
      ...(expiryRules && { expiryRules: () => this.#request(expiryRules) }),
    };
  }

  /**
   * Wraps a table source. An extract is one snapshot and runs at full speed, so its bytes delay the next query instead.
   */
  tables(source: TableSource): TableSource {
    if (!this.#requests && !this.#bytes) return source;
    const extractChanged = source.extractChanged?.bind(source);
    return {
      describe: (name) => this.#query(() => source.describe(name)),
      extract: (name, request) => this.#query(() => this.#charged(() => source.extract(name, request))),
      extractDiffering: (name, request, comparison) =>
        this.#query(() => this.#charged(() => source.extractDiffering(name, request, comparison))),
      changeToken: (name) => this.#query(() => source.changeToken(name)),
      lowest: (name, column) => this.#query(() => source.lowest(name, column)),
      highest: (name, column, below) => this.#query(() => source.highest(name, column, below)),
      count: (name, range) => this.#query(() => source.count(name, range)),
      histogram: (name, column, span) => this.#query(() => source.histogram(name, column, span)),
      log: source.log,
      ...(extractChanged && {
        extractChanged: (name, request, changes) =>
          this.#query(() => this.#charged(() => extractChanged(name, request, changes))),
      }),
      identity: async () => source.identity?.(),
      close: () => source.close(),
    };
  }

  async #request<Result>(send: () => Promise<Result>): Promise<Result> {
    await this.#requests?.take(1, this.#cancel);
    return send();
  }

  /** Each page after the first is charged on arrival, since nothing says beforehand that there is another. */
  async *#list(listing: AsyncIterable<readonly SourceFile[]>): AsyncIterable<readonly SourceFile[]> {
    await this.#requests?.take(1, this.#cancel);
    let pages = 0;
    for await (const page of listing) {
      if (pages++ > 0) await this.#requests?.take(1, this.#cancel);
      yield page;
    }
  }

  async #read(store: ObjectStore, file: FileRef): Promise<Content> {
    const content = await this.#request(() => store.read(file));
    return this.#bytes ? { ...content, body: paced(content.body, this.#bytes) } : content;
  }

  async #query<Result>(send: () => Promise<Result>): Promise<Result> {
    await this.#bytes?.take(0, this.#cancel);
    return this.#request(send);
  }

  async #charged<Result extends Extract | undefined>(extract: () => Promise<Result>): Promise<Result> {
    const began = performance.now();
    const result = await extract();
    if (this.#bytes) for (const path of result?.parts ?? []) this.#bytes.charge((await stat(path)).size, began);
    return result;
  }
}

/** Limits a stream's rate. The result passes on `body`'s errors, and destroying the result destroys `body`. */
function paced(body: Readable, pacer: Pacer): Readable {
  const pieceSize = Math.ceil(pacer.perSecond / PIECES_PER_SECOND);
  const closed = new AbortController();

  async function pass(chunk: Buffer): Promise<void> {
    for (let start = 0; start < chunk.length; start += pieceSize) {
      const piece = chunk.subarray(start, start + pieceSize);
      await pacer.take(piece.length, closed.signal);
      output.push(piece);
    }
  }

  const output = new Transform({
    transform(chunk: Buffer, _encoding, done): void {
      pass(chunk).then(() => done(), done);
    },
  });
  // The stream can fail before it has a reader. The reader then finds the error on the stream.
  output.on("error", () => {}).once("close", () => closed.abort());
  return pipeline(body, output, () => {});
}
