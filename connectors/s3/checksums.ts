import { createHash } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import { Crc32, Crc32c, Crc64Nvme } from "@aws-sdk/checksums/crc";
import { Xxh3_64, Xxh3_128, Xxh64 } from "@aws-sdk/checksums/xxh";

export interface Hash {
  update(bytes: Uint8Array): unknown;
  digest(): Uint8Array | Promise<Uint8Array>;
}

/** Hash functions, by the end of their `x-amz-checksum-` header. */
const ALGORITHMS = {
  crc32: (): Hash => new Crc32(),
  crc32c: (): Hash => new Crc32c(),
  crc64nvme: (): Hash => new Crc64Nvme(),
  md5: (): Hash => createHash("md5"),
  sha1: (): Hash => createHash("sha1"),
  sha256: (): Hash => createHash("sha256"),
  sha512: (): Hash => createHash("sha512"),
  xxhash64: (): Hash => new Xxh64(),
  xxhash3: (): Hash => new Xxh3_64(),
  xxhash128: (): Hash => new Xxh3_128(),
} as const;

export type Algorithm = keyof typeof ALGORITHMS;

/** An ETag of zeros is a store's placeholder. */
const MD5_ETAG = /^"?(?!0{32})([0-9a-f]{32})(?:-(\d+))?"?$/i;
const CHECKSUM = /^([A-Za-z0-9+/]+=*)(?:-(\d+))?$/;
const SERVERS_WITH_MD5_ETAGS = /^(AmazonS3|MinIO)/;

/** What a store says an object's bytes hash to. */
export interface Checksum {
  readonly algorithm: Algorithm;
  readonly value: Buffer;
  /** For a composite checksum, which is the hash of each part's hash: the number of parts. */
  readonly parts: number | undefined;
  readonly source: "checksum" | "ETag";
  /** False for an ETag that looks like an MD5, from a store that doesn't promise that it is one. */
  readonly isCertain: boolean;
}

/** The checksums in the answer to a GET of a whole object, best first. */
export function checksumsIn(headers: IncomingHttpHeaders): Checksum[] {
  const [, md5, etagParts] = MD5_ETAG.exec(headers.etag ?? "") ?? [];
  const checksums: Checksum[] = [];
  for (const algorithm of Object.keys(ALGORITHMS) as Algorithm[]) {
    const [, value, suffix] = CHECKSUM.exec(String(headers[`x-amz-checksum-${algorithm}`] ?? "")) ?? [];
    if (value === undefined) continue;
    const type = headers["x-amz-checksum-type"] ?? (algorithm === "crc64nvme" ? "FULL_OBJECT" : undefined);
    const parts = suffix ?? (type === "FULL_OBJECT" ? undefined : etagParts);
    // With neither a type nor a suffix, the checksum of a multipart object may be of either kind.
    if (suffix === undefined && (parts === undefined ? type === "COMPOSITE" : type === undefined)) continue;
    const bytes = Buffer.from(value, "base64");
    checksums.push({ algorithm, value: bytes, parts: countOf(parts), source: "checksum", isCertain: true });
  }
  if (md5 !== undefined && !hidesMd5(headers)) {
    const isCertain = SERVERS_WITH_MD5_ETAGS.test(String(headers.server));
    const value = Buffer.from(md5, "hex");
    checksums.push({ algorithm: "md5", value, parts: countOf(etagParts), source: "ETag", isCertain });
  }
  return checksums;
}

/** Under SSE-KMS and SSE-C, and in a directory bucket, an ETag may have the form of an MD5 without being one. */
function hidesMd5(headers: IncomingHttpHeaders): boolean {
  return (
    (headers["x-amz-server-side-encryption"] ?? "AES256") !== "AES256" ||
    headers["x-amz-server-side-encryption-customer-algorithm"] !== undefined ||
    headers["x-amz-storage-class"] === "EXPRESS_ONEZONE"
  );
}

function countOf(digits: string | undefined): number | undefined {
  return digits === undefined ? undefined : Number(digits);
}

/** With `partSizes`, the hash is composite. */
export function createChecksum(algorithm: Algorithm, partSizes?: readonly number[]): Hash {
  const create = ALGORITHMS[algorithm];
  if (!partSizes) return create();
  const parts = [create()];
  let room = partSizes[0] ?? 0;
  return {
    update(bytes): void {
      let rest = bytes;
      while (rest.length > room && parts.length < partSizes.length) {
        parts.at(-1)?.update(rest.subarray(0, room));
        rest = rest.subarray(room);
        room = partSizes[parts.length] ?? 0;
        parts.push(create());
      }
      parts.at(-1)?.update(rest);
      room -= rest.length;
    },
    async digest(): Promise<Uint8Array> {
      // An object's last part may be empty.
      while (parts.length < partSizes.length) parts.push(create());
      const whole = create();
      for (const part of parts) whole.update(await part.digest());
      return whole.digest();
    },
  };
}
