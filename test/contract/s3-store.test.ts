import { randomBytes } from "node:crypto";
import { Readable } from "node:stream";
import { inspect } from "node:util";
import { CreateMultipartUploadCommand, GetObjectTaggingCommand, PutObjectCommand } from "@aws-sdk/client-s3";
import { describe, expect, it, onTestFinished } from "vitest";
import { partSizeFor } from "../../connectors/s3/multipart.js";
import { startMemoryS3 } from "../support/memory-s3.js";
import { createBucket, hasMinio } from "../support/minio.js";
import { MiB, openLocal, openProxiedS3, openS3, unfinishedUploads } from "../support/open-stores.js";
import { contentOf, digestOf, fileAt, keysIn, listAll, scratchFolder, textAt } from "../support/stores.js";

describe("on a store that holds any key", () => {
  it("lists, reads, writes, copies and removes keys that aren't paths, unchanged", async () => {
    const server = await startMemoryS3();
    onTestFinished(() => server.close());
    const keys = ["a/b.csv", "a//b.csv", "/a/b.csv", "a/../c.csv", "./d", "..", "a", "dir/", "n\n+%2F\u0001\u{1F600}"];
    const buckets = [await server.createBucket(), await server.createBucket(), await server.createBucket()];
    const [source, copied, written] = buckets.map((bucket) => openS3(bucket));
    for (const key of keys) await buckets[0].put(key, key);

    for (const file of await listAll(source)) {
      expect(await copied.copyFrom(source, file, file.key)).toBe(true);
      await written.write(file.key, () => source.read(file));
    }
    for (const store of [copied, written]) {
      expect(await keysIn(store)).toEqual(keys.toSorted());
      for (const key of keys) expect(await textAt(store, key)).toBe(key);
      expect(await store.remove(keys.slice(1))).toEqual([]);
      expect(await keysIn(store)).toEqual(["a/b.csv"]);
    }
  });
});

describe.skipIf(!hasMinio)("listing", () => {
  it("leaves out folder markers", async () => {
    const bucket = await createBucket();
    for (const key of ["p/", "p/empty/", "p/in/", "p/in/zero.csv"]) await bucket.put(key, "");
    const store = openS3(bucket, { prefix: "p/" });
    expect(await keysIn(store)).toEqual(["in/zero.csv"]);
    expect(await store.stat("empty/")).toBeUndefined();
  });

  it("gives the store's modification time", async () => {
    const bucket = await createBucket();
    const modified = new Date("2020-01-02T03:04:05.678Z");
    await bucket.put("a.csv", "x", { modified });
    expect(await listAll(openS3(bucket))).toMatchObject([{ modified: modified.getTime() }]);
  });

  it("fails with notFound for an absent bucket", async () => {
    const store = openS3(await createBucket(), { bucket: "absent" });
    const notFound = { code: "notFound", message: expect.stringContaining("s3://absent/") };
    await expect(listAll(store)).rejects.toMatchObject(notFound);
    await expect(store.stat("a.csv")).rejects.toMatchObject(notFound);
    await expect(store.write("a.csv", contentOf("x"))).rejects.toMatchObject(notFound);
    expect(await store.remove(["a.csv"])).toMatchObject([{ error: notFound }]);
  });
});

describe.skipIf(!hasMinio)("attributes", () => {
  const attributes = {
    contentType: "application/x-report",
    contentEncoding: "gzip",
    contentDisposition: 'attachment; filename="a.csv"',
    contentLanguage: "de",
    cacheControl: "max-age=60",
    metadata: { owner: "sales team" },
  };

  it.each([3, 6 * MiB])("keeps them when %i bytes are written, streamed or copied", async (size) => {
    const store = openS3(await createBucket());
    await store.write("written", contentOf(Buffer.alloc(size), attributes));
    const file = await fileAt(store, "written");
    await store.write("streamed", () => store.read(file));
    await store.copyFrom(store, file, "copied");
    for (const key of ["written", "streamed", "copied"]) {
      const content = await store.read({ key, size });
      content.body.destroy();
      expect(content.attributes, key).toEqual(attributes);
    }
  });

  it("takes a missing content type from the extension, and encodes metadata beyond ASCII", async () => {
    const store = openS3(await createBucket());
    await store.write("a.csv", contentOf("x", { metadata: { town: "Zürich" } }));
    const content = await store.read({ key: "a.csv", size: 1 });
    content.body.destroy();
    expect(content.attributes).toMatchObject({
      contentType: "text/csv",
      metadata: { town: "=?UTF-8?B?WsO8cmljaA==?=" },
    });
  });

  it("leaves tags behind in a copy", async () => {
    const { client, name: Bucket, ...bucket } = await createBucket();
    await client.send(new PutObjectCommand({ Bucket, Key: "a", Body: "x", Tagging: "internal=yes" }));
    const store = openS3(bucket);
    await store.copyFrom(store, await fileAt(store, "a"), "b");
    expect((await client.send(new GetObjectTaggingCommand({ Bucket, Key: "b" }))).TagSet).toEqual([]);
  });
});

