import { constants } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { Readable } from "node:stream";
import { explain } from "../../src/domain/errors.js";
import type { ByteRange, Content } from "../../src/ports/object-store.js";
import { fileChanged, isAbsence, requireVersion, versionOf } from "./file-status.js";

const CHUNK_BYTES = 256 * 1024;

export async function readContent(
  path: string,
  version: string | undefined,
  signal: AbortSignal,
  range?: ByteRange,
): Promise<Content> {
  // Without O_NONBLOCK, a FIFO that has taken the file's place would block the open for ever.
  const handle = await open(path, constants.O_RDONLY | constants.O_NONBLOCK).catch((error: unknown) => {
    throw isAbsence(error) ? fileChanged(path, "has gone") : error;
  });
  try {
    const status = requireVersion(path, await handle.stat({ bigint: true }), version);
    const { start, end } = range ?? { start: 0, end: Number(status.size) };
    const body = pinnedBody(handle, { path, start, end, version: versionOf(status) }, signal);
    return { body, size: end - start, attributes: {} };
  } catch (error) {
    await handle.close();
    throw error;
  }
}

/** Owns `handle`. Withholds the last bytes until the file is known not to have changed while it was read. */
function pinnedBody(
  handle: FileHandle,
  file: ByteRange & { readonly path: string; readonly version: string },
  signal: AbortSignal,
): Readable {
  let position = file.start;

  async function nextChunk(): Promise<Buffer> {
    signal.throwIfAborted();
    const chunk = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, file.end - position));
    const { bytesRead } = await handle.read(chunk, 0, chunk.length, position);
    position += bytesRead;
    if (position === file.end) requireVersion(file.path, await handle.stat({ bigint: true }), file.version);
    else if (bytesRead === 0) throw fileChanged(file.path, "has changed");
    return chunk.subarray(0, bytesRead);
  }

  return new Readable({
    read(): void {
      nextChunk().then(
        (chunk) => {
          if (chunk.length > 0) this.push(chunk);
          if (position === file.end) this.push(null);
        },
        (error: unknown) => this.destroy(explain(error, `Reading ${file.path}`)),
      );
    },
    destroy(error, done): void {
      handle.close().then(() => done(error), done);
    },
  });
}
