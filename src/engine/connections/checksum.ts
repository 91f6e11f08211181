import { createHash } from "node:crypto";
import { open } from "node:fs/promises";
import type { Readable } from "node:stream";
import type { FileRef, ObjectStore } from "../../ports/object-store.js";
import { consumeFile } from "../../ports/reading.js";

const CHUNK_BYTES = 256 * 1024;

/** A file's SHA-256 in hex. The file is streamed, so its size doesn't matter. */
export function sha256Of(store: ObjectStore, file: FileRef): Promise<string> {
  return consumeFile(store, file, hashed);
}

/** It reads into one buffer, since a new one for each chunk would keep the garbage collector as busy as the hash. */
export async function sha256OfPath(path: string): Promise<string> {
  const file = await open(path);
  try {
    const [hash, buffer] = [
      createHash("sha256"),
      Buffer.allocUnsafe(Math.min((await file.stat()).size + 1, CHUNK_BYTES)),
    ];
    for (;;) {
      const { bytesRead } = await file.read(buffer);
      if (bytesRead === 0) return hash.digest("hex");
      hash.update(buffer.subarray(0, bytesRead));
    }
  } finally {
    await file.close();
  }
}

async function hashed(body: Readable): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of body) hash.update(chunk);
  return hash.digest("hex");
}
