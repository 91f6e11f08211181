import { existsSync } from "node:fs";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { LocalStore } from "../../connectors/local/store.js";
import { FreshetError } from "../../src/domain/errors.js";
import { FileTarget } from "../../src/engine/targets/files/target.js";
import { runWithFault } from "../support/crash.js";
import { createProject } from "../support/project.js";

const KEYS = Array.from({ length: 260 }, (_, at) => `${1000 + at}.bin`);
const FILES = Object.fromEntries(KEYS.map((key) => [key, `in ${key}`]));
const EARLY = Object.fromEntries(Object.entries(FILES).slice(0, 250));
const WAIT = { timeout: 20_000, interval: 10 };

async function start(settings = {}) {
  const project = await createProject({ to: "local", ...settings });
  await project.put(FILES);
  const { list } = LocalStore.prototype;
  const listings = vi.spyOn(LocalStore.prototype, "list");
  onTestFinished(() => listings.mockRestore());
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
    const { forecast } = await project.plan();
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

  it.each([
    ["a dry run", {}, (project) => project.plan()],
    ["a marker that is awaited", { readyWhen: "_SUCCESS" }, (project) => project.run()],
    ["an outdated confirmation", {}, (project) => project.blockers("run", { fingerprint: "0123456789abcdef" })],
    [
      "a target that has a file",
      {},
      async (project) => {
        await project.share.put("orders/1259.bin", "theirs");
        expect(await project.blockers()).toEqual(["foreignData"]);
        await project.share.remove("orders/1259.bin");
      },
    ],
  ])("doesn't start under %s", async (_, settings, act) => {
    const project = await start(settings);
    // A copy that had begun would need only turns of the event loop to reach the target.
    project.beforeLastPage(async () => {
      for (let turn = 0; turn < 100; turn++) await new Promise(setImmediate);
    });
    const copyEarly = vi.spyOn(FileTarget.prototype, "copyEarly");
    onTestFinished(() => copyEarly.mockRestore());
    await act(project);
    expect(await project.files()).toEqual({});
    expect(copyEarly).not.toHaveBeenCalled();
  });
});
