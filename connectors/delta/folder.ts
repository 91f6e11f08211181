import { createReadStream, createWriteStream, existsSync } from "node:fs";
import { rm, stat } from "node:fs/promises";
import { dirname } from "node:path";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { advice } from "../../src/domain/advice.js";
import { FreshetError, writingTo } from "../../src/domain/errors.js";
import { REBUILD } from "../../src/domain/next-step.js";
import type { SourceFile } from "../../src/domain/source-file.js";
import type { ObjectStore } from "../../src/ports/object-store.js";
import { consumeFile } from "../../src/ports/reading.js";
import type { DeltaSession } from "./session.js";

/** A folder of a store. Names are relative to it. */
export class StoreFolder {
  readonly store: ObjectStore;
  readonly prefix: string;
  /** For messages. It ends in `/`. */
  readonly place: string;
  readonly session: DeltaSession;

  constructor(store: ObjectStore, prefix: string, place: string, session: DeltaSession) {
    this.store = store;
    this.prefix = prefix;
    this.place = place;
    this.session = session;
  }

  within(folder: string): StoreFolder {
    return new StoreFolder(this.store, this.prefix + folder, this.place + folder, this.session);
  }

  async list(start = ""): Promise<SourceFile[]> {
    const files: SourceFile[] = [];
    for await (const page of this.store.list(this.prefix + start)) {
      for (const file of page) files.push({ ...file, key: file.key.slice(this.prefix.length) });
    }
    return files;
  }

  /** Whether some file's name passes a test. The listing stops at the first that does. */
  async has(test: (name: string) => boolean): Promise<boolean> {
    for await (const page of this.store.list(this.prefix)) {
      if (page.some(({ key }) => test(key.slice(this.prefix.length)))) return true;
    }
    return false;
  }

  /** Undefined when there is no such file. */
  text(name: string): Promise<string | undefined> {
    return consumeFile(this.store, { key: this.prefix + name, size: 0 }, text).catch((error: unknown) => {
      if (isGone(error)) return undefined;
      throw error;
    });
  }

  writeText(name: string, content: string): Promise<void> {
    const bytes = Buffer.from(content);
    const body = (): Readable => Readable.from([bytes], { objectMode: false });
    return this.store.write(this.prefix + name, async () => ({ body: body(), size: bytes.length, attributes: {} }));
  }

  /** A local path at which DuckDB can read a file, downloading it if need be. Only for files that never change. */
  async pathOf(name: string): Promise<string> {
    const key = this.prefix + name;
    const known = this.store.pathOf?.(key) ?? this.session.copies.get(this.place + name);
    if (known !== undefined) {
      if (!existsSync(known)) throw this.missing(name);
      return known;
    }
    const path = (await this.session.bench()).scratchPath("parquet");
    const save = (body: Readable): Promise<void> => writingTo(dirname(path), pipeline(body, createWriteStream(path)));
    await consumeFile(this.store, { key, size: 0 }, save).catch((error: unknown) => {
      throw isGone(error) ? this.missing(name) : error;
    });
    this.session.copies.set(this.place + name, path);
    return path;
  }

  /** Moves a scratch file into the folder, and returns its size. */
  async take(path: string, name: string): Promise<number> {
    const { size } = await stat(path);
    await this.store.write(this.prefix + name, async () => ({ body: createReadStream(path), size, attributes: {} }));
    if (this.store.pathOf) await rm(path);
    else this.session.copies.set(this.place + name, path);
    return size;
  }

  async copy(from: StoreFolder, file: { readonly path: string; readonly size: number }, name: string): Promise<void> {
    const source = { key: from.prefix + file.path, size: file.size };
    try {
      if (await this.store.copyFrom?.(from.store, source, this.prefix + name)) return;
      await this.store.write(this.prefix + name, () => from.store.read(source));
    } catch (error) {
      throw isGone(error) ? from.missing(file.path) : error;
    }
  }

  async remove(names: readonly string[]): Promise<void> {
    if (names.length === 0) return;
    const [failure] = await this.store.remove(names.map((name) => this.prefix + name));
    if (failure) throw failure.error;
    for (const name of names) await this.session.forget(this.place + name);
  }

  missing(name: string): FreshetError {
    const nextStep = advice`Put it back, or rebuild the table with ${REBUILD}.`;
    return new FreshetError("notFound", `${this.place}${name} is missing.`, nextStep);
  }
}

function isGone(error: unknown): boolean {
  return error instanceof FreshetError && error.code === "fileChanged";
}
