import type { IncomingMessage } from "node:http";
import { finished, PassThrough, type Readable } from "node:stream";
import { GetObjectCommand, HeadObjectCommand } from "@aws-sdk/client-s3";
import type { SourceFile } from "../../src/domain/source-file.js";
import type { Attributes, Content, FileRef } from "../../src/ports/object-store.js";
import { attributesOf } from "./attributes.js";
import type { Bucket } from "./bucket.js";
import { faultOf, required, S3Fault } from "./errors.js";
import { isFolderMarker } from "./keys.js";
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

export function download(bucket: Bucket, file: FileRef): Promise<Content> {
  const action = `Reading ${bucket.urlOf(file.key)}`;
  const input = { ...bucket.locate(file.key), IfMatch: ifMatch(file.version) };
  return bucket.call(action, async (client, options) => {
    const answer = await client.send(new GetObjectCommand(input), options);
    const size = answer.ContentLength ?? file.size;
    const body = guardedBody(bucket, answer.Body as IncomingMessage, size, action);
    try {
      requireVersion(answer.ETag, file.version);
    } catch (error) {
      body.destroy();
      throw error;
    }
    return { body, size, attributes: attributesOf(answer) };
  });
}

/** Gives exactly `size` bytes or an explained error, and frees the connection however it ends. */
function guardedBody(bucket: Bucket, response: IncomingMessage, size: number, action: string): Readable {
  const body = new PassThrough();
  let received = 0;
  response.pipe(body, { end: false });
  response.on("data", (chunk: Buffer) => {
    received += chunk.length;
  });

  // A connection that is quiet because the reader is busy hasn't stalled, so its timeout is put off.
  const { stallTimeout } = bucket.tuning;
  const patience = setInterval(() => {
    if (response.isPaused()) response.socket?.setTimeout(stallTimeout);
  }, stallTimeout / 4).unref();

  finished(response, (error) => {
    clearInterval(patience);
    if (!error && received === size) body.end();
    else {
      const fault = error ?? new S3Fault("IncompleteBody", `the store sent ${received} bytes instead of ${size}`);
      body.destroy(bucket.explain(fault, action));
    }
  });
  body.once("close", () => response.destroy());
  // It can fail before its reader has come, who then finds the error on the stream.
  body.on("error", () => {});
  return body;
}
