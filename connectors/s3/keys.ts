import { FreshetError } from "../../src/domain/errors.js";
import type { Bucket } from "./bucket.js";

const MAX_KEY_BYTES = 1024;

/** Why S3 can't hold `key`; undefined when it can. Other stores may refuse more. */
export function keyFault(bucket: Bucket, key: string): string | undefined {
  const { Key } = bucket.locate(key);
  if (Key === "") return "it is empty";
  if (/\p{Surrogate}/u.test(Key)) return "it isn't valid Unicode";
  if (Buffer.byteLength(Key) > MAX_KEY_BYTES) return `it is longer than ${MAX_KEY_BYTES} bytes`;
  return undefined;
}

export function isFolderMarker(fullKey: string, size: number): boolean {
  return size === 0 && fullKey.endsWith("/");
}

export function requireHoldable(bucket: Bucket, key: string, size?: number): void {
  const isMarker = size !== undefined && isFolderMarker(bucket.locate(key).Key, size);
  const fault = isMarker ? 'an empty file whose key ends with "/" would mark a folder' : keyFault(bucket, key);
  if (fault === undefined) return;
  throw new FreshetError(
    "badKey",
    `${JSON.stringify(key)} can't be used as a key in ${bucket.urlOf("")}: ${fault}.`,
    "Rename it in the source, or exclude it with a glob.",
  );
}

/** A key from a listing. Some stores ignore the request to encode keys; those that do encode a space as "+". */
export function decodeKey(listed: string, encoding: string | undefined): string {
  return encoding === "url" ? decodeURIComponent(listed.replaceAll("+", " ")) : listed;
}

export function copySourceOf(bucket: Bucket, key: string): string {
  const { Bucket, Key } = bucket.locate(key);
  return `${Bucket}/${Key.split("/").map(encodeURIComponent).join("/")}`;
}
