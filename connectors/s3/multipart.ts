import {
  AbortMultipartUploadCommand,
  type CompletedPart,
  CompleteMultipartUploadCommand,
  CreateMultipartUploadCommand,
} from "@aws-sdk/client-s3";
import { FreshetError } from "../../src/domain/errors.js";
import type { Fence } from "../../src/ports/object-store.js";
import type { AttributeHeaders } from "./attributes.js";
import type { Bucket } from "./bucket.js";
import type { ByteBudget } from "./byte-budget.js";
import { faultOf, required } from "./errors.js";
import { passFence } from "./fence.js";
import type { UploadLog } from "./upload-log.js";

export const MAX_PARTS = 10_000;
const ABORT_TIMEOUT = 5000;

interface MultipartId {
  readonly Bucket: string;
  readonly Key: string;
  readonly UploadId: string;
}

export interface UploadPart {
  readonly target: MultipartId & { readonly PartNumber: number };
  readonly start: number;
  readonly length: number;
}

export interface MultipartJob {
  readonly action: string;
  readonly key: string;
  readonly headers: AttributeHeaders;
  readonly size: number;
  /** Grown where the file would otherwise have too many parts. */
  readonly partSize: number;
  readonly budget: ByteBudget;
  readonly fence: Fence | undefined;
  readonly log: UploadLog | undefined;
  /**
   * Called for one part at a time, in order. The function that it returns runs concurrently with other parts, and gives
   * the part's ETag.
   */
  prepare(part: UploadPart): Promise<() => Promise<string>>;
}

export function partSizeFor(size: number, preferred: number): number {
  return Math.max(preferred, Math.ceil(size / MAX_PARTS));
}

/** Builds a file from parts. It appears whole or not at all, and a failure leaves no parts behind. */
export async function writeInParts(bucket: Bucket, job: MultipartJob): Promise<void> {
  const place = bucket.locate(job.key);
  const logged = await job.log?.begin(job.key);
  const upload = await bucket.call(job.action, async (client, options) => {
    const input = { ...place, ...bucket.writeOptions, ...job.headers };
    const created = await client.send(new CreateMultipartUploadCommand(input), options);
    return { ...place, UploadId: required(created.UploadId, "upload id") };
  });
  try {
    await logged?.started(upload.UploadId);
    await complete(bucket, upload, await sendParts(upload, job), job);
    await logged?.ended();
  } catch (error) {
    if (faultOf(error)?.code === "NoSuchUpload") {
      await logged?.ended();
      throw uploadLost(job.action);
    }
    // Not tied to the store's signal, since an interrupted run should tidy up too. If it fails, `sweep` does it later.
    await bucket.client
      .send(new AbortMultipartUploadCommand(upload), { abortSignal: AbortSignal.timeout(ABORT_TIMEOUT) })
      .then(() => logged?.ended())
      .catch(() => {});
    throw error;
  }
}

/** Settles only when no part is in flight, so that none can land after an abort. */
async function sendParts(upload: MultipartId, job: MultipartJob): Promise<CompletedPart[]> {
  const partSize = partSizeFor(job.size, job.partSize);
  const parts: CompletedPart[] = [];
  const sending: Promise<unknown>[] = [];
  const failures: unknown[] = [];
  for (let start = 0, PartNumber = 1; start < job.size; start += partSize, PartNumber++) {
    const length = Math.min(partSize, job.size - start);
    const release = await job.budget.reserve(length);
    if (failures.length > 0) {
      release();
      break;
    }
    const prepared = job.prepare({ target: { ...upload, PartNumber }, start, length });
    const sent = prepared.then(async (send) => {
      parts[PartNumber - 1] = { PartNumber, ETag: await send() };
    });
    sending.push(sent.catch((error: unknown) => failures.push(error)).finally(release));
    await prepared.catch((error: unknown) => failures.push(error));
  }
  await Promise.all(sending);
  if (failures.length > 0) throw failures[0];
  return parts;
}

/**
 * Completes an upload. After a conflict with another write, S3 wants a new upload, so that error is left for the caller
 * to retry.
 */
async function complete(bucket: Bucket, upload: MultipartId, Parts: CompletedPart[], job: MultipartJob): Promise<void> {
  const conflict = await bucket.call(job.action, async (client, options) => {
    const input = { ...upload, MultipartUpload: { Parts }, ...passFence(job.fence) };
    try {
      required((await client.send(new CompleteMultipartUploadCommand(input), options)).ETag, "ETag");
      return undefined;
    } catch (thrown) {
      const error = bucket.explain(thrown, job.action);
      if (faultOf(error)?.code === "ConditionalRequestConflict") return error;
      throw error;
    }
  });
  if (conflict) throw conflict;
}

/**
 * The error for an upload that was aborted from outside, or completed by an attempt whose answer never came. It is
 * transient, since starting over fixes both.
 */
function uploadLost(action: string): FreshetError {
  return new FreshetError(
    "io",
    `${action} failed: the store no longer has the multipart upload.`,
    "Check that nothing else aborts uploads in this bucket, and run again.",
    { transient: true },
  );
}
