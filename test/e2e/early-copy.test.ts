import { existsSync } from "node:fs";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { LocalStore } from "../../connectors/local/store.js";
import { FreshetError } from "../../src/domain/errors.js";
import { SourceFolder } from "../../src/engine/sources/files/source-folder.js";
import { FolderStore } from "../../src/engine/targets/files/folder-store.js";
import { FileTarget } from "../../src/engine/targets/files/target.js";
import { runWithFault } from "../support/crash.js";
import { createProject } from "../support/project.js";

const KEYS = Array.from({ length: 260 }, (_, at) => `${1000 + at}.bin`);
const FILES = Object.fromEntries(KEYS.map((key) => [key, `in ${key}`]));
const EARLY = Object.fromEntries(Object.entries(FILES).slice(0, 250));
const WAIT = { timeout: 60_000, interval: 10 };

function spy(object, method: string) {
  const spied = vi.spyOn(object, method);
  onTestFinished(() => spied.mockRestore());
  return spied;
}

async function start(settings = {}) {
  const project = await createProject({ to: "local", ...settings });
  await project.put(FILES);
  const { list } = LocalStore.prototype;
  const listings = spy(LocalStore.prototype, "list");
  const made = { listings: 0 };
  return Object.assign(project, {
    made,
    /** Has each listing of the source give its last five files only after `work`. */
    beforeLastPage(work) {
      listings.mockImplementation(async function* (...args) {
        if (!this.origin.source) return yield* list.apply(this, args);
        made.listings++;
        const files = [];
        for await (const page of list.apply(this, args)) files.push(...page);
        files.sort((one, other) => one.key.localeCompare(other.key));
        yield files.slice(0, -5);
        await work();
        yield files.slice(-5);
      });
    },
    copiedEarly: () =>
      vi.waitUntil(() => Object.keys(EARLY).every((key) => existsSync(project.path(`share/orders/${key}`))), WAIT),
    async expectWhole(files = FILES) {
      expect(await project.files()).toEqual(files);
      expect((await project.engine().verify({})).verifications).toMatchObject([{ differences: [] }]);
      expect(await project.status()).toMatchObject({
        live: { files: Object.keys(files).length },
        backfill: { reasons: [] },
      });
    },
  });
}

describe("a first copy that starts while the listing goes on", () => {
  it("lists once, and copies each file once", async () => {
    const project = await start();
    // Only a preview says what the backfill would read and write.
    const forecast = (await project.plan()).forecast.filter(({ topic }) => topic !== "repair");
    project.beforeLastPage(project.copiedEarly);
    const run = await project.run();
    expect(run).toMatchObject({ trigger: "firstRun", files: { loaded: 260, removed: 0 }, forecast, warnings: [] });
    expect(project.made.listings).toBe(1);
    await project.expectWhole();
    expect((await project.status()).previous).toBeNull();
  });

  it("goes on after a failed listing, and takes back what is excluded by then", async () => {
    const project = await start();
    project.beforeLastPage(async () => {
      await project.copiedEarly();
      throw new FreshetError("unreachable", "No answer.", "Run again.");
    });
    expect(await project.attempt("backfill")).toMatchObject({ error: { code: "unreachable" }, files: { loaded: 250 } });
    expect(await project.files()).toEqual(EARLY);

    project.beforeLastPage(() => {});
    project.set({ globs: ["*.bin", "!1000.bin"] });
    await project.run();
    await project.expectWhole(Object.fromEntries(Object.entries(FILES).slice(1)));
  });

  it("is blocked by someone else's file under a later key, and leaves that alone", async () => {
    const project = await start();
    project.beforeLastPage(async () => {
      await project.copiedEarly();
      await project.share.put("orders/1259.bin", "theirs");
    });
    expect(await project.blockers()).toEqual(["foreignData"]);
    expect(await project.files()).toEqual({ ...EARLY, "1259.bin": "theirs" });

    project.beforeLastPage(() => {});
    expect((await project.run({ adopt: true })).files.loaded).toBe(10);
    await project.expectWhole();
  });

  it("goes on after a kill", async () => {
    const project = await start();
    project.beforeLastPage(() => vi.waitUntil(() => existsSync(project.path("frozen.db")), WAIT));
    expect(await runWithFault(project, "run", "crash", 100)).toBe(true);
    const left = Object.keys(await project.files());
    expect(left.length).toBeGreaterThan(0);
    expect(Object.keys(EARLY)).toEqual(expect.arrayContaining(left));

    expect(await project.run()).toMatchObject({ trigger: "resumed" });
    await project.expectWhole();
  });

  it("doesn't start if the target has a file", async () => {
    const project = await start();
    await project.share.put("orders/1000.bin", "theirs");
    const hasFiles = spy(FolderStore.prototype, "hasFiles");
    // The first look is for the share's mark.
    project.beforeLastPage(() => vi.waitUntil(() => hasFiles.mock.settledResults[1]?.type === "fulfilled", WAIT));
    const copyEarly = spy(FileTarget.prototype, "copyEarly");
    expect(await project.blockers()).toEqual(["foreignData"]);
    expect(await project.files()).toEqual({ "1000.bin": "theirs" });
    expect(copyEarly).not.toHaveBeenCalled();
  });

  it.each([
    ["a dry run", {}, (project) => project.plan()],
    ["a marker that is awaited", { readyWhen: "_SUCCESS" }, (project) => project.run()],
    ["an outdated confirmation", {}, (project) => project.blockers("run", { fingerprint: "0123456789abcdef" })],
  ])("isn't tried under %s", async (_, settings, act) => {
    const project = await start(settings);
    const watchedListing = spy(SourceFolder.prototype, "watchedListing");
    await act(project);
    expect(await project.files()).toEqual({});
    expect(watchedListing).not.toHaveBeenCalled();
  });

  it("isn't tried once anything has been delivered", async () => {
    const project = await createProject({ to: "local" });
    await project.put({ "a.bin": "a" });
    const watchedListing = spy(SourceFolder.prototype, "watchedListing");
    await project.run();
    await project.run();
    await project.backfill();
    expect(watchedListing).toHaveBeenCalledOnce();
  });
});
