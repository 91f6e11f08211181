import { existsSync, readdirSync, renameSync, rmSync, statSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { startMemoryS3 } from "../support/memory-s3.js";
import { hasMinio } from "../support/minio.js";
import { bucketPlace } from "../support/places.js";
import { createProject, daysAgo } from "../support/project.js";

const ROUTES = [
  ["local", "local"],
  ...(hasMinio
    ? [
        ["local", "s3"],
        ["s3", "local"],
        ["s3", "s3"],
      ]
    : []),
];
const named = (...keys) => Object.fromEntries(keys.map((key) => [key, `body of ${key}`]));

/** A bucket that holds any key and lists in byte order, as S3 does and MinIO doesn't. */
async function anyKeyBucket(root, options) {
  const server = await startMemoryS3(options);
  onTestFinished(() => server.close());
  return bucketPlace(root, await server.createBucket());
}

describe.each(ROUTES)("%s to %s", (from, to) => {
  test("a mirror follows additions, rewrites and deletions", async () => {
    const project = await createProject({ from, to });
    await project.put({ "a.csv": "1", "deep/b.csv": "2", "header.csv": "id\n", empty: "", _SUCCESS: "" });
    expect((await project.run()).files).toEqual({ loaded: 5, removed: 0 });
    await project.put({ "a.csv": "one", "c.csv": "3" });
    await project.remove("deep/b.csv");
    expect((await project.run()).files).toEqual({ loaded: 2, removed: 1 });
    expect(await project.files()).toEqual(await project.source.read("orders/"));
    expect((await project.run()).files).toEqual({ loaded: 0, removed: 0 });
  });

  test("append never deletes", async () => {
    const project = await createProject({ from, to, pattern: "append" });
    await project.put(named("a", "b"));
    await project.run();
    await project.remove("a");
    await project.run();
    expect(await project.files()).toEqual(named("a", "b"));
  });

  test("a quiet rewrite is seen, and a late file loads once", async () => {
    const project = await createProject({ from, to });
    const modified = daysAgo(1);
    await project.put({ "a.csv": "1,5" }, modified);
    await project.run();
    await project.put({ "a.csv": "1,6" }, modified);
    await project.put({ "late.csv": "x" }, daysAgo(30));
    expect([(await project.run()).files.loaded, (await project.run()).files.loaded]).toEqual([2, 0]);
    expect(await project.files()).toEqual({ "a.csv": "1,6", "late.csv": "x" });
  });

  test("an exclusion doesn't leak", async () => {
    const project = await createProject({ from, to, globs: ["**/*.csv", "!private/**"] });
    await project.put(named("pub/a.csv", "pub/.b.csv", "private/c.csv", "private/.old/d.csv"));
    await project.run();
    expect(await project.share.read()).toEqual({
      "orders/pub/a.csv": "body of pub/a.csv",
      "orders/pub/.b.csv": "body of pub/.b.csv",
    });
  });

  test.each(["run", "backfill"])("a folder that becomes a file ends as a file, in a %s", async (kind) => {
    const project = await createProject({ from, to });
    await project.put(named("x/1.csv", "y"));
    await project.run();
    await project.remove(from === "local" ? "x" : "x/1.csv");
    await project.put(named("x"));
    await project[kind]();
    expect(await project.files()).toEqual(named("x", "y"));
  });
});

describe("odd keys", () => {
  const ODD = named("a/b.csv", "a//b.csv", "/a/b.csv", "a/../c.csv", "../../up.csv", "new\nline.csv");

  test("a bucket gets them all, unchanged", async () => {
    const project = await createProject({ from: await anyKeyBucket("in/"), to: await anyKeyBucket("out/") });
    await project.put(ODD);
    await project.run();
    expect(await project.files()).toEqual(ODD);
  });

  test("a folder gets what it can hold, each run names the rest, and nothing lands outside", async () => {
    const project = await createProject({ from: await anyKeyBucket("in/"), to: "local" });
    await project.put(ODD);
    for (const kind of ["backfill", "sync"]) {
      const run = await project.attempt();
      expect(run).toMatchObject({ kind, status: "failed", error: { code: "filesFailed" } });
      expect(run.error.files.map(({ key }) => key).sort()).toEqual([
        "../../up.csv",
        "/a/b.csv",
        "a/../c.csv",
        "a//b.csv",
      ]);
    }
    expect(Object.keys(await project.share.read())).toEqual(["orders/a/b.csv", "orders/new\nline.csv"]);
    expect(readdirSync(project.home).sort()).toEqual([".freshet", "_freshet_share", "freshet.yaml", "share"]);
  });

  test("a folder names a clash of file and folder and delivers the rest; a marker is no file", async () => {
    const project = await createProject({ from: await anyKeyBucket("in/"), to: "local" });
    await project.put({ ...named("rep", "rep/1.csv", "ok.csv"), "in/": "" });
    const { error } = await project.attempt();
    expect(error.files).toMatchObject([{ key: expect.stringMatching(/^rep/), code: "badKey" }]);
    expect(Object.keys(await project.files())).toHaveLength(2);
    expect(existsSync(project.path("share/orders/in"))).toBe(false);
  });

  test("the order of a listing doesn't matter", async () => {
    const project = await createProject({ from: await anyKeyBucket("in/", { pageSize: 2 }), to: "local" });
    await project.put(named("d-1.csv", "d.csv", "d/x.csv", "\uFF5E.csv", "\u{1F600}.csv"));
    expect((await project.run()).files.loaded).toBe(5);
    expect((await project.run()).files).toEqual({ loaded: 0, removed: 0 });
  });
});

test("a missing source folder fails the run and deletes nothing", async () => {
  const project = await createProject({ to: "local" });
  await project.put(named("a"));
  await project.run();
  rmSync(project.path("landing"), { recursive: true });
  expect((await project.attempt("run", { allowShrink: true })).error.code).toBe("notFound");
  expect(await project.files()).toEqual(named("a"));
});

test("a share that was emptied by hand is filled again", async () => {
  const project = await createProject({ to: "local" });
  await project.put(named("a", "b"));
  await project.run();
  rmSync(project.path("share"), { recursive: true });
  expect((await project.run()).warnings[0]).toContain("no longer holds");
  expect(await project.files()).toEqual(named("a", "b"));
});

test("a backfill copies every file again, and so repairs one that was edited by hand", async () => {
  const project = await createProject({ to: "local" });
  await project.put(named("a", "b"));
  await project.run();
  await project.share.put("orders/a", "edited");
  expect((await project.backfill()).files.loaded).toBe(2);
  expect(await project.files()).toEqual(named("a", "b"));
});

test("a share that was moved with its private place keeps its history", async () => {
  const project = await createProject({ to: "local" });
  await project.put(named("a"));
  await project.run();
  const { ino } = statSync(project.path("share/orders/a"));
  for (const prefix of ["", "_freshet_"]) renameSync(project.path(`${prefix}share`), project.path(`${prefix}moved`));
  project.edit((config) => Object.assign(config.shares.acme, { path: "./moved" }));
  await project.dismiss();
  expect(await project.run()).toMatchObject({ kind: "sync", files: { loaded: 0 } });
  expect(statSync(project.path("moved/orders/a")).ino).toBe(ino);
});
