import { randomBytes } from "node:crypto";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { describe, expect, it } from "vitest";
import { FreshetError } from "../../src/domain/errors.js";
import { createBucket, hasMinio } from "../support/minio.js";
import { MiB, openLocal, openNetwork, openS3 } from "../support/open-stores.js";
import { bytesAt, contentOf, digestOf, fileAt, keysIn, listAll, scratchFolder, textAt } from "../support/stores.js";

const STORES = [
  { name: "a local folder", available: true, open: async (signal?) => openLocal(scratchFolder(), { signal }) },
  { name: "a network folder", available: true, open: async (signal?) => openNetwork(scratchFolder(), { signal }) },
  { name: "a bucket", available: hasMinio, open: async (signal?) => openS3(await createBucket(), { signal }) },
  {
    name: "a bucket, by the shortcut",
    available: hasMinio,
    open: async (signal?) => openS3(await createBucket(), { signal, tuning: { shortcutAfter: 0 } }),
  },
  {
    name: "a prefix of a bucket",
    available: hasMinio,
    async open(signal?) {
      const bucket = await createBucket();
      for (const neighbour of ["in put+", "in put+2/a.csv"]) await bucket.put(`x/${neighbour}.csv`, "not ours");
      return openS3(bucket, { prefix: "x/in put+/", signal });
    },
  },
];

const ODD_KEYS = [
  "line\nbreak.csv",
  "carriage\rreturn.csv",
  "control\u0001.csv",
  "a+b c.csv",
  "100%25 %.csv",
  "q?a=1&b#<c>'\".csv",
  " spaces ",
  "back\\slash.csv",
  ".hidden/.file",
  "\u{1F600}/\uFF5E.csv",
];

function streamOf(size, chunks) {
  return async () => ({ body: Readable.from(chunks(), { objectMode: false }), size, attributes: {} });
}

