import { DeleteObjectCommand, DeleteObjectsCommand } from "@aws-sdk/client-s3";
import pMap from "p-map";
import type { FreshetError } from "../../src/domain/errors.js";
import type { KeyFailure } from "../../src/ports/object-store.js";
import type { Bucket } from "./bucket.js";
import { fitsKeyLength, requireHoldable } from "./keys.js";
import { isUntidyPath } from "./path-keys.js";

const BATCH_SIZE = 1000;
/** Characters that XML can't carry, or that a parser might normalise or trim, turning the key into another file's. */
const UNSAFE_IN_XML = /[\p{Cc}\p{Surrogate}\u2028\u2029\ufffe\uffff]|^\s|\s$/u;

type OnVersioned = (key: string) => void;

/** Removes in batches. A key that no batch can carry, or that one didn't confirm, gets a request of its own. */
export async function removeFiles(
  bucket: Bucket,
  keys: readonly string[],
  concurrency: number,
  onVersioned: OnVersioned = () => {},
): Promise<KeyFailure[]> {
  const failures: KeyFailure[] = [];
  /** Once the store itself has failed, the remaining keys share that error rather than each waiting for its own. */
  let outage: FreshetError | undefined;

  async function failureOf(request: () => Promise<void>): Promise<FreshetError | undefined> {
    if (outage !== undefined) return outage;
    return request().then(
      () => undefined,
      (error: FreshetError) => {
        if (error.code === "interrupted") throw error;
        if (error.code === "unreachable" || error.code === "notFound") outage = error;
        return error;
      },
    );
  }

  for (let start = 0; start < keys.length; start += BATCH_SIZE) {
    const pending = new Set(keys.slice(start, start + BATCH_SIZE));
    const batch = [...pending].filter((key) => canBeBatched(bucket.locate(key).Key));
    if (batch.length > 0) {
      await failureOf(async () => {
        for (const key of await removeBatch(bucket, batch, onVersioned)) pending.delete(key);
      });
    }
    await pMap(
      pending,
      async (key) => {
        const error = await failureOf(() => removeOne(bucket, key, onVersioned));
        // A key that the store can't hold, or doesn't have, is absent.
        if (error === undefined || error.code === "badKey" || error.code === "fileChanged") return;
        failures.push({ key, error });
      },
      { concurrency },
    );
  }
  return failures;
}

/** In a batch, MinIO takes "a//b" for "a/b". An empty or overlong key would fail the whole request. */
export function canBeBatched(fullKey: string): boolean {
  return fitsKeyLength(fullKey) && !UNSAFE_IN_XML.test(fullKey) && !isUntidyPath(fullKey);
}

/** Returns the keys that the store says are gone. */
function removeBatch(bucket: Bucket, keys: readonly string[], onVersioned: OnVersioned): Promise<string[]> {
  const Objects = keys.map((key) => ({ Key: bucket.locate(key).Key }));
  const input = { Bucket: bucket.settings.bucket, Delete: { Objects } };
  return bucket.call(`Removing files from ${bucket.urlOf("")}`, async (client, options) => {
    const answer = await client.send(new DeleteObjectsCommand(input), options);
    const marked = new Set(answer.Deleted?.flatMap(({ Key, DeleteMarker }) => (DeleteMarker ? [Key] : [])));
    for (const key of keys) if (marked.has(bucket.locate(key).Key)) onVersioned(key);
    const deleted = new Set(answer.Deleted?.map((object) => object.Key));
    return keys.filter((key) => deleted.has(bucket.locate(key).Key));
  });
}

async function removeOne(bucket: Bucket, key: string, onVersioned: OnVersioned): Promise<void> {
  await requireHoldable(bucket, key);
  await bucket.call(`Removing ${bucket.urlOf(key)}`, async (client, options) => {
    const { DeleteMarker } = await client.send(new DeleteObjectCommand(bucket.locate(key)), options);
    if (DeleteMarker) onVersioned(key);
  });
}
