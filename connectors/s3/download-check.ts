import type { IncomingHttpHeaders } from "node:http";
import type { Readable } from "node:stream";
import { HeadObjectCommand } from "@aws-sdk/client-s3";
import pMap from "p-map";
import type { FileRef } from "../../src/ports/object-store.js";
import type { Bucket } from "./bucket.js";
import { type Checksum, checksumsIn, createChecksum } from "./checksums.js";
import { faultOf, S3Fault } from "./errors.js";
import { MAX_PARTS } from "./multipart.js";
import { isDirectoryBucket } from "./settings.js";
import { ifMatch } from "./versions.js";

const HEADS_AT_ONCE = 16;

/** Stores whose ETags have turned out not to be MD5s, so that each further file isn't read twice. */
const withOpaqueEtags = new WeakSet<Bucket>();

export interface DownloadCheck {
  update(chunk: Buffer): void;
  /** Throws a transient fault unless the bytes so far are the object's. */
  finish(): Promise<void>;
}

export interface CheckedDownload {
  readonly bucket: Bucket;
  /** The file, with the size and the version that the response gives. */
  readonly file: FileRef;
  readonly headers: IncomingHttpHeaders;
  /** Downloads the file again, without a check. */
  reread(): Promise<Readable>;
}

/** Undefined when the store offers no checksum that can be computed. */
export async function checkFor(download: CheckedDownload): Promise<DownloadCheck | undefined> {
  const { bucket, headers } = download;
  const { checkEtags = true, bucket: name } = bucket.settings;
  const usesEtag = checkEtags && !withOpaqueEtags.has(bucket) && !isDirectoryBucket(name);
  for (const checksum of checksumsIn(headers)) {
    if (checksum.source === "ETag" && !usesEtag) continue;
    if (checksum.parts === undefined) return checkOf(download, checksum, undefined);
    const sizes = (await evenPartSizes(download, checksum.parts)) ?? (await partSizes(download, checksum.parts));
    if (sizes) return checkOf(download, checksum, sizes);
  }
  return undefined;
}

function checkOf(download: CheckedDownload, checksum: Checksum, sizes: number[] | undefined): DownloadCheck {
  const hash = createChecksum(checksum.algorithm, sizes);
  return {
    update: (chunk) => void hash.update(chunk),
    async finish(): Promise<void> {
      const received = await hash.digest();
      if (checksum.value.equals(received)) return;
      const hadRightSizes = !sizes || String(await partSizes(download, sizes.length)) === String(sizes);
      // The checksum may not be of the assumed kind, so a second download that agrees with the first is accepted.
      if (!(checksum.isCertain && hadRightSizes)) {
        const again = createChecksum(checksum.algorithm, sizes);
        for await (const chunk of await download.reread()) again.update(chunk);
        if (Buffer.from(await again.digest()).equals(received)) {
          if (hadRightSizes && !sizes) withOpaqueEtags.add(download.bucket);
          return;
        }
      }
      const isEtag = checksum.source === "ETag";
      const name = isEtag ? "ETag" : `${checksum.algorithm.toUpperCase()} checksum`;
      throw new S3Fault(
        isEtag ? "EtagMismatch" : "ChecksumMismatch",
        `the bytes that arrived don't match the object's ${name}`,
      );
    },
  };
}

/**
 * Infers the part sizes from the first and the last, since nearly every writer gives all parts but the last one size.
 * Undefined if they don't add up.
 */
async function evenPartSizes(download: CheckedDownload, parts: number): Promise<number[] | undefined> {
  if (parts < 1 || parts > MAX_PARTS) return undefined;
  if (parts === 1) return [download.file.size];
  const [first, last] = await Promise.all([partSize(download, 1), partSize(download, parts)]);
  if (first === undefined || last === undefined || first * (parts - 1) + last !== download.file.size) return undefined;
  return [...Array<number>(parts - 1).fill(first), last];
}

/** Asks for the size of every part. Undefined if the store doesn't tell. */
async function partSizes(download: CheckedDownload, parts: number): Promise<number[] | undefined> {
  const { size } = download.file;
  if (parts < 1 || parts > MAX_PARTS) return undefined;
  if (parts === 1) return [size];
  // A store that ignores the part number gives the whole object's size.
  if (((await partSize(download, 1)) ?? size) === size) return undefined;
  const numbers = Array.from({ length: parts }, (_, at) => at + 1);
  const sizes = await pMap(numbers, async (number) => (await partSize(download, number)) ?? Number.NaN, {
    concurrency: HEADS_AT_ONCE,
  });
  return sizes.reduce((sum, one) => sum + one, 0) === size ? sizes : undefined;
}

async function partSize({ bucket, file }: CheckedDownload, PartNumber: number): Promise<number | undefined> {
  const input = { ...bucket.locate(file.key), IfMatch: ifMatch(file.version), PartNumber };
  try {
    const head = await bucket.call(`Reading ${bucket.urlOf(file.key)}`, (client, options) =>
      client.send(new HeadObjectCommand(input), options),
    );
    return head.ContentLength;
  } catch (error) {
    if ([400, 403, 405, 416, 501].includes(faultOf(error)?.status ?? 0)) return undefined;
    throw error;
  }
}
