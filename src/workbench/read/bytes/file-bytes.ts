import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { Decompress } from "fzstd";
import { messageOf, systemCode } from "../../../domain/errors.js";
import type { FileOptions } from "../../../domain/file-options.js";
import type { FileNote } from "../../../domain/file-profile.js";
import { BadFileError } from "../bad-file.js";
import type { InputFile } from "../input-file.js";
import { checkExpansion, MIB } from "../limits.js";
import { ZipArchive } from "./zip-archive.js";
import { chooseMember, documentsNote, isOfficeDocument } from "./zip-member.js";
import { ZstdChecksums } from "./zstd-checksums.js";

type Compression = NonNullable<FileOptions["compression"]>;

/** Enough bytes to detect a file's format and encoding. */
const HEAD_BYTES = 4096;
/** Four bytes of zstd can stand for 128 KiB, and the decoder can't be paused, so it is fed little at a time. */
const ZSTD_STEP = 2048;

export interface FileBytes {
  /** The start of the content. `chunks` includes it too. */
  readonly head: Buffer;
  readonly compression: Compression;
  readonly compressed: boolean;
  /** For a zip file: the name of the member whose content this is. */
  readonly member?: string;
  /** Set if other members were left out, and no setting asked for that. */
  readonly note?: FileNote;
  readonly chunks: AsyncIterable<Buffer>;
}

/** As much of `FileBytes` as a scan of text needs. */
export type FileText = Pick<FileBytes, "head" | "chunks">;

/** Gives `use` a file's content, decompressed, and closes the file afterwards. A workbook counts as not compressed. */
export async function withBytes<Result>(
  file: InputFile,
  { compression: setting, member: wanted }: Pick<FileOptions, "compression" | "member">,
  use: (bytes: FileBytes) => Promise<Result>,
): Promise<Result> {
  // Synchronous, since a trip through the thread pool costs more than reading a small file does.
  const descriptor = openSync(file.path, "r");
  const stored = storedChunks(descriptor);
  let content: AsyncGenerator<Buffer> | undefined;
  let archive: ZipArchive | undefined;
  try {
    const magic = Buffer.alloc(4);
    const empty = readSync(descriptor, magic, 0, magic.length, 0) === 0;
    let found = compressionOf(magic);
    if (found === "zip") archive = await ZipArchive.open(file);
    if (archive && isOfficeDocument(archive.names)) found = "none";
    if (setting && setting !== found && !empty) {
      throw new BadFileError(
        file,
        `\`fileOptions.compression\` is ${setting}, but the file is ${found === "none" ? "not compressed" : found}`,
        "Remove that setting, so that each file's compression is detected.",
      );
    }
    const member = archive && found === "zip" ? chooseMember(file.key, archive.names, wanted) : undefined;
    if (found === "zip") content = memberChunks(archive as ZipArchive, member);
    else content = found === "none" ? stored : expand(file, stored, found);
    const head = await takeHead(content);
    return await use({
      head,
      compression: found,
      compressed: found !== "none",
      member,
      note: archive && member !== undefined && wanted === undefined ? documentsNote(archive.names, member) : undefined,
      chunks: prepend(head, content),
    });
  } finally {
    await content?.return(undefined);
    await stored.return(undefined);
    archive?.close();
    closeSync(descriptor);
  }
}

function compressionOf(magic: Buffer): Compression {
  if (magic[0] === 0x1f && magic[1] === 0x8b) return "gzip";
  if (["PK\x03\x04", "PK\x05\x06"].includes(magic.toString("latin1"))) return "zip";
  const word = magic.readUInt32LE();
  const skippableFrame = word >>> 4 === 0x184d2a5;
  return word === 0xfd2fb528 || skippableFrame ? "zstd" : "none";
}

async function* storedChunks(descriptor: number): AsyncGenerator<Buffer> {
  const { size } = fstatSync(descriptor);
  for (let position = 0; position < size; ) {
    const chunk = Buffer.allocUnsafe(Math.min(MIB, size - position));
    const length = readSync(descriptor, chunk, 0, chunk.length, position);
    if (length === 0) return;
    position += length;
    yield chunk.subarray(0, length);
  }
}

async function* memberChunks(archive: ZipArchive, member: string | undefined): AsyncGenerator<Buffer> {
  if (member !== undefined) yield* archive.read(member);
}

async function takeHead(chunks: AsyncGenerator<Buffer>): Promise<Buffer> {
  let head: Buffer = Buffer.alloc(0);
  while (head.length < HEAD_BYTES) {
    const next = await chunks.next();
    if (next.done) break;
    head = head.length === 0 ? next.value : Buffer.concat([head, next.value]);
  }
  return head;
}

async function* prepend(head: Buffer, rest: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  yield head;
  yield* rest;
}

async function* expand(file: InputFile, stored: AsyncIterable<Buffer>, kind: "gzip" | "zstd"): AsyncGenerator<Buffer> {
  const progress = { consumed: 0 };
  let produced = 0;
  try {
    for await (const chunk of (kind === "gzip" ? gunzip : unzstd)(stored, progress)) {
      produced += chunk.length;
      checkExpansion(file, produced, progress.consumed);
      yield chunk;
    }
  } catch (error) {
    if (error instanceof BadFileError || systemCode(error)?.startsWith("E")) throw error;
    const problem = `its ${kind} data is damaged or cut short (${messageOf(error)})`;
    throw new BadFileError(file, problem, "Replace it with a complete copy.", error);
  }
}

async function* gunzip(stored: AsyncIterable<Buffer>, progress: { consumed: number }): AsyncGenerator<Buffer> {
  const stream = createGunzip({ chunkSize: MIB / 4 });
  // On a failure the pipeline destroys the stream, so the loop below throws it.
  pipeline(Readable.from(stored, { highWaterMark: 1 }), stream, () => {});
  for await (const chunk of stream) {
    progress.consumed = stream.bytesWritten;
    yield chunk;
  }
}

export async function* unzstd(
  stored: AsyncIterable<Buffer> | Iterable<Buffer>,
  progress: { consumed: number },
): AsyncGenerator<Buffer> {
  const blocks: Buffer[] = [];
  const decoder = new Decompress((block, isEnd) => isEnd || blocks.push(Buffer.from(block)));
  const checksums = new ZstdChecksums();
  async function* decoded(): AsyncGenerator<Buffer> {
    for (const block of blocks.splice(0)) {
      await checksums.addBlock(block);
      yield block;
    }
  }
  for await (const chunk of stored) {
    for (let at = 0; at < chunk.length; at += ZSTD_STEP) {
      const step = chunk.subarray(at, at + ZSTD_STEP);
      checksums.addStored(step);
      decoder.push(step);
      progress.consumed += step.length;
      if (blocks.length > 0) yield* decoded();
    }
  }
  decoder.push(new Uint8Array(), true);
  yield* decoded();
  await checksums.finish();
}
