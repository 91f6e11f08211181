import { existsSync, readdirSync, renameSync, rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { DAY } from "../../src/domain/duration.js";
import { hasMinio } from "../support/minio.js";
import { createProject, daysAgo } from "../support/project.js";
import { intercepting } from "../support/share-faults.js";

const KEEP = { onExpired: "keep" };
const id = (value) => `id\n${value}\n`;
const later = (project, days) => Object.assign(project.options, { now: () => Date.now() + days * DAY });

describe.each(["duckdb", "local"])("in a %s share", (to) => {
  /** `eu/1.csv` and `us/2.csv` have expired, and `eu/3.csv` is current. */
  async function built(settings = {}) {
    const project = await createProject({ to, ttl: "10d", ...settings });
    await project.put({ "eu/1.csv": id(1), "us/2.csv": id(2) }, daysAgo(20));
    await project.put({ "eu/3.csv": id(3) });
    await project.run();
    await project.remove("eu/1.csv", "us/2.csv");
    await project.run();
    return project;
  }

  test("a look at another location doesn't make a file count as deleted once it expires", async () => {
    const project = await built();
    await project.source.put("other/x.csv", id(9));
    project.set({ location: "other/" });
    await project.blockers("backfill");
    project.set({ location: "orders/" });
    later(project, 11);
    await project.remove("eu/3.csv");
    await project.run();
    expect([(await project.plan("backfill")).loss.files, await project.delivered()]).toEqual([3, ["1", "2", "3"]]);
  });

  test("a rollback before a wrong glob is reverted doesn't destroy what that excludes", async () => {
    const project = await built();
    project.set({ globs: ["eu/**"] });
    await project.backfill(KEEP);
    expect((await project.rollback()).warnings[0]).toContain("1 file of the previous generation won't come back");
    expect(await project.delivered()).toEqual(["1", "3"]);
    project.set({ globs: undefined });
    await project.rollback();
    expect(await project.delivered()).toEqual(["1", "2", "3"]);
  });

  test("an expired file with a namesake at a new location is loss, and can't be kept", async () => {
    const project = await built();
    for (const key of ["eu/1.csv", "eu/3.csv"]) await project.source.put(`moved/${key}`, id(7));
    project.set({ location: "moved/" });
    expect((await project.plan("backfill")).loss.files).toBe(2);
    expect(await project.blockers("backfill", KEEP)).toEqual(["loss"]);
  });

  test("adopting under a narrower location doubles nothing and keeps nothing excluded", async () => {
    const project = await built();
    await project.engine().backUpState(project.path("state.bak"));
    await project.put({ "eu/4.csv": id(4) });
    await project.run();
    project.set({ location: "orders/eu/" });

    rmSync(project.path(".freshet"), { recursive: true });
    expect((await project.attempt("backfill", { adopt: true, ...KEEP })).blockers[0].message).toContain(
      "another source location",
    );
    await project.engine().restoreState(project.path("state.bak"));
    await project.backfill({ adopt: true, ...KEEP });
    expect(await project.delivered()).toEqual(["1", "3", "4"]);
  });

  test("after lost state the advice can be followed, the old generations go, and a rollback can be synced", async () => {
    const project = await built();
    await project.put({ "eu/3.csv": id(30) });
    await project.backfill(KEEP);
    const hidden = project.path(to === "local" ? "_freshet_share/orders" : "_freshet_share.duckdb/main/orders");
    const generations = (): string[] => (existsSync(hidden) ? readdirSync(hidden) : []);
    const [lost] = generations().filter((name) => /^\d/.test(name));
    rmSync(project.path(".freshet"), { recursive: true });

    const { blockers } = await project.attempt("backfill", { adopt: true });
    const [, advice] = /`freshet ([^`]*--keep-expired[^`]*)`/.exec(blockers[0].message);
    expect((await project.cli(...advice.split(" "))).code).toBe(0);
    expect(generations()).not.toContain(lost);
    await project.rollback();
    await project.run();
    expect(await project.delivered()).toEqual(["1", "2", "30"]);
  });

  test("a deleted file is still one after a rollback", async () => {
    const project = await built();
    await project.backfill(KEEP);
    await project.remove("eu/3.csv");
    await project.run();
    later(project, 5);
    await project.rollback();
    later(project, 30);
    await project.backfill(KEEP);
    expect(await project.delivered()).toEqual(["1", "2"]);
  });
});

describe("a file share", () => {
  test.each([
    ["a wider", "", true],
    ["an unrelated", "other/", true],
    ["a first", "other/", false],
  ])("takes back what an interrupted backfill from %s location wrote", async (_name, location, builtBefore) => {
    const project = await createProject({ to: "local", ttl: "10d", backfill: { onExpired: "keep" } });
    project.edit((config) => Object.assign(config.transfers.sales, { concurrency: 1 }));
    await project.put({ "a.csv": id(1) });
    if (builtBefore) await project.run();
    for (const name of ["a", "b", "c", "d"]) await project.source.put(`other/${name}.csv`, id("secret"), daysAgo(20));

    project.set({ location });
    const stop = new AbortController();
    const connectors = intercepting((name, call, args) => {
      if (name === "copyFrom" && args[2].endsWith("d.csv")) stop.abort();
      return call();
    });
    await project.attempt("backfill", {}, { connectors, signal: stop.signal });
    expect(await project.delivered()).toContain("secret");

    project.set({ location: "orders/" });
    await project.run();
    expect([await project.files(), await project.reasons()]).toEqual([{ "a.csv": id(1) }, []]);
  });

  test("names the files that it finds and won't manage", async () => {
    const project = await createProject({ to: "local" });
    await project.share.put("orders/left-over.csv", id(2));
    await project.put({ "a.csv": id(1) });
    expect((await project.run()).warnings).toEqual([expect.stringContaining('"left-over.csv"')]);
  });

  test("removes a file that was deleted while the pattern was briefly append", async () => {
    const project = await createProject({ to: "local" });
    await project.put({ "a.csv": id(1), "b.csv": id(2) });
    await project.run();
    project.set({ pattern: "append" });
    await project.remove("a.csv");
    expect((await project.run()).files.removed).toBe(0);
    project.set({ pattern: undefined });
    expect((await project.run()).files.removed).toBe(1);
  });

  test.skipIf(!hasMinio)("counts a file's TTL from its latest upload, even of the same bytes", async () => {
    const project = await createProject({ from: "s3", to: "local", ttl: "10d" });
    await project.put({ "a.csv": id(1), "b.csv": id(2) }, daysAgo(20));
    await project.run();
    await project.put({ "a.csv": id(1) });
    expect((await project.run()).files.loaded).toBe(0);
    await project.remove("a.csv");
    expect((await project.run()).files.removed).toBe(1);
  });
});

describe("a table", () => {
  async function withExpired(settings, body = "id,v\n1,a\n") {
    const project = await createProject({ ttl: "10d", ...settings });
    await project.put({ "old.csv": body }, daysAgo(20));
    await project.put({ "new.csv": body.replace("1", "2") });
    await project.run();
    await project.remove("old.csv");
    return project;
  }

  test.each([
    [{ pattern: "overwrite" }, "An overwrite would drop 1 file"],
    [{ primaryKeys: ["nope"] }, 'no key column "nope"'],
    [{ location: "orders/inner" }, "inside the other"],
  ])("refuses to dismiss %j", async (edit, message) => {
    const project = await withExpired();
    project.set(edit);
    expect((await project.dismiss()).blockers[0].message).toContain(message);
  });

  test("counts its rows rightly after a change from merge to append is dismissed", async () => {
    const project = await withExpired({ primaryKeys: ["id"] }, "id,v\n1,a\n2,b\n");
    project.set({ primaryKeys: undefined });
    await project.dismiss();
    await project.put({ "new.csv": "id,v\n3,c\n" });
    await project.run();
    expect((await project.status()).live.rows).toBe((await project.rows()).length);
  });

  test("doesn't keep history none of whose columns survive, as its dry run says", async () => {
    const project = await withExpired({ fileOptions: { delimiter: "," } }, "id;v\n1;a\n");
    project.set({ fileOptions: { delimiter: ";" } });
    expect((await project.plan("backfill", KEEP)).blockers).toMatchObject([{ code: "loss" }]);
    expect(await project.blockers("backfill", KEEP)).toEqual(["loss"]);
  });

  test("whose private place is lost goes on with its history and its tombstones", async () => {
    const project = await withExpired({ primaryKeys: ["id"], deleteFlags: ["gone"] }, "id,gone\n1,false\n9,true\n");
    rmSync(project.path("_freshet_share.duckdb"), { recursive: true, force: true });
    await project.put({ "newer.csv": "id,gone\n3,false\n" });
    await project.put({ "late.csv": "id,gone\n9,false\n" }, new Date(2000, 0));
    await project.run();
    await project.backfill(KEEP);
    expect(await project.rows()).toEqual(["1,false", "2,false", "3,false"]);
  });

  test("is as foreign as before when adopting it is blocked", async () => {
    const project = await createProject();
    await project.put({ "a.csv": id(1) });
    await project.share.execute("CREATE TABLE orders AS FROM range(1000)");
    expect(await project.blockers("backfill", { adopt: true })).toEqual(["shrink"]);
    expect((await project.status()).state).toBe("foreignData");
    project.set({ target: "fresh" });
    await project.run();
  });
});

test("status --check doesn't pass while the source can't be read", async () => {
  const project = await createProject({ to: "local" });
  await project.run();
  renameSync(project.path("landing"), project.path("away"));
  expect([(await project.cli("status")).code, (await project.cli("status", "--check")).code]).toEqual([0, 1]);
});
