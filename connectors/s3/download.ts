import type { IncomingMessage } from "node:http";
import { GetObjectCommand, type GetObjectCommandOutput, HeadObjectCommand } from "@aws-sdk/client-s3";
import { FreshetError } from "../../src/domain/errors.js";
import type { SourceFile } from "../../src/domain/source-file.js";
import type { Attributes, ByteRange, Content, FileRef } from "../../src/ports/object-store.js";
import { attributesOf } from "./attributes.js";
import type { Bucket } from "./bucket.js";
import { faultOf, required } from "./errors.js";
import { isFolderMarker } from "./keys.js";
import { resumingBody } from "./resuming-body.js";
import { ifMatch, requireVersion, versionOf } from "./versions.js";

export async function describeFile(
  bucket: Bucket,
  key: string,
): Promise<{ readonly file: SourceFile; readonly attributes: Attributes } | undefined> {
  const place = bucket.locate(key);
  try {
    return await bucket.call(`Reading ${bucket.urlOf(key)}`, async (client, options) => {
      const head = await client.send(new HeadObjectCommand(place), options);
      const size = required(head.ContentLength, "size");
      if (isFolderMarker(place.Key, size)) return undefined;
      const modified = required(head.LastModified, "time").getTime();
      return { file: { key, size, version: versionOf(head.ETag), modified }, attributes: attributesOf(head) };
    });
  } catch (error) {
    const fault = faultOf(error);
    if (fault?.status === 404 && fault.code !== "NoSuchBucket") return undefined;
    throw error;
  }
}

export async function download(bucket: Bucket, file: FileRef, range?: ByteRange): Promise<Content> {
  const action = `Reading ${bucket.urlOf(file.key)}`;

  function get(version: string | undefined, Range?: string): Promise<GetObjectCommandOutput> {
    const input = { ...bucket.locate(file.key), IfMatch: ifMatch(version), Range };
    return bucket.call(action, async (client, options) => {
      const answer = await client.send(new GetObjectCommand(input), options);
      try {
        requireVersion(answer.ETag, version);
        return answer;
      } catch (error) {
        responseOf(answer).destroy();
        throw error;
      }
    });
  }

  const [start, last] = range ? [range.start, range.end - 1] : [0, ""];
  const first = await get(file.version, range && `bytes=${start}-${last}`);
  if (range && !first.ContentRange?.startsWith(`bytes ${start}-${last}/`)) {
    responseOf(first).destroy();
    const problem = `${action} failed: the store didn't give bytes ${start} to ${last}.`;
    throw new FreshetError("io", problem, "Check that the store, and any proxy before it, supports Range.");
  }
  const version = file.version ?? (first.ETag ? versionOf(first.ETag) : undefined);
  const size = first.ContentLength ?? file.size;
  const body = resumingBody(responseOf(first), {
    size,
    stallTimeout: bucket.tuning.stallTimeout,
    explain: (error) => bucket.explain(error, action),
    async resume(offset) {
      if (version === undefined) return undefined;
      const rest = await get(version, `bytes=${start + offset}-${last}`);
      if (rest.ContentRange?.startsWith(`bytes ${start + offset}-`)) return responseOf(rest);
      responseOf(rest).destroy();
      return undefined;
    },
  });
  return { body, size, attributes: attributesOf(first) };
}

function responseOf(answer: GetObjectCommandOutput): IncomingMessage {
  return answer.Body as IncomingMessage;
}
