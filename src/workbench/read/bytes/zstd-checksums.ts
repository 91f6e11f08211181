import type { Xxh64 } from "@aws-sdk/checksums/xxh";

const MAGIC = 0xfd2fb528;
const RLE_BLOCK = 1;

/** The next bytes that the layout of the frames needs: `read` of them, after `skip` that it doesn't. */
interface Step {
  readonly skip: number;
  readonly read: number;
}

interface Frame {
  readonly hasChecksum: boolean;
  /** Its blocks that have been found in the stored bytes, and not yet decoded. */
  blocks: number;
  isWhole: boolean;
  checksum?: number;
  hash?: Xxh64;
}

/** Verifies the checksums of zstd frames (RFC 8878), which the decoder skips. It is given what the decoder gets and gives. */
export class ZstdChecksums {
  readonly #frames: Frame[] = [];
  readonly #layout = this.#readFrames();
  #step: Step = this.#layout.next().value;
  #skipped = 0;
  #held: number[] = [];

  addStored(bytes: Buffer): void {
    for (let at = 0; at < bytes.length; ) {
      const skip = Math.min(this.#step.skip - this.#skipped, bytes.length - at);
      this.#skipped += skip;
      at += skip;
      if (at < bytes.length) this.#held.push(bytes[at++] as number);
      if (this.#held.length < this.#step.read) continue;
      this.#step = this.#layout.next(Buffer.from(this.#held)).value;
      [this.#skipped, this.#held] = [0, []];
    }
  }

  /** Takes the content of the next block. */
  async addBlock(content: Buffer): Promise<void> {
    await this.#verifyDecoded();
    const [frame] = this.#frames;
    if (!frame) return;
    frame.blocks--;
    if (!frame.hasChecksum) return;
    frame.hash ??= new (await import("@aws-sdk/checksums/xxh")).Xxh64();
    frame.hash.update(content);
  }

  async finish(): Promise<void> {
    await this.#verifyDecoded();
    if (this.#frames.length > 0) throw new Error("a frame has no end");
  }

  /** A checksum is the low four bytes of the content's XXH64. */
  async #verifyDecoded(): Promise<void> {
    while (this.#frames[0]?.isWhole && this.#frames[0].blocks === 0) {
      const { hash, checksum } = this.#frames.shift() as Frame;
      if (hash && Buffer.from(await hash.digest()).readUInt32BE(4) !== checksum)
        throw new Error("a frame fails its checksum");
    }
  }

  /** Whatever is no frame is taken for a skippable one. The decoder refuses it if it isn't. */
  *#readFrames(): Generator<Step, never, Buffer> {
    for (let skip = 0; ; ) {
      if ((yield { skip, read: 4 }).readUInt32LE() !== MAGIC) {
        skip = (yield { skip: 0, read: 4 }).readUInt32LE();
        continue;
      }
      const flags = (yield { skip: 0, read: 1 }).readUInt8();
      const frame: Frame = { hasChecksum: (flags & 4) !== 0, blocks: 0, isWhole: false };
      this.#frames.push(frame);
      skip = restOfHeader(flags);
      for (let isLast = false; !isLast; frame.blocks++) {
        const header = (yield { skip, read: 3 }).readUIntLE(0, 3);
        isLast = (header & 1) !== 0;
        skip = ((header >> 1) & 3) === RLE_BLOCK ? 1 : header >> 3;
      }
      if (frame.hasChecksum) {
        frame.checksum = (yield { skip, read: 4 }).readUInt32LE();
        skip = 0;
      }
      frame.isWhole = true;
    }
  }
}

/** The bytes of a frame's window size, dictionary id and content size. */
function restOfHeader(flags: number): number {
  const isOneSegment = (flags >> 5) & 1;
  return 1 - isOneSegment + ((1 << (flags & 3)) >> 1) + (flags >> 6 === 0 ? isOneSegment : 1 << (flags >> 6));
}
