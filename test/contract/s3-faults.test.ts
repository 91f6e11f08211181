import { randomBytes } from "node:crypto";
import { buffer } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { matches } from "../support/fault-proxy.js";
import { hasMinio } from "../support/minio.js";
import { MiB, openLocal, openProxiedS3, openS3, unfinishedUploads } from "../support/open-stores.js";
import { bytesAt, contentOf, digestOf, fileAt, keysIn, listAll, scratchFolder, textAt } from "../support/stores.js";

const KEYS = ["a", "b", "c", "d", "e"];
const BYTES = randomBytes(MiB);
const LARGE = randomBytes(6 * MiB);
const IMPATIENT = { tuning: { stallTimeout: 400 } };
const LISTING = { url: "list-type" };
const GET = { method: "GET" };

async function holding(keys, options?) {
  const opened = await openProxiedS3(options);
  for (const key of keys) await opened.bucket.put(key, key.endsWith(".bin") ? BYTES : key);
  return opened;
}

describe.skipIf(!hasMinio)("listing", () => {
  it.each([
    [0, ["c", "d", "e"]],
    [1, ["a", "b", "e"]],
    [2, ["a", "b", "c", "d"]],
  ])("goes on to the end when page %i has no contents", async (skip, rest) => {
    const { proxy, store } = await holding(KEYS);
    proxy.inject(LISTING, { rewrite: (page) => page.replace(/<Contents>.*<\/Contents>/s, "") }, { skip, times: 1 });
    expect(await keysIn(store)).toEqual(rest);
  });

  it.each([
    ["answers 500", { status: 500 }],
    ["is cut short", { cutAfter: 300 }],
    ["stalls", { stallAfter: 300 }],
    ["is half a document", { rewrite: (page) => page.slice(0, page.lastIndexOf("<Contents>")) }],
    ["is a proxy's web page", { rewrite: () => "<html><body>Sign in</body></html>" }],
    ["is blank", { rewrite: () => "" }],
    ["has no token", { rewrite: (page) => page.replace(/<NextContinuationToken>.*<\/NextContinuationToken>/, "") }],
  ])("recovers when page 2 %s once, and throws when it always does", async (_, fault) => {
    const { proxy, store } = await holding(KEYS, IMPATIENT);
    const once = proxy.inject(LISTING, fault, { skip: 1, times: 1 });
    expect(await keysIn(store)).toEqual(KEYS);
    expect(once.hits).toBe(1);
    proxy.inject(LISTING, fault, { skip: 1 });
    await expect(keysIn(store)).rejects.toMatchObject({ code: "unreachable" });
  });

  it("asks for no second page if the caller stops at the first", async () => {
    const { proxy, store } = await holding(KEYS);
    proxy.requests.length = 0;
    for await (const _page of store.list("")) break;
    await store.stat(KEYS[0]);
    expect(proxy.requests.filter(({ url }) => url.includes("list-type=2"))).toHaveLength(1);
  });

  it("reads a page that spells its times in another way", async () => {
    const { proxy, store } = await holding(KEYS);
    const files = await listAll(store);
    proxy.inject(LISTING, { rewrite: (xml) => xml.replaceAll("Z</LastModified>", "+00:00</LastModified>") });
    expect(await listAll(store)).toEqual(files);
  });

  it("throws when the pages go round in a circle", async () => {
    const { proxy, store } = await holding(KEYS);
    const page = "<IsTruncated>true</IsTruncated><NextContinuationToken>YQ==</NextContinuationToken>";
    proxy.inject(LISTING, { rewrite: () => `<ListBucketResult>${page}</ListBucketResult>` });
    await expect(keysIn(store)).rejects.toThrow("same page token twice");
  });
});

