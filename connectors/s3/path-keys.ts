import { GetObjectCommand } from "@aws-sdk/client-s3";
import { FreshetError } from "../../src/domain/errors.js";
import type { Bucket } from "./bucket.js";

const PROBE_KEY = "freshet//probe";
const answers = new WeakMap<Bucket, Promise<boolean>>();

/** Whether a full key would name another file if it were tidied as a path. */
export function isUntidyPath(fullKey: string): boolean {
  return /(^|\/)(\/|\.\.?(\/|$))/.test(fullKey);
}

/**
 * Whether the store keeps keys as paths, as MinIO does. Such a store refuses most untidy keys, but takes "/a" for "a"
 * and so would overwrite or remove the wrong file. One read of an absent key tells, once per store.
 */
export function keepsKeysAsPaths(bucket: Bucket): Promise<boolean> {
  if (bucket.settings.endpoint === undefined) return Promise.resolve(false);
  const answer = answers.get(bucket) ?? probe(bucket);
  answers.set(bucket, answer);
  return answer;
}

async function probe(bucket: Bucket): Promise<boolean> {
  try {
    await bucket.call(`Checking which keys ${bucket.urlOf("")} can hold`, async (client, options) => {
      const { Body } = await client.send(
        new GetObjectCommand({ ...bucket.locate(PROBE_KEY), Range: "bytes=0-0" }),
        options,
      );
      await Body?.transformToByteArray();
    });
    return false;
  } catch (error) {
    if (error instanceof FreshetError && error.code === "badKey") return true;
    // For an absent key, S3 says that access is denied unless the caller may list the bucket.
    if (error instanceof FreshetError && (error.code === "fileChanged" || error.code === "accessDenied")) return false;
    answers.delete(bucket);
    throw error;
  }
}
