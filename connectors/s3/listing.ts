import { ListObjectsV2Command } from "@aws-sdk/client-s3";
import { FreshetError } from "../../src/domain/errors.js";
import type { SourceFile } from "../../src/domain/source-file.js";
import type { Bucket } from "./bucket.js";
import { required } from "./errors.js";
import { decodeKey, isFolderMarker } from "./keys.js";
import { versionOf } from "./versions.js";

interface Page {
  readonly files: readonly SourceFile[];
  /** Absent on the last page. */
  readonly nextToken?: string;
}

/** Only the store's word ends a listing: a page may be empty anywhere in it. */
export async function* listFiles(bucket: Bucket, prefix: string): AsyncGenerator<readonly SourceFile[]> {
  const tokens = new Set<string>();
  let coming: Promise<Page> | undefined = fetchPage(bucket, prefix, undefined);
  while (coming !== undefined) {
    const { files, nextToken }: Page = await coming;
    coming = undefined;
    if (nextToken !== undefined) {
      if (tokens.has(nextToken)) throw endlessListing(bucket.urlOf(prefix));
      tokens.add(nextToken);
      // Fetched while the caller works on this page. A failure is thrown when its turn comes, if it does.
      coming = fetchPage(bucket, prefix, nextToken);
      coming.catch(() => {});
    }
    if (files.length > 0) yield files;
  }
}

function fetchPage(bucket: Bucket, prefix: string, token: string | undefined): Promise<Page> {
  const { Bucket, Key: Prefix } = bucket.locate(prefix);
  const input = { Bucket, Prefix, ContinuationToken: token, MaxKeys: bucket.tuning.pageSize };
  return bucket.call(`Listing ${bucket.urlOf(prefix)}`, async (client, options) => {
    const page = await client.send(new ListObjectsV2Command({ ...input, EncodingType: "url" }), options);
    const files: SourceFile[] = [];
    for (const object of page.Contents ?? []) {
      const key = decodeKey(required(object.Key, "key for a file"), page.EncodingType);
      const size = required(object.Size, "size for a file");
      if (isFolderMarker(key, size) || !key.startsWith(Prefix)) continue;
      files.push({
        key: key.slice(bucket.settings.prefix.length),
        size,
        version: versionOf(object.ETag),
        modified: required(object.LastModified, "time for a file").getTime(),
      });
    }
    if (!required(page.IsTruncated, "word on whether more pages follow")) return { files };
    return { files, nextToken: required(page.NextContinuationToken, "token for the next page") };
  });
}

function endlessListing(url: string): FreshetError {
  return new FreshetError(
    "io",
    `Listing ${url} failed: the store gave the same page token twice, so the listing would never end.`,
    "Check that the store, and any proxy before it, supports ListObjectsV2.",
  );
}
