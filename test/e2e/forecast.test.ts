// What a plan loads, keeps and removes, as every reader is told it.
import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { createAgedProject, dayOf } from "../support/aged-project.js";
import { openApp } from "../support/api-app.js";
import { createDailyProject, day } from "../support/daily-project.js";
import { createProject } from "../support/project.js";
import { createReceiver } from "../support/receiver.js";
import { sampleTests } from "../support/sample.js";

sampleTests(8);

const textsOf = ({ forecast }) => Object.fromEntries(forecast.map(({ topic, text }) => [topic, text]));
const UNCOUNTED = { files: null, rows: null, from: null, to: null };

test.for(["duckdb", "local"])("to %s, excluded files that the source has lost are said to go for good", async (to) => {
  const project = await createAgedProject(30, { to });
  await project.removeDays(10, 29);
  project.set({ globs: ["new/**"] });

  const gone = { files: 20, rows: to === "duckdb" ? 40 : 0, from: dayOf(29), to: dayOf(10) };
  for (const account of [await project.plan("backfill"), (await project.status()).backfill]) {
    expect(account).toMatchObject({ excluded: gone, irreplaceable: gone, loss: { files: 0 } });
    expect(textsOf(account).excluded).toMatch(/^20 files .*covering 20 days\. The source no longer has any of this/);
  }
  const [{ slices }] = (await project.engine().calendar({})).calendars;
  expect(slices.map(({ fate }) => fate)).toEqual([...Array(20).fill("excluded"), ...Array(10).fill("reloaded")]);
  expect(slices.filter(({ standing }) => standing === "wouldBeLost")).toHaveLength(20);
});

test.for([
  ["globs", { globs: ["new/**"] }],
  ["location", { location: "orders/new/" }],
])("of what a narrowed %s excludes, only the files that have gone are irreplaceable", async ([, edit]) => {
  const project = await createAgedProject(14);
  project.set(edit);
  expect(textsOf(await project.plan("backfill")).excluded).toMatch(/^4 files .*The source still has this$/);
  await project.removeDays(13, 13);
  const plan = await project.plan("backfill");
  expect(plan).toMatchObject({ excluded: { files: 4 }, irreplaceable: { files: 1, rows: 2, from: dayOf(13) } });
  expect(textsOf(plan).excluded).toContain("Of this, the source no longer has 1 file");
});

test("excluded files that lie outside the source's new path are not said to be there or gone", async () => {
  const project = await createAgedProject(12);
  project.edit(({ sources }) => Object.assign(sources.landing, { path: "./landing/orders/new" }));
  project.set({ location: undefined });
  const plan = await project.plan("backfill");
  expect(plan).toMatchObject({ excluded: { files: 2 }, irreplaceable: UNCOUNTED });
  expect(textsOf(plan).excluded).toContain("Whether the source still has this is unknown");
});

test("a range says which of its excluded files have gone", async () => {
  const project = await createAgedProject(3);
  await project.put({ [`new/dt=${dayOf(1)}/b.csv`]: "id,age\n1c,1\n", [`new/dt=${dayOf(2)}/b.csv`]: "id,age\n2c,2\n" });
  await project.run();
  await project.remove(`new/dt=${dayOf(1)}/b.csv`);
  project.set({ globs: ["!**/b.csv"] });
  const plan = await project.plan("backfill", { range: { from: dayOf(2), to: dayOf(1) } });
  expect(plan).toMatchObject({ excluded: { files: 2 }, irreplaceable: { files: 1 }, rows: { before: 8, after: 6 } });
});

test("rows and columns that where and select exclude are counted, with those that have expired", async () => {
  const project = await createAgedProject(12);
  await project.removeDays(11, 11);
  project.set({ where: { id: ["0a", "1a"] }, select: ["id"] });
  const plan = await project.plan("backfill");
  expect(plan).toMatchObject({ excluded: { rows: 22 }, irreplaceable: { rows: 2 }, rows: { before: 24, after: 2 } });
  expect(textsOf(plan).excluded).toMatch(
    /^22 rows\. Of this, the source no longer has 2 rows.*Also the columns "age", "dt"$/,
  );
});

test("from a table, the rows that where excludes and that have expired are counted too", async () => {
  const project = await (await createDailyProject({ from: "duckdb" })).deliver(1, 2, 3);
  await project.fill(1);
  project.set({ where: { id: [30] } });
  expect(textsOf(await project.plan("backfill")).excluded).toMatch(/^2 rows\. Of this, the source no longer has 1 row/);
});

test("expired and deleted files are each counted, in the same words in status, the API and the alert", async () => {
  const project = await createAgedProject(11, { primaryKeys: ["id"] });
  const receiver = await (await createReceiver()).listen();
  project.edit((config) => Object.assign(config, { alerts: [{ type: "webhook", url: receiver.url }] }));
  await project.removeDays(10, 10);
  await project.removeDays(3, 5);
  project.set({ primaryKeys: ["id", "age"] });
  await project.run();

  const { backfill } = await project.status();
  expect(backfill).toMatchObject({
    load: { files: 7 },
    loss: { files: 1, rows: 2 },
    deleted: { files: 3, rows: 6 },
    irreplaceable: { files: 4, rows: 8 },
  });
  const { api } = await openApp(project);
  const [alert] = receiver.alerts("backfill.recommended");
  const [dryRun] = (await api("POST", "/transfers/sales/backfills", { mode: "full", dryRun: true })).body.plans;
  const [served] = (await api("GET", "/transfers/sales")).body.entities;
  const fates = ({ forecast }) => forecast.filter(({ topic }) => topic !== "nextExpiry");
  for (const account of [alert, dryRun, served.backfill]) expect(fates(account)).toEqual(fates(backfill));
  const printed = [await project.cli("status"), await project.cli("backfill", "sales", "--full", "--dry-run")];
  for (const text of [alert.message, ...printed.map(({ stdout }) => stdout)])
    for (const line of fates(backfill)) expect(text).toContain(`${line.label}: ${line.text}.`);

  const [{ slices }] = (await project.engine().calendar({})).calendars;
  expect(slices.map(({ fate }) => fate[0]).join("")).toBe("errrrdddrrr");
});

