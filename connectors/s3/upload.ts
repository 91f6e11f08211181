import { PutObjectCommand, UploadPartCommand } from "@aws-sdk/client-s3";
import { explain } from "../../src/domain/errors.js";
import type { Content, Fence } from "../../src/ports/object-store.js";
import { type AttributeHeaders, headersFor, soleContentType } from "./attributes.js";
import { BodyReader } from "./body-reader.js";
import type { Bucket } from "./bucket.js";
import type { BufferPool } from "./buffer-pool.js";
import type { ByteBudget } from "./byte-budget.js";
import { uploadChecksums } from "./client.js";
import { required } from "./errors.js";
import { asHeaders, passFence } from "./fence.js";
import { refuseFolderMarker } from "./keys.js";
import { writeInParts } from "./multipart.js";
import type { Shortcut } from "./shortcut.js";
import type { UploadLog } from "./upload-log.js";

export interface Upload {
  readonly bucket: Bucket;
  readonly shortcut: Shortcut;
  readonly budget: ByteBudget;
  readonly buffers: BufferPool;
  readonly key: string;
  readonly fence: Fence | undefined;
  readonly log: UploadLog | undefined;
}

/**
 * Uploads a file. Each request's bytes are held in memory, since their MD5 is sent first. So a failed request is simply
 * sent again, and only a source that breaks off makes the whole upload start over.
 */
export function upload(upload: Upload, open: () => Promise<Content>): Promise<void> {
  const { bucket, key } = upload;
  const action = `Writing ${bucket.urlOf(key)}`;
  return bucket.call(action, async () => {
    const content = await open().catch((error: unknown) => {
      throw explain(error, `Reading the source of ${bucket.urlOf(key)}`);
    });
    try {
      // The body may fail while it waits for the budget. The reader then finds the error on the stream.
      content.body.on("error", () => {});
      refuseFolderMarker(bucket, key, content.size);
      await send(upload, content, action);
    } finally {
      content.body.destroy();
    }
  });
}

function send(upload: Upload, content: Content, action: string): Promise<void> {
  const { bucket, budget, buffers, key, fence, log } = upload;
  const { size } = content;
  const partSize = bucket.tuning.uploadPartSize;
  const headers = headersFor(key, content.attributes);
  const reader = new BodyReader(content, bucket.urlOf(key), bucket.signal);
  if (size <= partSize) {
    return budget.spend(size, async () =>
      sendWhole(upload, headers, await reader.fill(Buffer.allocUnsafe(size)), action),
    );
  }
  return writeInParts(bucket, {
    action,
    key,
    headers,
    size,
    partSize,
    budget,
    fence,
    log,
    async prepare({ target, length }) {
      const input = { ...target, Body: await reader.fill(buffers.take(length)) };
      return async () => {
        const etag = await bucket.call(action, async (client, options) =>
          required((await client.send(new UploadPartCommand(input), options)).ETag, "ETag"),
        );
        buffers.giveBack(input.Body);
        return etag;
      };
    },
  });
}

async function sendWhole(upload: Upload, attributes: AttributeHeaders, body: Buffer, action: string): Promise<void> {
  const { bucket, shortcut, key, fence } = upload;
  const type = soleContentType(attributes);
  if (type !== undefined && body.length <= bucket.tuning.shortcutSize) {
    const headers = { "content-type": type, ...uploadChecksums(body), ...asHeaders(passFence(fence)) };
    if (await shortcut.put({ key, headers, body, isDone: ({ etag }) => Boolean(etag) })) return;
  }
  const input = { ...bucket.locate(key), ...bucket.writeOptions, ...attributes, Body: body };
  await bucket.call(action, async (client, options) => {
    const command = new PutObjectCommand({ ...input, ...passFence(fence) });
    required((await client.send(command, options)).ETag, "ETag");
  });
}
