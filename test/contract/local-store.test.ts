import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { listFiles } from "../../connectors/local/listing.js";
import { MiB, openLocal } from "../support/open-stores.js";
import { contentOf, fileAt, keysIn, listAll, scratchFolder, textAt } from "../support/stores.js";

const LEFTOVER = ".freshet-00000000-0000-4000-8000-000000000000.tmp";
const OTHER_DISK = ["/dev/shm", "/var/tmp"].find(
  (folder) => fs.existsSync(folder) && fs.statSync(folder).dev !== fs.statSync(tmpdir()).dev,
);
const hasOtherDisk = OTHER_DISK !== undefined;

function folderWith(...keys) {
  const root = scratchFolder();
  for (const key of keys) {
    fs.mkdirSync(dirname(join(root, key)), { recursive: true });
    fs.writeFileSync(join(root, key), key);
  }
  return root;
}

function entriesOf(root) {
  return fs.readdirSync(root, { recursive: true }).sort();
}

describe("versions", () => {
  it("are given, on any page of a source, only once the clock has ticked past the file's last change", async () => {
    const root = folderWith(...Array.from({ length: 1001 }, (_, at) => `${at}`));
    vi.useFakeTimers({ toFake: ["Date"], now: fs.statSync(join(root, "0")).ctimeMs });
    onTestFinished(() => void vi.useRealTimers());
    let entries = 0;
    const options = { signal: new AbortController().signal, onProgress: () => entries++ };
    for (const awaitsTick of [true, false]) {
      entries = 0;
      for await (const _page of listFiles(root, "", { ...options, awaitsTick })) break;
      expect(entries).toBe(awaitsTick ? 1001 : 1000);
    }
  });

  it("sees a rewrite that keeps the size and the mtime", async () => {
    const root = scratchFolder();
    const store = openLocal(root);
    async function rewrite(content) {
      fs.writeFileSync(join(root, "a.csv"), content);
      fs.utimesSync(join(root, "a.csv"), 1_700_000_000, 1_700_000_000);
      return (await listAll(store))[0];
    }
    const old = await rewrite("1,5");
    await expect.poll(async () => (await rewrite("1,6")).version).not.toBe(old.version);
    expect(await fileAt(store, "a.csv")).toMatchObject({ size: old.size, modified: 1_700_000_000_000 });
    await expect(store.read(old)).rejects.toMatchObject({ code: "fileChanged" });
  });

  it("lists a source's file only once the clock has moved on from its last change", async () => {
    const root = folderWith("a.csv");
    await listAll(openLocal(root, { source: { followLinks: false } }));
    expect(Date.now() - fs.statSync(join(root, "a.csv")).ctimeMs).toBeGreaterThan(10);
  });

  it.each([
    ["grows", (path) => fs.appendFileSync(path, "more")],
    ["shrinks", (path) => fs.truncateSync(path, 10)],
  ])("fails a body whose file %s after it is opened", async (_, change) => {
    const store = openLocal(scratchFolder());
    await store.write("a.bin", contentOf(Buffer.alloc(MiB)));
    const { body } = await store.read(await fileAt(store, "a.bin"));
    change(store.pathOf("a.bin"));
    await expect(buffer(body)).rejects.toMatchObject({ code: "fileChanged" });
  });
});