describe.skipIf(!hasMinio)("retries", () => {
  async function useEveryCall(store) {
    await store.write("small", contentOf("small"));
    await store.write("large", contentOf(LARGE));
    for (const key of ["small", "large"]) await store.copyFrom(store, await fileAt(store, key), `${key} copy`);
    expect(await store.remove(["small", "large"])).toEqual([]);
    expect(await keysIn(store)).toEqual(["large copy", "small copy"]);
    expect(await textAt(store, "small copy")).toBe("small");
    expect(digestOf(await bytesAt(store, "large copy"))).toBe(digestOf(LARGE));
  }

  it.each([
    ["a 503 storm", { status: 503 }],
    ["dropped connections", { drop: "request" }],
  ])("get every call through %s", async (_, fault) => {
    const { proxy, store } = await openProxiedS3();
    const attempts = new Map();
    proxy.inject(({ method, url }) => {
      attempts.set(method + url, (attempts.get(method + url) ?? 0) + 1);
      return attempts.get(method + url) % 4 !== 0;
    }, fault);
    await useEveryCall(store);
  });

  it("aren't needed on a store that refuses the newer checksums", async () => {
    const { proxy, store } = await openProxiedS3();
    const isChecksum = (name) => /^x-amz-(checksum-|sdk-checksum|trailer)/.test(name);
    const refusals = proxy.inject(({ headers }) => Object.keys(headers).some(isChecksum), { status: 501 });
    await useEveryCall(store);
    // The first download asks for them, and no later one.
    expect(refusals.hits).toBe(1);
  });

  it.each([
    [{ status: 503 }, 8, "unreachable"],
    [{ status: 429 }, 8, "unreachable"],
    [{ status: 400, code: "KMS.ThrottlingException" }, 8, "unreachable"],
    [{ status: 403 }, 1, "accessDenied"],
    [{ status: 507 }, 1, "diskFull"],
    [{ status: 301, code: "PermanentRedirect" }, 1, "config"],
    [{ before: () => new Promise(() => {}) }, 3, "unreachable"],
  ])("of a write that always meets %o end after %i attempts, with %s", async (fault, attempts, code) => {
    const { bucket, proxy, store } = await openProxiedS3(IMPATIENT);
    proxy.inject({}, fault);
    const message = expect.stringContaining(`s3://${bucket.name}/a.csv`);
    await expect(store.write("a.csv", contentOf("x"))).rejects.toMatchObject({ code, message, transient: false });
    expect(proxy.requests).toHaveLength(attempts);
  });

  it("end sooner when nothing listens", async () => {
    const { proxy, store } = await openProxiedS3();
    await proxy.close();
    await expect(keysIn(store)).rejects.toThrow(/ECONNREFUSED.*Gave up after 5 attempts/);
  });

  it("resend bytes that were damaged on the way", async () => {
    const { bucket, proxy, store } = await openProxiedS3();
    const damage = proxy.inject({ method: "PUT" }, { rewriteRequest: () => Buffer.from("1,6") }, { times: 1 });
    await store.write("a.csv", contentOf("1,5"));
    expect([damage.hits, String(await bucket.get("a.csv"))]).toEqual([1, "1,5"]);
  });

  it("don't trust a copy that answers 200 with an error", async () => {
    const { proxy, store } = await holding(["a"]);
    proxy.inject({ method: "PUT" }, { status: 200, code: "InternalError" }, { times: 2 });
    await store.copyFrom(store, await fileAt(store, "a"), "b");
    expect(await textAt(store, "b")).toBe("a");
  });
});

describe.skipIf(!hasMinio)("downloads", () => {
  it.each([{ cutAfter: 200_000 }, { stallAfter: 200_000 }])("carry on from where %o left them", async (fault) => {
    const { proxy, store } = await holding(["a.bin"], IMPATIENT);
    proxy.inject(GET, fault, { times: 2 });
    expect(digestOf(await bytesAt(store, "a.bin"))).toBe(digestOf(BYTES));
    expect(proxy.requests.at(-1).headers.range).toMatch(/^bytes=[1-9]\d*-$/);
  });

  it.each([{ cutAfter: 0 }, { cutAfter: 1000 }, { stallAfter: 0 }])(
    "fail rather than end early at %o",
    async (fault) => {
      const { proxy, store } = await holding(["a.bin"], IMPATIENT);
      proxy.inject(GET, fault);
      await expect(bytesAt(store, "a.bin")).rejects.toMatchObject({ code: "unreachable", transient: true });
    },
  );

  it("never join two versions of a file", async () => {
    const { bucket, proxy, store } = await holding(["a.bin"]);
    proxy.inject(GET, { cutAfter: 1000 }, { times: 1 });
    proxy.inject(GET, { before: () => bucket.put("a.bin", Buffer.alloc(MiB)) });
    const { body } = await store.read({ key: "a.bin", size: MiB });
    await expect(buffer(body)).rejects.toMatchObject({ code: "fileChanged" });
  });

  it("start again within a write, to a folder or a bucket, when they can't carry on", async () => {
    const { bucket, proxy, store } = await holding(["a.bin"]);
    const file = await fileAt(store, "a.bin");
    for (const target of [openLocal(scratchFolder()), openS3(bucket)]) {
      proxy.inject(GET, { cutAfter: 0 }, { times: 1 });
      await target.write("b.bin", () => store.read(file));
      expect(digestOf(await bytesAt(target, "b.bin"))).toBe(digestOf(BYTES));
    }
  });

  it("wait for a slow reader without calling it a stall", async () => {
    const { proxy, store } = await holding(["a.bin"], IMPATIENT);
    const { body } = await store.read({ key: "a.bin", size: MiB });
    await setTimeout(3 * IMPATIENT.tuning.stallTimeout);
    expect(digestOf(await buffer(body))).toBe(digestOf(BYTES));
    expect(proxy.requests).toHaveLength(1);
  });

  it("end with interrupted when the run is aborted", async () => {
    const controller = new AbortController();
    const { proxy, store } = await holding(["a.bin"], { signal: controller.signal });
    proxy.inject(GET, { stallAfter: 1000 });
    const { body } = await store.read({ key: "a.bin", size: MiB });
    controller.abort();
    await expect(buffer(body)).rejects.toMatchObject({ code: "interrupted" });
  });
});

