import { FreshetError } from "../../src/domain/errors.js";
import type { Bucket } from "./bucket.js";
import { isUntidyPath, keepsKeysAsPaths } from "./path-keys.js";

const MAX_KEY_BYTES = 1024;

/** Why the store can't hold `key`; undefined when there is no known reason. A request may still be refused. */
async function keyFault(bucket: Bucket, key: string): Promise<string | undefined> {
  const { Key } = bucket.locate(key);
  if (/\p{Surrogate}/u.test(Key)) return "it isn't valid Unicode";
  if (!fitsKeyLength(Key)) return `a full key has 1 to ${MAX_KEY_BYTES} bytes`;
  if (isUntidyPath(Key) && (await keepsKeysAsPaths(bucket))) {
    return 'this store allows no empty, "." or ".." segment';
  }
  return undefined;
}

export function fitsKeyLength(fullKey: string): boolean {
  return fullKey !== "" && Buffer.byteLength(fullKey) <= MAX_KEY_BYTES;
}

export function isFolderMarker(fullKey: string, size: number): boolean {
  return size === 0 && fullKey.endsWith("/");
}

export async function requireHoldable(bucket: Bucket, key: string): Promise<void> {
  const fault = await keyFault(bucket, key);
  if (fault !== undefined) throw badKey(bucket, key, fault);
}

export function refuseFolderMarker(bucket: Bucket, key: string, size: number): void {
  if (!isFolderMarker(bucket.locate(key).Key, size)) return;
  throw badKey(bucket, key, 'an empty file whose key ends with "/" would mark a folder');
}

function badKey(bucket: Bucket, key: string, reason: string): FreshetError {
  return new FreshetError(
    "badKey",
    `${JSON.stringify(key)} can't be used as a key in ${bucket.urlOf("")}: ${reason}.`,
    "Rename it in the source, or exclude it with a glob.",
  );
}

/** A key from a listing. Some stores ignore the request to encode keys; those that do encode a space as "+". */
export function decodeKey(listed: string, encoding: string | undefined): string {
  return encoding === "url" ? decodeURIComponent(listed.replaceAll("+", " ")) : listed;
}

export function copySourceOf(bucket: Bucket, key: string): string {
  const { Bucket, Key } = bucket.locate(key);
  return `${Bucket}/${encodePath(Key)}`;
}

/** Percent-encodes a key as a signature does, which leaves fewer characters alone than a URL does. */
export function encodePath(key: string): string {
  return encodeURIComponent(key)
    .replaceAll("%2F", "/")
    .replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
}
