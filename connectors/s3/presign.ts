import { GetObjectCommand } from "@aws-sdk/client-s3";
import { DAY } from "../../src/domain/duration.js";
import type { Bucket } from "./bucket.js";

/** The longest that a signature can last. */
const MAX_LIFETIME = 7 * DAY;

/** Signing makes no request to the store, so the file may not exist. */
export async function presign(bucket: Bucket, key: string, lifetime: number): Promise<string> {
  const { getSignedUrl } = await import("@aws-sdk/s3-request-presigner");
  const expiresIn = Math.ceil(Math.min(lifetime, MAX_LIFETIME) / 1000);
  return bucket.call(`Signing a URL for ${bucket.urlOf(key)}`, (client) =>
    getSignedUrl(client, new GetObjectCommand(bucket.locate(key)), { expiresIn }),
  );
}
