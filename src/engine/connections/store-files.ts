import { createReadStream, createWriteStream } from "node:fs";
import { stat } from "node:fs/promises";
import { dirname } from "node:path";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { writingTo } from "../../domain/errors.js";
import type { Attributes, Fence, FileRef, ObjectStore } from "../../ports/object-store.js";
import { consumeFile } from "../../ports/reading.js";

const LARGE_PIECE = 2 ** 20;

/** A file, and the store that has it. */
export interface Origin {
  readonly store: ObjectStore;
  readonly file: FileRef;
  /** What a copy gets in place of the attributes that the store has. */
  readonly attributes?: Attributes;
}

/** The folder in a file share's private place that holds one generation's files. */
export function generationFolder(target: string, generation: string): string {
  return `${target}${generation}/`;
}

/** Copies within the server where the stores can, and through this process where they can't. */
export async function copyFile(origin: Origin, to: ObjectStore, key: string, fence?: Fence): Promise<void> {
  const { store, file, attributes } = origin;
  if (attributes) return to.write(key, async () => ({ ...(await store.read(file)), attributes }), fence);
  if (await to.copyFrom?.(store, file, key, fence)) return;
  await to.write(key, () => store.read(file), fence);
}

export async function download(store: ObjectStore, file: FileRef, path: string): Promise<void> {
  await consumeFile(store, file, (body) => writingTo(dirname(path), pipeline(body, createWriteStream(path))));
}

/** A local file of about `size` bytes. A large one comes in large pieces, since each costs a call to another thread. */
export function readLocal(path: string, size: number): Readable {
  return createReadStream(path, size > LARGE_PIECE ? { highWaterMark: LARGE_PIECE } : {});
}

/** Writes a local file to a store, and returns its size. */
export async function upload(store: ObjectStore, key: string, path: string): Promise<number> {
  const { size } = await stat(path);
  await store.write(key, async () => ({ body: readLocal(path, size), size, attributes: {} }));
  return size;
}

/** Reads a whole file as text. Undefined when there is no such file. */
export async function readText(store: ObjectStore, key: string): Promise<string | undefined> {
  const file = await store.stat(key);
  return file && consumeFile(store, { key, size: file.size }, text);
}

export function writeText(store: ObjectStore, key: string, content: string): Promise<void> {
  const bytes = Buffer.from(content);
  const body = (): Readable => Readable.from([bytes], { objectMode: false });
  return store.write(key, async () => ({ body: body(), size: bytes.length, attributes: {} }));
}

/** Lists every key under a prefix. The keys must fit in memory. */
export async function listKeys(store: ObjectStore, prefix: string): Promise<string[]> {
  const keys: string[] = [];
  for await (const page of store.list(prefix)) keys.push(...page.map(({ key }) => key));
  return keys;
}

/** Removes files, and throws the first failure. */
export async function removeAll(store: ObjectStore, keys: readonly string[]): Promise<void> {
  const [failure] = keys.length > 0 ? await store.remove(keys) : [];
  if (failure) throw failure.error;
}
