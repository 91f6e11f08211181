import { randomBytes } from "node:crypto";
import { expect, test, vi } from "vitest";
import { Pacer } from "../../src/engine/connections/pacer.js";
import { copyFile } from "../../src/engine/connections/store-files.js";
import { Throttle } from "../../src/engine/connections/throttle.js";
import { createBucket, hasMinio } from "../support/minio.js";
import { MiB, openS3 } from "../support/open-stores.js";
import { bytesAt, contentOf, digestOf, fileAt } from "../support/stores.js";

test.runIf(hasMinio)("every byte of a copy between buckets is paced", async () => {
  const [source, share, data] = [openS3(await createBucket()), openS3(await createBucket()), randomBytes(MiB)];
  await source.write("a", contentOf(data));
  const take = vi.spyOn(Pacer.prototype, "take");
  const store = new Throttle({ bytes: 100 * MiB }, new AbortController().signal).store(source);
  await copyFile({ store, file: await fileAt(source, "a") }, share, "a");
  expect(take.mock.calls.reduce((sum, [amount]) => sum + amount, 0)).toBe(MiB);
  expect(digestOf(await bytesAt(share, "a"))).toBe(digestOf(data));
});
