import { inject } from "vitest";
import { createBucketAt, type TestBucket } from "./test-bucket.js";

export type { TestBucket };

const access = inject("minio");
if (access === undefined) throw new Error("Unit tests have no MinIO. Move this test to test/contract or test/e2e.");

/** For `describe.skipIf(!hasMinio)`. */
export const hasMinio: boolean = access !== null;

/** A new, empty bucket. It goes when the run's MinIO does. */
export function createBucket(): Promise<TestBucket> {
  if (access === null) throw new Error("There is no MinIO. Guard this test with describe.skipIf(!hasMinio).");
  return createBucketAt(access);
}