describe.skipIf(!hasMinio)("copying", () => {
  it("copies a large file between buckets in parts, reading none of it", async () => {
    const { bucket, proxy, store } = await openProxiedS3();
    const [origin, bytes] = [await createBucket(), randomBytes(10 * MiB + 1)];
    await origin.put("a.bin", bytes);
    const source = openS3(origin, { endpoint: proxy.endpoint });
    expect(await store.copyFrom(source, await fileAt(source, "a.bin"), "b.bin")).toBe(true);
    expect(digestOf(await bucket.get("b.bin"))).toBe(digestOf(bytes));
    expect(proxy.requests.filter(({ headers }) => headers["x-amz-copy-source-range"])).toHaveLength(3);
    expect(proxy.requests.filter(({ method }) => method === "GET")).toEqual([]);
  });

  it("declines, with no request, a source with another credential or endpoint, or a folder", async () => {
    const { bucket, proxy, store } = await openProxiedS3();
    const otherKey = openS3(bucket, { endpoint: proxy.endpoint, accessKeyId: "another" });
    for (const source of [otherKey, openS3(bucket), openLocal(scratchFolder())]) {
      expect(await store.copyFrom(source, { key: "a", size: 1 }, "b")).toBe(false);
    }
    expect(proxy.requests).toEqual([]);
  });

  it.each([403, 501])("declines from then on once the store answers %i to a copy", async (status) => {
    const { proxy, store } = await openProxiedS3();
    proxy.inject({ method: "PUT" }, { status });
    for (const key of ["a", "b"]) expect(await store.copyFrom(store, { key, size: 1 }, "c")).toBe(false);
    expect(proxy.requests).toHaveLength(1);
  });
});

describe("part sizes", () => {
  it("grow so that the largest file has at most 10,000 parts", () => {
    expect(partSizeFor(6 * 1024 * MiB, 8 * MiB)).toBe(8 * MiB);
    expect(Math.ceil((5 * MiB * MiB) / partSizeFor(5 * MiB * MiB, 8 * MiB))).toBe(10_000);
  });
});

describe.skipIf(!hasMinio)("multipart uploads", () => {
  it("reads no further ahead of the store than its budget", async () => {
    const { proxy, store } = await openProxiedS3({ tuning: { uploadBudget: 10 * MiB } });
    let [pulled, arrived, lead] = [0, 0, 0];
    function* chunks() {
      while (pulled < 40) {
        lead = Math.max(lead, ++pulled - arrived);
        yield Buffer.alloc(MiB);
      }
    }
    proxy.inject({ url: "partNumber" }, { before: () => (arrived += 5) });
    const body = Readable.from(chunks(), { objectMode: false });
    await store.write("a.bin", async () => ({ body, size: 40 * MiB, attributes: {} }));
    expect(arrived).toBe(40);
    expect(lead).toBeLessThanOrEqual(12);
  });

  it("sweeps the abandoned ones under the prefix, and no others", async () => {
    const bucket = await createBucket();
    for (const Key of ["p/one/a b+c", "p/one/deep/d", "p/two/e", "q/one/f"]) {
      await bucket.client.send(new CreateMultipartUploadCommand({ Bucket: bucket.name, Key }));
    }
    const other = await createBucket();
    await other.client.send(new CreateMultipartUploadCommand({ Bucket: other.name, Key: "p/one/deep/d" }));
    await openS3(bucket, { prefix: "p/" }).sweep("one/");
    expect(await unfinishedUploads(other)).toEqual(["p/one/deep/d"]);
    expect(await unfinishedUploads(bucket)).toEqual(["p/two/e", "q/one/f"]);
  });
});

