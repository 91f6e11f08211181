import { AbortMultipartUploadCommand, ListMultipartUploadsCommand } from "@aws-sdk/client-s3";
import { FreshetError } from "../../src/domain/errors.js";
import type { Bucket } from "./bucket.js";
import { faultOf, isUnsupported } from "./errors.js";
import { decodeKey } from "./keys.js";

interface OpenUpload {
  readonly Key: string;
  readonly UploadId: string | undefined;
}

/** Aborts every multipart upload under `prefix`. Their parts are billed until then, and no listing of files shows them. */
export async function abortUploads(bucket: Bucket, prefix: string): Promise<void> {
  const { Bucket, Key: Prefix } = bucket.locate(prefix);
  const action = `Cleaning up unfinished uploads in ${bucket.urlOf(prefix)}`;
  let uploads = await listUploads(bucket, Prefix, action);
  // MinIO takes a prefix as one exact key, but shows every upload when given none. Those of other buckets are
  // among them, and aborting one through this bucket does nothing.
  if (uploads.length === 0 && Prefix !== "" && bucket.settings.endpoint !== undefined) {
    uploads = await listUploads(bucket, "", action).catch((error: unknown) => {
      if (error instanceof FreshetError && error.code === "accessDenied") return [];
      throw error;
    });
  }
  for (const upload of uploads.filter(({ Key }) => Key.startsWith(Prefix))) {
    await bucket
      .call(action, (client, options) => client.send(new AbortMultipartUploadCommand({ Bucket, ...upload }), options))
      .catch((error: unknown) => {
        if (faultOf(error)?.code !== "NoSuchUpload") throw error;
      });
  }
}

async function listUploads(bucket: Bucket, Prefix: string, action: string): Promise<OpenUpload[]> {
  const uploads: OpenUpload[] = [];
  let after: { readonly KeyMarker?: string; readonly UploadIdMarker?: string } = {};
  for (;;) {
    const input = { Bucket: bucket.settings.bucket, Prefix, EncodingType: "url", ...after } as const;
    const page = await bucket
      .call(action, (client, options) => client.send(new ListMultipartUploadsCommand(input), options))
      .catch((error: unknown) => (isUnsupported(error) ? undefined : Promise.reject(error)));
    if (page === undefined) return uploads;
    for (const { Key = "", UploadId } of page.Uploads ?? []) {
      uploads.push({ Key: decodeKey(Key, page.EncodingType), UploadId });
    }
    const next = {
      KeyMarker: decodeKey(page.NextKeyMarker ?? "", page.EncodingType),
      UploadIdMarker: page.NextUploadIdMarker,
    };
    const isStuck = next.KeyMarker === after.KeyMarker && next.UploadIdMarker === after.UploadIdMarker;
    if (!page.IsTruncated || isStuck) return uploads;
    after = next;
  }
}
