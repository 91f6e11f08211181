import { AbortMultipartUploadCommand, ListMultipartUploadsCommand } from "@aws-sdk/client-s3";
import { FreshetError } from "../../src/domain/errors.js";
import type { Bucket } from "./bucket.js";
import { faultOf, isUnsupported } from "./errors.js";
import { decodeKey } from "./keys.js";

interface OpenUpload {
  readonly Key: string;
  readonly UploadId: string | undefined;
  readonly initiated: number;
}

/**
 * Aborts every multipart upload under `prefix`, in a place where only Freshet writes. Their parts are billed until
 * then, and no listing of files shows them.
 */
export async function abortUploads(bucket: Bucket, prefix: string): Promise<void> {
  const { Key: Prefix } = bucket.locate(prefix);
  let uploads = await listUploads(bucket, Prefix);
  // MinIO takes a prefix as one exact key, but shows every upload when given none. Those of other buckets are
  // among them, and aborting one through this bucket does nothing.
  if (uploads.length === 0 && Prefix !== "" && bucket.settings.endpoint !== undefined) {
    uploads = await listUploads(bucket, "").catch((error: unknown) => {
      if (error instanceof FreshetError && error.code === "accessDenied") return [];
      throw error;
    });
  }
  for (const upload of uploads.filter(({ Key }) => Key.startsWith(Prefix))) await abortUpload(bucket, upload);
}

/** An upload that has already ended counts as aborted. */
export async function abortUpload(bucket: Bucket, { Key, UploadId }: Omit<OpenUpload, "initiated">): Promise<void> {
  const input = { Bucket: bucket.settings.bucket, Key, UploadId };
  await bucket
    .call(actionIn(bucket), (client, options) => client.send(new AbortMultipartUploadCommand(input), options))
    .catch((error: unknown) => {
      if (faultOf(error)?.code !== "NoSuchUpload") throw error;
    });
}

function actionIn(bucket: Bucket): string {
  return `Cleaning up unfinished uploads in ${bucket.urlOf("")}`;
}

/** `Prefix` and the returned keys are full keys, including the store's own prefix. */
export async function listUploads(bucket: Bucket, Prefix: string): Promise<OpenUpload[]> {
  const uploads: OpenUpload[] = [];
  let after: { readonly KeyMarker?: string; readonly UploadIdMarker?: string } = {};
  for (;;) {
    const input = { Bucket: bucket.settings.bucket, Prefix, EncodingType: "url", ...after } as const;
    const page = await bucket
      .call(actionIn(bucket), (client, options) => client.send(new ListMultipartUploadsCommand(input), options))
      .catch((error: unknown) => (isUnsupported(error) ? undefined : Promise.reject(error)));
    if (page === undefined) return uploads;
    for (const { Key = "", UploadId, Initiated } of page.Uploads ?? []) {
      uploads.push({ Key: decodeKey(Key, page.EncodingType), UploadId, initiated: Initiated?.getTime() ?? 0 });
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