describe.skipIf(!hasMinio)("expiry rules", () => {
  const rule = (ID, Filter, rest = {}) => ({ ID, Filter, Status: "Enabled", Expiration: { Days: 10 }, ...rest });

  it("are none for a bucket without a lifecycle", async () => {
    expect(await openS3(await createBucket()).expiryRules()).toEqual([]);
  });

  it("are the enabled rules that remove current files in the store, relative to its prefix", async () => {
    const bucket = await createBucket();
    const date = new Date("2099-01-01T00:00:00Z");
    await bucket.setLifecycle([
      rule("all", { Prefix: "" }),
      rule("above", { Prefix: "ex" }, { Expiration: { Date: date } }),
      rule("inside", { Prefix: "exports/logs/" }),
      rule("sized", { And: { Prefix: "exports/big/", ObjectSizeGreaterThan: 100, ObjectSizeLessThan: 900 } }),
      rule("small", { ObjectSizeLessThan: 5 }),
      rule("tag", { Tag: { Key: "temporary", Value: "yes" } }),
      rule("tags", { And: { Prefix: "exports/t/", Tags: [{ Key: "temporary", Value: "yes" }] } }),
      rule("elsewhere", { Prefix: "imports/" }),
      rule("disabled", { Prefix: "" }, { Status: "Disabled" }),
      rule(
        "old versions",
        { Prefix: "" },
        { Expiration: undefined, NoncurrentVersionExpiration: { NoncurrentDays: 1 } },
      ),
      rule("markers", { Prefix: "" }, { Expiration: { ExpiredObjectDeleteMarker: true } }),
    ]);
    const plain = { prefix: "", tagged: false, expires: { afterDays: 10 } };
    expect(await openS3(bucket, { prefix: "exports/" }).expiryRules()).toEqual([
      { ...plain, id: "all" },
      { ...plain, id: "above", expires: { at: date.getTime() } },
      { ...plain, id: "inside", prefix: "logs/" },
      { ...plain, id: "sized", prefix: "big/", largerThan: 100, smallerThan: 900 },
      { ...plain, id: "small", smallerThan: 5 },
      { ...plain, id: "tag", tagged: true },
      { ...plain, id: "tags", prefix: "t/", tagged: true },
    ]);
  });

  it("fail with accessDenied when they may not be read, and are none where the store has no such feature", async () => {
    const { proxy, store } = await openProxiedS3();
    proxy.inject({ url: "lifecycle" }, { status: 403 }, { times: 1 });
    proxy.inject({ url: "lifecycle" }, { status: 501 });
    await expect(store.expiryRules()).rejects.toMatchObject({ code: "accessDenied" });
    expect(await store.expiryRules()).toEqual([]);
  });
});

describe.skipIf(!hasMinio)("secrets", () => {
  it.each(["accessKeyId", "secretAccessKey", "sessionToken"])("stay out of the error for a wrong %s", async (field) => {
    const bucket = await createBucket();
    const failure = await listAll(openS3(bucket, { [field]: "wrong-value" })).catch((error) => error);
    expect(failure).toMatchObject({ code: "accessDenied", message: expect.stringContaining(bucket.name) });
    for (const secret of ["wrong-value", bucket.settings.accessKeyId, bucket.settings.secretAccessKey]) {
      expect(inspect(failure, { depth: null })).not.toContain(secret);
    }
  });

  it("stay out of an error whose text repeats them", async () => {
    const { bucket, proxy, store } = await openProxiedS3();
    const { accessKeyId, secretAccessKey } = bucket.settings;
    proxy.inject({}, { status: 400, code: "InvalidArgument", message: `Bad ${accessKeyId}:${secretAccessKey}` });
    const shown = inspect(await listAll(store).catch((error) => error), { depth: null });
    expect(shown).toContain("Bad ***:***");
    for (const secret of [accessKeyId, secretAccessKey]) expect(shown).not.toContain(secret);
  });
});
