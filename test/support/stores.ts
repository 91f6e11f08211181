import { createHash } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import type { SourceFile } from "../../src/domain/source-file.js";
import type { Attributes, Content, ObjectStore } from "../../src/ports/object-store.js";

/** An empty folder that goes when the current test ends. */
export function scratchFolder(parent = tmpdir()): string {
  const folder = mkdtempSync(join(parent, "freshet-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** The `open` argument of `ObjectStore.write`. */
export function contentOf(data: string | Buffer, attributes: Attributes = {}): () => Promise<Content> {
  const bytes = Buffer.from(data);
  return async () => ({ body: Readable.from([bytes], { objectMode: false }), size: bytes.length, attributes });
}

/** Sorted by key. */
export async function listAll(store: ObjectStore, prefix = ""): Promise<SourceFile[]> {
  const files: SourceFile[] = [];
  for await (const page of store.list(prefix)) files.push(...page);
  return files.sort((one, other) => (one.key < other.key ? -1 : 1));
}

export async function keysIn(store: ObjectStore, prefix = ""): Promise<string[]> {
  return (await listAll(store, prefix)).map((file) => file.key);
}

export async function fileAt(store: ObjectStore, key: string): Promise<SourceFile> {
  const file = await store.stat(key);
  if (!file) throw new Error(`There is no ${JSON.stringify(key)}`);
  return file;
}

export async function bytesAt(store: ObjectStore, key: string): Promise<Buffer> {
  return buffer((await store.read(await fileAt(store, key))).body);
}

export async function textAt(store: ObjectStore, key: string): Promise<string> {
  return (await bytesAt(store, key)).toString();
}

/** Lets a test compare megabytes without printing them. */
export function digestOf(bytes: Buffer): string {
  return createHash("sha256").update(bytes).digest("hex");
}
