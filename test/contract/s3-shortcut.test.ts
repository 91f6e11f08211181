import { describe, expect, it, onTestFinished, vi } from "vitest";
import { hasMinio } from "../support/minio.js";
import { openProxiedS3 } from "../support/open-stores.js";
import { contentOf, fileAt, keysIn, textAt } from "../support/stores.js";

const PUT = { method: "PUT" };
const open = (options = {}, tuning = {}) =>
  openProxiedS3({ ...options, tuning: { shortcutAfter: 0, stallTimeout: 400, ...tuning } });
/** Who sent each PUT. Only the SDK names itself. */
const senders = ({ requests }) =>
  requests.filter(({ method }) => method === "PUT").map(({ headers }) => (headers["user-agent"] ? "SDK" : "shortcut"));

describe.skipIf(!hasMinio)("the shortcut", () => {
  it("writes and copies odd keys as the SDK does", async () => {
    const keys = ["a+b c.csv", "100%25 %.json", "q?a=1&b#<c>'\"(*!).txt", "line\nbreak", "\u{1F600}/~é.csv"];
    const sent = [];
    for (const [sender, shortcutAfter] of [
      ["shortcut", 0],
      ["SDK", 100],
    ]) {
      const { proxy, store, bucket } = await open({ prefix: "in put+/" }, { shortcutAfter });
      for (const key of keys) {
        await store.write(key, contentOf(key));
        await store.copyFrom(store, await fileAt(store, key), `copy/${key}`);
        expect(await textAt(store, `copy/${key}`)).toBe(key);
      }
      expect(senders(proxy)).toEqual(Array(2 * keys.length).fill(sender));
      const meant = /^(content-|x-amz-(copy|tagging|content))/;
      const puts = proxy.requests
        .filter(({ method }) => method === "PUT")
        .map(({ url, headers }) => [
          url.split("?")[0],
          Object.entries(headers)
            .filter(([name]) => meant.test(name))
            .sort(),
        ]);
      sent.push(JSON.stringify(puts, null, 1).replaceAll(bucket.name, "bucket"));
    }
    expect(sent[0]).toBe(sent[1]);
  });

  it("is taken once there have been a few writes, and not by a file with metadata", async () => {
    const { proxy, store } = await open({}, { shortcutAfter: 2 });
    for (const key of ["a", "b", "c"]) await store.write(key, contentOf(key));
    await store.write("d", async () => ({ ...(await contentOf("d")()), attributes: { metadata: { owner: "us" } } }));
    expect(senders(proxy)).toEqual(["SDK", "SDK", "shortcut", "SDK"]);
  });

  it("signs a role's session token, and a header with runs of spaces", async () => {
    const { proxy, store, bucket } = await open({ roleArn: "arn:aws:iam::123456789012:role/writer" });
    vi.stubEnv("AWS_ENDPOINT_URL_STS", bucket.settings.endpoint);
    // Should the SDK ignore that address, it must not reach AWS.
    vi.stubEnv("https_proxy", "http://127.0.0.1:1");
    onTestFinished(() => vi.unstubAllEnvs());
    const attributes = { contentType: "text/csv;   charset=utf-8" };
    await store.write("a", async () => ({ ...(await contentOf("a")()), attributes }));
    expect(senders(proxy)).toEqual(["shortcut"]);
    expect(proxy.requests.at(-1).headers).toHaveProperty("x-amz-security-token");
  });

  it.each([
    ["an error", { status: 503 }],
    ["a refusal", { status: 403, code: "SignatureDoesNotMatch" }],
    ["a 200 that isn't the store's", { status: 200, code: "InternalError" }],
    ["a dropped connection", { drop: "request" }],
    ["silence", { before: () => new Promise(() => {}) }],
  ])("hands a write or a copy to the SDK after %s, and then rests", async (_, fault) => {
    for (const copies of [false, true]) {
      const { proxy, store, bucket } = await open();
      await bucket.put("a", "text");
      proxy.inject(PUT, fault, { times: 1 });
      for (const key of ["b", "c"]) {
        await (copies ? store.copyFrom(store, await fileAt(store, "a"), key) : store.write(key, contentOf("text")));
        expect(await textAt(store, key)).toBe("text");
      }
      expect(senders(proxy)).toEqual(["shortcut", "SDK", "SDK"]);
    }
  });

  it("has the store refuse damaged bytes, and is taken again after its rest", async () => {
    const { proxy, store } = await open({}, { shortcutRest: 0 });
    proxy.inject(PUT, { rewriteRequest: () => Buffer.from("1,6") }, { times: 1 });
    for (const key of ["a", "b"]) await store.write(key, contentOf("1,5"));
    expect([await textAt(store, "a"), senders(proxy)]).toEqual(["1,5", ["shortcut", "SDK", "shortcut"]]);
  });

  it("copies only the version that was listed", async () => {
    const { proxy, store, bucket } = await open();
    await bucket.put("a", "old");
    const listed = await fileAt(store, "a");
    await bucket.put("a", "new");
    await expect(store.copyFrom(store, listed, "b")).rejects.toMatchObject({ code: "fileChanged" });
    expect([await keysIn(store), senders(proxy)]).toEqual([["a"], ["shortcut", "SDK"]]);
  });

  it("stops when the run is interrupted", async () => {
    const stopping = new AbortController();
    const { proxy, store } = await open({ signal: stopping.signal }, { stallTimeout: 600_000 });
    const { reached } = proxy.hold(PUT);
    const writing = store.write("a", contentOf("text"));
    await reached;
    stopping.abort();
    await expect(writing).rejects.toMatchObject({ code: "interrupted" });
    expect(senders(proxy)).toEqual(["shortcut"]);
  });
});