describe.skipIf(!hasMinio)("multipart uploads", () => {
  it("keep the old file and leave no parts when a part keeps failing", async () => {
    const { bucket, proxy, store } = await holding(["a"]);
    proxy.inject({ url: "partNumber=2" }, { status: 500 });
    await expect(store.write("a", contentOf(LARGE))).rejects.toMatchObject({ code: "unreachable" });
    expect(await textAt(store, "a")).toBe("a");
    expect(await unfinishedUploads(bucket)).toEqual([]);
  });

  it("leave no parts when the run is aborted", async () => {
    const controller = new AbortController();
    const { bucket, proxy, store } = await openProxiedS3({ signal: controller.signal });
    proxy.hold({ url: "partNumber" }).reached.then(() => controller.abort());
    await expect(store.write("a", contentOf(LARGE))).rejects.toMatchObject({ code: "interrupted" });
    expect([await bucket.keys(), await unfinishedUploads(bucket)]).toEqual([[], []]);
  });

  it("succeed when the answer to their completion is lost", async () => {
    const { bucket, proxy, store } = await openProxiedS3();
    const lost = proxy.inject({ method: "POST", url: "uploadId" }, { drop: "response" }, { times: 1 });
    await store.write("a", contentOf(LARGE));
    expect([lost.hits, digestOf(await bucket.get("a"))]).toEqual([1, digestOf(LARGE)]);
  });

  it("start over when their completion conflicts with another write", async () => {
    const { bucket, proxy, store } = await openProxiedS3();
    const completion = { method: "POST", url: "uploadId" };
    proxy.inject(completion, { status: 409, code: "ConditionalRequestConflict" }, { times: 1 });
    await store.write("a", contentOf(LARGE), { replaces: null, check() {} });
    const uploads = new Set(proxy.requests.filter((request) => matches(completion, request)).map(({ url }) => url));
    expect([uploads.size, await unfinishedUploads(bucket)]).toEqual([2, []]);
    expect(digestOf(await bucket.get("a"))).toBe(digestOf(LARGE));
  });

  it("copy nothing when the source changes between parts", async () => {
    const { bucket, proxy, store } = await openProxiedS3();
    await bucket.put("a", LARGE);
    proxy.inject({ url: "partNumber=2" }, { before: () => bucket.put("a", Buffer.alloc(LARGE.length)) });
    await expect(store.copyFrom(store, await fileAt(store, "a"), "b")).rejects.toMatchObject({ code: "fileChanged" });
    expect([await bucket.keys(), await unfinishedUploads(bucket)]).toEqual([["a"], []]);
  });
});

describe.skipIf(!hasMinio)("removal", () => {
  const thousands = Array.from({ length: 2001 }, (_, index) => `absent/${index}`);

  it("goes in batches of 1,000", async () => {
    const { bucket, proxy, store } = await holding(KEYS);
    expect(await store.remove([...thousands, ...KEYS])).toEqual([]);
    expect(proxy.requests).toHaveLength(3);
    expect(await bucket.keys()).toEqual([]);
  });

  it("goes file by file where batches are refused, and returns the files that stay", async () => {
    const { bucket, proxy, store } = await holding(KEYS);
    proxy.inject({ method: "POST" }, { status: 501 });
    proxy.inject({ method: "DELETE", url: /\/c(\?|$)/ }, { status: 403 });
    expect(await store.remove(KEYS)).toMatchObject([{ key: "c", error: { code: "accessDenied" } }]);
    expect(await bucket.keys()).toEqual(["c"]);
  });

  it("gives up on all the files together when the store is down", async () => {
    const { proxy, store } = await openProxiedS3();
    proxy.inject({}, { status: 503 });
    expect(await store.remove(thousands)).toHaveLength(thousands.length);
    expect(proxy.requests).toHaveLength(8);
  });
});
