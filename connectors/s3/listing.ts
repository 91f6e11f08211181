import { Readable } from "node:stream";
import { setImmediate } from "node:timers/promises";
import { ListObjectsV2Command, type ListObjectsV2Request, type S3Client } from "@aws-sdk/client-s3";
import { FreshetError } from "../../src/domain/errors.js";
import type { SourceFile } from "../../src/domain/source-file.js";
import type { Bucket, SendOptions } from "./bucket.js";
import { required } from "./errors.js";
import { decodeKey, isFolderMarker } from "./keys.js";
import { type ListingAnswer, parseListingAnswer } from "./listing-answer.js";
import { isDirectoryBucket } from "./settings.js";
import { archiveStatusInListing } from "./storage-class.js";
import { versionOf } from "./versions.js";

const NEXT_TOKEN = /<NextContinuationToken>([^<&]+)</;
/** What the SDK is given in place of an answer that has been parsed already. */
const EMPTY_PAGE = Buffer.from("<ListBucketResult></ListBucketResult>");

type Peek = (answer: Buffer) => void;

interface Page {
  readonly files: readonly SourceFile[];
  /** Absent on the last page. */
  readonly nextToken?: string;
}

interface Fetching {
  readonly page: Promise<Page>;
  /**
   * The next page's token as it appears in the response, before that is parsed. The parsed page's token overrules it.
   */
  readonly earlyToken: Promise<string | undefined>;
}

/** A listing ends only when the store says that it has, since any page may be empty. */
export async function* listFiles(bucket: Bucket, prefix: string): AsyncGenerator<readonly SourceFile[]> {
  const tokens = new Set<string>();
  let coming = startFetching(bucket, prefix, undefined);
  for (;;) {
    // The store works on the next page while this one is parsed and used. Not so after the first, where many callers
    // stop: asked for a second page, MinIO goes through all the rest in the background.
    const isFirst: boolean = tokens.size === 0;
    const earlyToken: string | undefined = isFirst ? undefined : await coming.earlyToken;
    const early: Fetching | undefined =
      earlyToken === undefined ? undefined : startFetching(bucket, prefix, earlyToken);
    const { files, nextToken }: Page = await coming.page;
    if (nextToken !== undefined && tokens.has(nextToken)) throw endlessListing(bucket.urlOf(prefix));
    if (files.length > 0) yield files;
    if (nextToken === undefined) return;
    tokens.add(nextToken);
    coming = early && nextToken === earlyToken ? early : startFetching(bucket, prefix, nextToken);
  }
}

/** Requests a page. A failure is thrown only if the page is awaited. */
function startFetching(bucket: Bucket, prefix: string, token: string | undefined): Fetching {
  let see = (_token: string | undefined): void => {};
  const earlyToken = new Promise<string | undefined>((resolve) => {
    see = resolve;
  });
  const page = fetchPage(bucket, prefix, token, (answer) => see(NEXT_TOKEN.exec(answer.toString("latin1"))?.[1]));
  page.catch(() => {}).then(() => see(undefined));
  return { page, earlyToken };
}

function fetchPage(bucket: Bucket, prefix: string, token: string | undefined, peek: Peek): Promise<Page> {
  const { Bucket, Key: Prefix } = bucket.locate(prefix);
  const isDirectory = isDirectoryBucket(Bucket);
  const showsRestores = bucket.settings.endpoint === undefined && !isDirectory;
  const input: ListObjectsV2Request = {
    Bucket,
    // A directory bucket takes only a prefix that ends in "/".
    Prefix: isDirectory ? Prefix.slice(0, Prefix.lastIndexOf("/") + 1) : Prefix,
    ContinuationToken: token,
    MaxKeys: bucket.tuning.pageSize,
    OptionalObjectAttributes: showsRestores ? ["RestoreStatus"] : undefined,
  };
  return bucket.call(`Listing ${bucket.urlOf(prefix)}`, async (client, options) => {
    const page = await requestPage(client, { ...input, EncodingType: "url" }, options, peek);
    const files: SourceFile[] = [];
    for (const object of page.Contents ?? []) {
      const key = decodeKey(required(object.Key, "key for a file"), page.EncodingType);
      const size = required(object.Size, "size for a file");
      if (isFolderMarker(key, size) || !key.startsWith(Prefix)) continue;
      const archived = archiveStatusInListing(object, showsRestores);
      files.push({
        key: key.slice(bucket.settings.prefix.length),
        size,
        version: versionOf(object.ETag),
        modified: required(object.LastModified, "time for a file").getTime(),
        ...(archived && { archived }),
      });
    }
    if (!required(page.IsTruncated, "word on whether more pages follow")) return { files };
    return { files, nextToken: required(page.NextContinuationToken, "token for the next page") };
  });
}

async function requestPage(
  client: S3Client,
  input: ListObjectsV2Request,
  options: SendOptions,
  peek: Peek,
): Promise<ListingAnswer> {
  const command = new ListObjectsV2Command(input);
  let parsed: ListingAnswer | undefined;
  command.middlewareStack.add(
    (next) => async (args) => {
      const result = await next(args);
      const response = result.response as { statusCode: number; body: Readable };
      const answer = Buffer.concat(await response.body.toArray());
      peek(answer);
      // Lets the request for the next page go out before parsing blocks the thread.
      await setImmediate();
      parsed = response.statusCode === 200 ? parseListingAnswer(answer.toString()) : undefined;
      response.body = Readable.from([parsed ? EMPTY_PAGE : answer]);
      return result;
    },
    { step: "deserialize", priority: "low" },
  );
  const output = await client.send(command, options);
  return parsed ?? output;
}

function endlessListing(url: string): FreshetError {
  return new FreshetError(
    "io",
    `Listing ${url} failed: the store gave the same page token twice, so the listing would never end.`,
    "Check that the store, and any proxy before it, supports ListObjectsV2.",
  );
}
