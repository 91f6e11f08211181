import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { beforeEach, describe, expect, it, vi } from "vitest";
import { LocalStore } from "../../connectors/local/store.js";
import { contentOf, fileAt, scratchFolder, textAt } from "../support/stores.js";

// A test can neither fill a disk nor cut the power, so the file system's calls are watched and made to fail.
const disk = vi.hoisted(() => ({ fullAt: "", steps: [] }));

vi.mock("node:fs", async (original) => {
  const fs = await original();
  function renameSync(from, to) {
    disk.steps.push(`rename to ${basename(to)}`);
    fs.renameSync(from, to);
  }
  return { ...fs, renameSync };
});

vi.mock("node:fs/promises", async (original) => {
  const fs = await original();
  function failIfFull(call) {
    if (disk.fullAt === call) throw Object.assign(new Error("ENOSPC: no space left on device"), { code: "ENOSPC" });
  }
  return {
    ...fs,
    writeFile: (...args) => fs.writeFile(...args).then(() => failIfFull("write")),
    copyFile: (...args) => fs.copyFile(...args).then(() => failIfFull("write")),
    async open(path, flags) {
      const handle = await fs.open(path, flags);
      const sync = handle.sync.bind(handle);
      handle.sync = async () => {
        failIfFull("flush");
        await sync();
        disk.steps.push(`flush ${path.endsWith(".tmp") ? "the temporary file" : basename(path)}`);
      };
      return handle;
    },
  };
});

beforeEach(() => {
  disk.fullAt = "";
});

describe.each([
  ["write", (store, key) => store.write(key, contentOf("new"))],
  ["copyFrom", async (store, key) => store.copyFrom(store, await fileAt(store, "source.csv"), key)],
])("%s", (_, deliver) => {
  async function setUp() {
    const parent = scratchFolder();
    const store = new LocalStore(join(parent, "root"), {
      temporaryFolder: join(parent, "aside"),
      signal: new AbortController().signal,
      concurrency: 4,
    });
    await store.write("source.csv", contentOf("new"));
    await store.write("old.csv", contentOf("old"));
    disk.steps = [];
    return { store, entries: () => readdirSync(parent, { recursive: true }).sort() };
  }

  it("flushes the file, renames it, and then flushes every folder that changed", async () => {
    const { store } = await setUp();
    await deliver(store, "in/a.csv");
    expect(disk.steps).toEqual(["flush the temporary file", "rename to a.csv", "flush in", "flush root"]);
  });

  it.each(["write", "flush"])("leaves everything as it was when the disk is full at the %s", async (call) => {
    const { store, entries } = await setUp();
    const before = entries();
    disk.fullAt = call;
    for (const key of ["old.csv", "in/a.csv"]) {
      await expect(deliver(store, key)).rejects.toMatchObject({
        code: "diskFull",
        message: expect.stringContaining(key),
      });
    }
    expect(entries()).toEqual(before);
    expect(await textAt(store, "old.csv")).toBe("old");
  });
});