describe("listing", () => {
  const many = Array.from({ length: 1500 }, (_, index) => `${index % 5}/${index}.csv`);

  it("comes in pages", async () => {
    const pages = [];
    for await (const page of openLocal(folderWith(...many)).list("")) pages.push(page.map((file) => file.key));
    expect(pages).toHaveLength(2);
    expect(pages.flat().sort()).toEqual(many.toSorted());
  });

  it("throws when the folder goes away part-way", async () => {
    const root = folderWith(...many);
    const pages = openLocal(root).list("")[Symbol.asyncIterator]();
    await pages.next();
    fs.renameSync(root, join(scratchFolder(), "moved"));
    await expect(pages.next()).rejects.toMatchObject({ code: "notFound", message: expect.stringContaining(root) });
  });

  it.skipIf(process.getuid?.() === 0)("throws at a folder that it can't read", async () => {
    const root = folderWith("a.csv", "shut/b.csv");
    fs.chmodSync(join(root, "shut"), 0o000);
    const listing = listAll(openLocal(root)).finally(() => fs.chmodSync(join(root, "shut"), 0o700));
    await expect(listing).rejects.toMatchObject({ code: "accessDenied", message: expect.stringContaining("shut") });
  });

  it("stays inside the root whatever the prefix", async () => {
    const store = openLocal(join(folderWith("root/a.csv", "beside.csv"), "root"));
    for (const prefix of ["../", "../b", "/"]) expect(await keysIn(store, prefix)).toEqual([]);
    expect(() => store.pathOf("../beside.csv")).toThrow(expect.objectContaining({ code: "badKey" }));
  });

  it("passes over a FIFO, and doesn't wait on one", async () => {
    const root = scratchFolder();
    execFileSync("mkfifo", [join(root, "a.csv")]);
    expect(await keysIn(openLocal(root))).toEqual([]);
    await expect(openLocal(root).read({ key: "a.csv", size: 0 })).rejects.toMatchObject({ code: "fileChanged" });
  });

  it.runIf(process.platform === "linux")("lists names that aren't UTF-8, and names each when it is read", async () => {
    const root = scratchFolder();
    for (const name of ["caf\xe8.csv", "caf\xe9.csv"]) fs.writeFileSync(Buffer.from(join(root, name), "latin1"), "x");
    const files = await listAll(openLocal(root));
    expect(files).toHaveLength(2);
    await expect(openLocal(root).read(files[1])).rejects.toMatchObject({
      code: "badKey",
      message: expect.stringMatching(/"caf\\xE9\.csv".*isn't valid UTF-8/),
    });
  });

  it("requires a folder only when asked to", async () => {
    const root = folderWith("in/a.csv");
    await expect(openLocal(root).requireFolder("in/")).resolves.toBeUndefined();
    for (const prefix of ["out/", "in/a.csv/", "../"]) {
      await expect(openLocal(root).requireFolder(prefix)).rejects.toMatchObject({ code: "notFound" });
    }
    const absent = openLocal(join(root, "absent"));
    expect(await keysIn(absent)).toEqual([]);
    await expect(absent.requireFolder("")).rejects.toThrow(join(root, "absent"));
  });
});

describe("symbolic links", () => {
  it("lists through them, except loops and links to nothing", async () => {
    const [root, outside] = [folderWith("in/a.csv"), folderWith("b.csv")];
    const links = {
      "in/up": "..",
      "in/here": ".",
      self: "self",
      broken: "absent",
      "file.csv": "in/a.csv",
      out: outside,
    };
    for (const [name, target] of Object.entries(links)) fs.symlinkSync(target, join(root, name));
    fs.symlinkSync(root, join(outside, "back"));
    expect(await keysIn(openLocal(root))).toEqual(["file.csv", "in/a.csv", "out/b.csv"]);
  });

  it("refuses a file that has become a link out of a source since it was listed", async () => {
    const [root, outside] = [folderWith("a.csv", "in/b.csv"), folderWith("a.csv", "b.csv")];
    const [source, share] = [openLocal(root, { source: { followLinks: false } }), openLocal(scratchFolder())];
    const files = await listAll(source);
    for (const [name, target] of [
      ["a.csv", join(outside, "a.csv")],
      ["in", outside],
    ]) {
      fs.rmSync(join(root, name), { recursive: true });
      fs.symlinkSync(target, join(root, name));
    }
    expect(files).toHaveLength(2);
    for (const { key, size } of files) {
      const refusal = new RegExp(`"${key.split("/")[0]}" .* outside the source.*followLinks`);
      await expect(source.read({ key, size })).rejects.toThrow(refusal);
      await expect(source.stat(key)).rejects.toThrow(refusal);
      await expect(share.copyFrom(source, { key, size }, key)).rejects.toThrow(refusal);
      expect(() => source.pathOf(key)).toThrow(refusal);
    }
    expect(await keysIn(share)).toEqual([]);
  });

  it.each([false, true])("changes nothing through a link out of the root (temporary folder: %s)", async (staged) => {
    const [root, outside] = [folderWith("a.csv"), folderWith("b.csv", LEFTOVER)];
    fs.symlinkSync(outside, join(root, "out"));
    const store = openLocal(root, { temporaryFolder: staged ? scratchFolder() : undefined });
    for (const key of ["out", "out/b.csv", "out/new/c.csv"]) {
      await expect(store.write(key, contentOf("new"))).rejects.toMatchObject({ code: "badKey" });
      await expect(store.copyFrom(store, await fileAt(store, "a.csv"), key)).rejects.toMatchObject({ code: "badKey" });
    }
    expect(await store.remove(["out/b.csv"])).toMatchObject([{ key: "out/b.csv", error: { code: "badKey" } }]);
    await store.sweep("");
    expect(entriesOf(outside)).toEqual([LEFTOVER, "b.csv"]);
    expect(fs.readFileSync(join(outside, "b.csv"), "utf8")).toBe("b.csv");
  });

  it("replaces a link to a file, not what it points to", async () => {
    const [root, outside] = [scratchFolder(), folderWith("b.csv")];
    fs.symlinkSync(join(outside, "b.csv"), join(root, "a.csv"));
    await openLocal(root).write("a.csv", contentOf("new"));
    expect(await textAt(openLocal(root), "a.csv")).toBe("new");
    expect(await textAt(openLocal(outside), "b.csv")).toBe("b.csv");
  });
});

describe("keys and folders", () => {
  it.each(["../c.csv", "a/../../c.csv", "nul\0.csv", "x".repeat(256), `${"long/".repeat(1000)}a`, LEFTOVER])(
    "refuses unholdable key %#, and leaves nothing",
    async (key) => {
      const parent = scratchFolder();
      fs.mkdirSync(join(parent, "root"));
      await expect(openLocal(join(parent, "root")).write(key, contentOf("x"))).rejects.toMatchObject({
        code: "badKey",
      });
      expect(entriesOf(parent)).toEqual(["root"]);
    },
  );

  it.each([
    ["rep", "rep/1.csv"],
    ["rep/1.csv", "rep"],
  ])("names the clash when %s is there and %s comes", async (first, second) => {
    const store = openLocal(folderWith(first), { temporaryFolder: scratchFolder() });
    const failure = await store.write(second, contentOf("x")).catch((error) => error);
    expect(failure.code).toBe("badKey");
    for (const key of [first, second]) expect(failure.message).toContain(`"${key}"`);
    expect(await keysIn(store)).toEqual([first]);
  });

  it.runIf(process.platform === "linux")("holds keys that differ only in case or normalisation", async () => {
    const store = openLocal(scratchFolder());
    const keys = ["A.CSV", "EU/a", "a.csv", "e\u0301", "eu/a", "\u00e9"];
    for (const key of [...keys, ...keys]) await store.write(key, contentOf(key));
    expect(await Promise.all(keys.map((key) => textAt(store, key)))).toEqual(keys);
    await store.remove(["a.csv"]);
    expect(await keysIn(store)).toEqual(keys.filter((key) => key !== "a.csv").sort());
  });

  it("puts a file in place of folders that hold none", async () => {
    const root = scratchFolder();
    fs.mkdirSync(join(root, "x/empty"), { recursive: true });
    await openLocal(root).write("x", contentOf("file"));
    expect(await textAt(openLocal(root), "x")).toBe("file");
  });

  it("prunes the folders that a removal empties, but not the root", async () => {
    const root = folderWith("a/b/c/1.csv", "a/2.csv");
    await openLocal(root).remove(["a/b/c/1.csv"]);
    expect(entriesOf(root)).toEqual(["a", "a/2.csv"]);
    await openLocal(root).remove(["a/2.csv"]);
    expect(entriesOf(root)).toEqual([]);
  });

  it("gives a copy the permissions of a written file", async () => {
    const store = openLocal(folderWith("secret.csv"));
    fs.chmodSync(store.pathOf("secret.csv"), 0o400);
    await store.copyFrom(store, await fileAt(store, "secret.csv"), "copied.csv");
    await store.write("written.csv", contentOf("x"));
    expect(fs.statSync(store.pathOf("copied.csv")).mode).toBe(fs.statSync(store.pathOf("written.csv")).mode);
  });
});

describe("temporary files", () => {
  it("keeps them out of the root while a file is written", async () => {
    const [root, temporaryFolder] = [scratchFolder(), scratchFolder()];
    let midway = {};
    function* chunks() {
      midway = { root: entriesOf(root), aside: entriesOf(temporaryFolder) };
      yield Buffer.from("x");
    }
    const open = async () => ({ body: Readable.from(chunks()), size: 1, attributes: {} });
    await openLocal(root, { temporaryFolder }).write("in/a.csv", open);
    expect(midway).toEqual({ root: [], aside: ["in", expect.stringMatching(/^in\/\.freshet-.*\.tmp$/)] });
    expect(entriesOf(root)).toEqual(["in", "in/a.csv"]);
  });

  it("hides leftovers, and sweeps those under the prefix only", async () => {
    const root = folderWith("one/a.csv", "one/b.tmp", `one/deep/${LEFTOVER}`, `two/${LEFTOVER}`);
    const temporaryFolder = folderWith(`one/deep/${LEFTOVER}`, `two/${LEFTOVER}`);
    const store = openLocal(root, { temporaryFolder });
    expect(await keysIn(store)).toEqual(["one/a.csv", "one/b.tmp"]);
    await store.sweep("one/");
    expect(entriesOf(root)).toEqual(["one", "one/a.csv", "one/b.tmp", "two", `two/${LEFTOVER}`]);
    expect(entriesOf(temporaryFolder)).toEqual(["two", `two/${LEFTOVER}`]);
  });

  it.runIf(hasOtherDisk)("writes beside the target when the temporary folder is on another disk", async () => {
    const [root, temporaryFolder] = [scratchFolder(), scratchFolder(OTHER_DISK)];
    const store = openLocal(root, { temporaryFolder });
    await Promise.all(["in/a.csv", "in/b.csv"].map((key) => store.write(key, contentOf(key))));
    expect(entriesOf(root)).toEqual(["in", "in/a.csv", "in/b.csv"]);
    expect(await textAt(store, "in/a.csv")).toBe("in/a.csv");
    expect(entriesOf(temporaryFolder)).toEqual([]);
  });
});
