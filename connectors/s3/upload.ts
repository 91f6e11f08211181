import { addAbortSignal } from "node:stream";
import { PutObjectCommand, UploadPartCommand } from "@aws-sdk/client-s3";
import { explain } from "../../src/domain/errors.js";
import type { Content } from "../../src/ports/object-store.js";
import { headersFor } from "./attributes.js";
import { BodyReader } from "./body-reader.js";
import type { Bucket } from "./bucket.js";
import type { ByteBudget } from "./byte-budget.js";
import { required } from "./errors.js";
import { refuseFolderMarker } from "./keys.js";
import { writeInParts } from "./multipart.js";

/**
 * Each request's bytes are held in memory, since their MD5 goes ahead of them. So a failed request is simply sent
 * again, and only a source that breaks off makes the whole upload start over.
 */
export function upload(bucket: Bucket, budget: ByteBudget, key: string, open: () => Promise<Content>): Promise<void> {
  const action = `Writing ${bucket.urlOf(key)}`;
  return bucket.call(action, async () => {
    const content = await open().catch((error: unknown) => {
      throw explain(error, `Reading the source of ${bucket.urlOf(key)}`);
    });
    try {
      // The body may fail while it waits for the budget. The reader then finds the error on the stream.
      addAbortSignal(bucket.signal, content.body).on("error", () => {});
      refuseFolderMarker(bucket, key, content.size);
      await send(bucket, budget, key, content, action);
    } finally {
      content.body.destroy();
    }
  });
}

function send(bucket: Bucket, budget: ByteBudget, key: string, content: Content, action: string): Promise<void> {
  const { size } = content;
  const partSize = bucket.tuning.uploadPartSize;
  const headers = headersFor(key, content.attributes);
  const reader = new BodyReader(content, bucket.urlOf(key));
  if (size <= partSize) {
    return budget.spend(size, async () => {
      const input = { ...bucket.locate(key), ...headers, Body: await reader.take(size) };
      await bucket.call(action, async (client, options) => {
        required((await client.send(new PutObjectCommand(input), options)).ETag, "ETag");
      });
    });
  }
  return writeInParts(bucket, {
    action,
    key,
    headers,
    size,
    partSize,
    budget,
    async prepare({ target, length }) {
      const input = { ...target, Body: await reader.take(length) };
      return () =>
        bucket.call(action, async (client, options) =>
          required((await client.send(new UploadPartCommand(input), options)).ETag, "ETag"),
        );
    },
  });
}
