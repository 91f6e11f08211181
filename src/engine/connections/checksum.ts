import { createHash } from "node:crypto";
import { stat } from "node:fs/promises";
import type { Readable } from "node:stream";
import type { FileRef, ObjectStore } from "../../ports/object-store.js";
import { consumeFile } from "../../ports/reading.js";
import { readLocal } from "./store-files.js";

/** A file's SHA-256 in hex. The file is streamed, so its size doesn't matter. */
export function sha256Of(store: ObjectStore, file: FileRef): Promise<string> {
  return consumeFile(store, file, hashed);
}

export async function sha256OfPath(path: string): Promise<string> {
  return hashed(readLocal(path, (await stat(path)).size));
}

async function hashed(body: Readable): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of body) hash.update(chunk);
  return hash.digest("hex");
}