describe.each(STORES)("$name", ({ available, open }) => {
  async function holding(...keys) {
    const store = await open();
    for (const key of keys) await store.write(key, contentOf(key));
    return store;
  }

  describe.skipIf(!available)("listing", () => {
    it("is empty for a new store and for an absent folder", async () => {
      expect(await keysIn(await holding())).toEqual([]);
      expect(await keysIn(await holding("a.csv"), "absent/")).toEqual([]);
    });

    it("gives every file once, whatever the order of the keys' bytes", async () => {
      const keys = ["d-1.csv", "d.csv", "d/x.csv", "\uFF5E.csv", "\u{1F600}.csv"];
      expect(await keysIn(await holding(...keys))).toEqual(keys.toSorted());
    });

    it("takes any string as a prefix", async () => {
      const store = await holding("day/1.csv", "day/10/a.csv", "day/2.csv", "days.csv");
      expect(await keysIn(store, "day/")).toEqual(["day/1.csv", "day/10/a.csv", "day/2.csv"]);
      expect(await keysIn(store, "day/1")).toEqual(["day/1.csv", "day/10/a.csv"]);
      expect(await keysIn(store, "days.csv")).toEqual(["days.csv"]);
    });

    it("agrees with stat, and with itself a second time", async () => {
      const store = await holding("a.csv");
      const [listed] = await listAll(store);
      expect({ ...listed, arrived: undefined }).toEqual({
        key: "a.csv",
        size: 5,
        version: expect.stringMatching(/./),
        modified: expect.any(Number),
      });
      const found = await fileAt(store, "a.csv");
      expect(found).toMatchObject({ key: "a.csv", size: 5, version: listed.version });
      expect(Math.abs(found.modified - listed.modified)).toBeLessThan(1000);
      expect(await listAll(store)).toEqual([listed]);
    });

    it("doesn't take a folder, or an impossible key, for a file", async () => {
      const store = await holding("in/a.csv");
      for (const key of ["in", "in/", "", "absent.csv", "in/a.csv/b", "in/../in/a.csv", "x".repeat(2000)]) {
        expect(await store.stat(key), key).toBeUndefined();
      }
    });
  });

  describe.skipIf(!available)("reading", () => {
    it("refuses a version that has been replaced by one of the same size", async () => {
      const store = await open();
      await store.write("a.csv", contentOf("1,5"));
      const old = await fileAt(store, "a.csv");
      // The clock behind a file's times moves in ticks.
      await expect
        .poll(() => store.write("a.csv", contentOf("1,6")).then(async () => (await fileAt(store, "a.csv")).version))
        .not.toBe(old.version);
      await expect(store.read(old)).rejects.toMatchObject({
        code: "fileChanged",
        message: expect.stringContaining("a.csv"),
      });
      expect(await text((await store.read({ key: "a.csv", size: 3 })).body)).toBe("1,6");
    });

    it("fails with fileChanged for a file that has gone", async () => {
      const store = await holding("a.csv");
      const file = await fileAt(store, "a.csv");
      await store.remove(["a.csv"]);
      await expect(store.read(file)).rejects.toMatchObject({ code: "fileChanged" });
    });
  });

  describe.skipIf(!available)("writing", () => {
    it.each([0, 1, 5 * MiB, 10 * MiB + 1])("keeps %i bytes exactly", async (size) => {
      const store = await open();
      const bytes = randomBytes(size);
      await store.write("a.bin", contentOf(bytes));
      expect(await listAll(store)).toMatchObject([{ key: "a.bin", size }]);
      expect(digestOf(await bytesAt(store, "a.bin"))).toBe(digestOf(bytes));
    });

    it("keeps odd keys through listing, reading, copying and removal", async () => {
      const [store, other] = [await holding(...ODD_KEYS), await open()];
      expect(await keysIn(store)).toEqual(ODD_KEYS.toSorted());
      for (const file of await listAll(store)) {
        expect(await other.copyFrom(store, file, file.key)).toBe(true);
        expect(await textAt(other, file.key)).toBe(file.key);
      }
      expect(await other.remove(ODD_KEYS)).toEqual([]);
      expect(await keysIn(other)).toEqual([]);
    });

    it.each(["a//b.csv", "/a/b.csv", "a/../a/b.csv", "a/./b.csv"])("never takes %s for a/b.csv", async (key) => {
      const store = await holding("a/b.csv");
      const file = await fileAt(store, "a/b.csv");
      await expect(store.write(key, contentOf("other"))).rejects.toMatchObject({ code: "badKey" });
      await expect(store.copyFrom(store, file, key)).rejects.toMatchObject({ code: "badKey" });
      await expect(store.read({ key, size: file.size })).rejects.toMatchObject({ code: "badKey" });
      expect(await store.stat(key)).toBeUndefined();
      expect(await store.remove([key])).toEqual([]);
      expect(await listAll(store)).toMatchObject([{ key: "a/b.csv", version: file.version }]);
    });

    it.each([
      ["empty", ""],
      ["overlong", "x".repeat(1025)],
      ["half a surrogate pair", "\ud83d.csv"],
      ["a folder marker", "in/"],
    ])("refuses a key that is %s", async (_, key) => {
      const store = await open();
      await expect(store.write(key, contentOf(""))).rejects.toMatchObject({ code: "badKey" });
      expect(await keysIn(store)).toEqual([]);
    });

    it("shows the old bytes until the new ones are whole", async () => {
      const store = await holding("a.bin");
      let midway = [];
      await store.write(
        "a.bin",
        streamOf(6 * MiB + 1, async function* () {
          yield Buffer.alloc(6 * MiB);
          midway = [await keysIn(store), await textAt(store, "a.bin")];
          yield Buffer.alloc(1);
        }),
      );
      expect(midway).toEqual([["a.bin"], "a.bin"]);
      expect((await fileAt(store, "a.bin")).size).toBe(6 * MiB + 1);
    });

    it.each([
      [4, 3],
      [4, 5],
      [6 * MiB, 6 * MiB - 1],
      [6 * MiB, 6 * MiB + 1],
    ])("keeps the old file when a body declares %i bytes and gives %i", async (declared, given) => {
      const store = await holding("a.csv");
      const open = streamOf(declared, () => [Buffer.alloc(given)]);
      await expect(store.write("a.csv", open)).rejects.toMatchObject({ code: "checkFailed" });
      expect(await textAt(store, "a.csv")).toBe("a.csv");
    });

    it("passes on its source's failure without trying again", async () => {
      const store = await holding("a.csv");
      const failure = new FreshetError("fileChanged", "It changed.", "Run again.");
      let opened = 0;
      const open = streamOf(4, async function* () {
        opened++;
        yield Buffer.from("ne");
        throw failure;
      });
      await expect(store.write("a.csv", open)).rejects.toBe(failure);
      expect(opened).toBe(1);
      expect(await textAt(store, "a.csv")).toBe("a.csv");
    });

    it("opens its source again after a transient failure, and closes every body", async () => {
      const store = await open();
      const bodies = [];
      const source = streamOf(4, async function* () {
        yield Buffer.from("ab");
        if (bodies.length < 2) throw new FreshetError("unreachable", "It broke.", "Run again.", { transient: true });
        yield Buffer.from("cd");
      });
      await store.write("a.csv", async () => {
        const content = await source();
        bodies.push(content.body);
        return content;
      });
      expect(await textAt(store, "a.csv")).toBe("abcd");
      expect(bodies.map((body) => body.destroyed)).toEqual([true, true]);
    });

    it("takes many files at once", async () => {
      const store = await open();
      const keys = Array.from({ length: 40 }, (_, index) => `${index % 3}/deep/${index}.csv`);
      await Promise.all(keys.map((key) => store.write(key, contentOf(key))));
      expect(await keysIn(store)).toEqual(keys.toSorted());
    });
  });

  describe.skipIf(!available)("copying", () => {
    it.each([0, 3, 10 * MiB + 1])("copies %i bytes from a store of its own kind", async (size) => {
      const [source, target] = [await open(), await holding("to/b.bin")];
      const bytes = randomBytes(size);
      await source.write("a.bin", contentOf(bytes));
      expect(await target.copyFrom(source, await fileAt(source, "a.bin"), "to/b.bin")).toBe(true);
      expect(digestOf(await bytesAt(target, "to/b.bin"))).toBe(digestOf(bytes));
    });

    it.each([3, 6 * MiB])("refuses another version, or a missing file, of %i bytes", async (size) => {
      const [source, target] = [await open(), await open()];
      await source.write("a.bin", contentOf(Buffer.alloc(size)));
      for (const key of ["a.bin", "absent.bin"]) {
        const copy = target.copyFrom(source, { key, size, version: "old" }, "b.bin");
        await expect(copy).rejects.toMatchObject({ code: "fileChanged" });
      }
      expect(await keysIn(target)).toEqual([]);
    });

    it("declines a store of another kind", async () => {
      expect(await (await open()).copyFrom({}, { key: "a.csv", size: 1 }, "a.csv")).toBe(false);
    });
  });

  describe.skipIf(!available)("removing", () => {
    it("removes only the named files, and counts an absent one as removed", async () => {
      const store = await holding("a.csv", "in/b.csv", "in/c.csv");
      expect(await store.remove(["a.csv", "in/b.csv", "absent.csv", "in", "in/", "", "x".repeat(2000)])).toEqual([]);
      expect(await store.remove([])).toEqual([]);
      expect(await keysIn(store)).toEqual(["in/c.csv"]);
    });

    it("lets a file take the place of a folder that it has emptied", async () => {
      const store = await holding("x/1.csv");
      await store.remove(["x/1.csv"]);
      await store.write("x", contentOf("file"));
      expect(await keysIn(store)).toEqual(["x"]);
    });

    it("sweeps no delivered file", async () => {
      const store = await holding("in/a.csv");
      for (const prefix of ["", "in/", "absent/"]) await store.sweep(prefix);
      expect(await keysIn(store)).toEqual(["in/a.csv"]);
    });
  });

  describe.skipIf(!available)("when aborted", () => {
    it("stops a write that is waiting for its source, and refuses every later call", async () => {
      const controller = new AbortController();
      const store = await open(controller.signal);
      const body = new Readable({ read: () => controller.abort("any reason") });
      const calls = [
        () => store.write("a.csv", async () => ({ body, size: 1, attributes: {} })),
        () => listAll(store),
        () => store.stat("a.csv"),
        () => store.read({ key: "a.csv", size: 1 }),
        () => store.remove(["a.csv"]),
        () => store.sweep(""),
      ];
      for (const call of calls) await expect(call()).rejects.toMatchObject({ code: "interrupted" });
      expect(body.destroyed).toBe(true);
    });
  });
});