test.for(["duckdb", "local"])("to %s, globs that match nothing would empty the share", async (to) => {
  const project = await createAgedProject(2, { to });
  project.set({ globs: ["*.cvs"] });
  expect(textsOf((await project.status()).backfill).load).toBe("0 files: this would empty the share");
  const { code, stdout } = await project.cli("backfill", "sales", "--full", "--dry-run");
  expect([code, stdout]).toEqual([4, expect.stringContaining("To load: 0 files: this would empty the share.")]);
  expect(await project.cli("prune", "sales")).toMatchObject({
    code: 4,
    stdout: expect.stringContaining("would empty"),
  });
  expect(await project.delivered()).toHaveLength(4);
  const allowed = await project.cli("prune", "sales", "--allow-shrink", "--dry-run");
  expect([allowed.code, allowed.stdout]).toEqual([0, expect.stringContaining("still has this is unknown")]);
  await project.engine().prune({}, { allowShrink: true });
  expect(await project.delivered()).toEqual([]);
});

test("what isn't known of a table source is null, until a dry run has read it", async () => {
  const project = await (await createDailyProject({ from: "duckdb" })).deliver(1, 2);
  project.set({ version: "2" });
  const { backfill } = await project.status();
  expect(backfill).toMatchObject({
    load: { files: null, bytes: null },
    deleted: { rows: 0 },
    irreplaceable: { rows: 0 },
  });
  expect(textsOf(backfill)).toMatchObject({
    load: expect.stringMatching(/^unknown/),
    rows: expect.stringMatching(/^unknown/),
  });
  expect((await project.plan("backfill", { quick: true })).rows).toEqual({ toLoad: null, before: 2, after: null });
  expect((await project.plan("backfill")).rows).toEqual({ toLoad: 2, before: 2, after: 2 });
});

test("an entity that a check doesn't get to in time still has its reasons, and no figures", async () => {
  const project = await createAgedProject(1);
  project.set({ version: "2" });
  const [{ entities }] = (await project.engine().status({}, { startWithin: 0 })).transfers;
  expect(entities[0].backfill).toMatchObject({ reasons: [{ code: "version" }], load: null, loss: null });
  expect(entities[0].unknown.join()).toContain("didn't get to");
});

test("a plan that failed or was refused has no figures", async () => {
  const project = await createProject();
  await project.put({ "a.csv": "id\n1\n" });
  await project.run();
  const refused = await project.plan("rollback");
  rmSync(project.path("landing"), { recursive: true });
  for (const plan of [refused, await project.plan("backfill")]) {
    expect(plan).toMatchObject({ files: { toLoad: null, toRemove: null }, loss: UNCOUNTED, deleted: UNCOUNTED });
    expect(textsOf(plan)).toEqual({ unknown: "unknown" });
  }
});

test("status --check fails after a run that failed or was blocked, until one succeeds", async () => {
  const project = await (await createDailyProject({ to: "local" })).deliver(1);
  const check = async () => (await project.cli("status", "--check")).code;
  project.edit(({ sources }) => Object.assign(sources.landing, { ttl: "none" }));
  await project.remove("dt=2026-09-01/a.csv");
  expect(await project.blockers()).toEqual(["shrink"]);
  expect(await check()).toBe(4);
  await project.deliver(1);
  expect(await check()).toBe(0);

  const table = await (await createDailyProject()).deliver(1);
  await table.corrupt(2);
  expect((await table.attempt()).status).toBe("failed");
  expect((await table.cli("status", "--check")).code).toBe(1);
  expect((await table.cli("status")).code).toBe(0);
});

test("a range backfill that succeeds doesn't hide that syncs fail", async () => {
  const project = await (await createDailyProject()).deliver(1);
  await project.corrupt(2);
  const failed = await project.attempt();
  await project.backfill({ range: { from: day(1), to: day(1) } });
  const { code, stdout } = await project.cli("status", "--check");
  expect([code, stdout]).toEqual([1, expect.stringContaining("The last ordinary run failed")]);
  const [{ entities }] = (await project.engine().activity()).transfers;
  expect([entities[0].failedRun.id, entities[0].standing.label]).toEqual([failed.id, "Failed"]);

  await project.fill(2, 1);
  await project.backfill();
  expect((await project.status()).failedRun).toBeNull();
});

test("a flagged backfill that every run finds blocked shows, although the syncs succeed", async () => {
  const project = await createAgedProject(11);
  await project.flag();
  await project.removeDays(10, 10);
  const blocked = async () => {
    const [{ entities }] = (await project.engine().activity()).transfers;
    const { blockers } = (await project.status()).backfill;
    expect(entities[0].backfillBlockers).toEqual(blockers);
    return blockers.map(({ code }) => code);
  };
  expect((await project.run()).kind).toBe("sync");
  expect(await blocked()).toEqual(["loss"]);
  const { code, stdout } = await project.cli("status", "--check");
  expect([code, stdout]).toEqual([4, expect.stringContaining("blocked: keep or drop?")]);

  await project.engine().unflag({});
  expect(await blocked()).toEqual([]);
  await project.flag();
  await project.run();
  await project.flag({ onExpired: "keep" });
  expect(await blocked()).toEqual([]);
  expect((await project.run()).kind).toBe("backfill");
});
