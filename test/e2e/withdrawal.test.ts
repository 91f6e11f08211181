import { renameSync, rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { DAY } from "../../src/domain/duration.js";
import { checkpoint, runWithFault, sampleFaultSteps } from "../support/crash.js";
import { createDailyProject, day } from "../support/daily-project.js";
import { createProject, daysAgo } from "../support/project.js";
import { createReceiver } from "../support/receiver.js";
import { sampleCases, sampleTests } from "../support/sample.js";
import { traces } from "../support/traces.js";

sampleTests(12);

const csv = (...rows) => `id,region,email\n${rows.join("\n")}\n`;
const BOTH = { where: { region: ["EU", "UK"] } };
const EU = { where: { region: ["EU"] } };
const prune = async (project) => (await project.engine().prune({})).prunes[0];
const later = (project, days) => Object.assign(project.options, { now: () => Date.now() + days * DAY });

const archived = (project, text) => traces(project, text, [".freshet/archive"]);

/** A project whose source takes rows of `id`, `region` and `email`, as files or in a table. */
async function withRows(settings) {
  const project = await createProject(settings);
  if (settings.from) await project.source.execute("CREATE TABLE orders (id INT, region TEXT, email TEXT)");
  let files = 0;
  const add = (...rows) =>
    settings.from
      ? project.source.execute(`INSERT INTO orders VALUES ${rows.map((row) => `('${row.replaceAll(",", "','")}')`)}`)
      : project.put({ [`${++files}.csv`]: csv(...rows) });
  return Object.assign(project, { add });
}

const DELIVERIES = [
  { to: "duckdb" },
  { to: "duckdb", primaryKeys: ["id"] },
  { to: "delta", primaryKeys: ["id"] },
  { from: "duckdb", to: "duckdb", primaryKeys: ["id"], cursor: "id" },
  { from: "duckdb", to: "duckdb", pattern: "overwrite" },
  { from: "duckdb", to: "local", pattern: "append", cursor: "id", fileOptions: { format: "csv" } },
];

describe.for(sampleCases(DELIVERIES, 2))("with %j", (settings) => {
  test("a run withdraws rows and columns, and a revert puts them back with what arrived meanwhile", async () => {
    const project = await withRows({ ...settings, ...BOTH, backfill: { onChange: "pause" } });
    await project.add("1,EU,a@x", "2,UK,secret@x", "3,US,c@x");
    await project.run();
    project.set({ ...EU, select: ["id"] });
    const withdrawal = { removed: { rows: 1, columns: ["region", "email"] }, restored: false };
    expect(await project.plan()).toMatchObject({ withdrawal, blockers: [] });
    expect(await project.delivered()).toHaveLength(2);
    expect(await project.run()).toMatchObject({ kind: "sync", withdrawal, warnings: [] });
    expect([await project.delivered(), traces(project, "secret@x"), await project.reasons()]).toEqual([["1"], [], []]);
    expect(await project.status()).toMatchObject({ exposed: null, withdrawn: { before: { ...BOTH, select: null } } });

    await project.add("4,EU,d@x", "5,UK,e@x", "6,US,f@x");
    expect((await project.run()).withdrawal).toBeUndefined();
    expect(await project.delivered()).toEqual(["1", "4"]);
    project.set({ ...BOTH, select: undefined });
    expect((await project.run()).withdrawal).toMatchObject({ restored: true, until: null });
    expect(await project.delivered()).toEqual(["1,EU,a@x", "2,UK,secret@x", "4,EU,d@x", "5,UK,e@x"]);
    expect(await project.status()).toMatchObject({ withdrawn: null, backfill: { recommended: false } });
  });

  test("an edit that also widens is withdrawn at once, and reverting it leaves no trace", async () => {
    const project = await withRows({ ...settings, ...BOTH });
    await project.add("1,US,a@x", "2,UK,b@x", "3,EU,c@x");
    await project.run();
    project.set({ where: { region: ["EU", "US"] } });
    await project.add("4,UK,d@x", "5,US,e@x");
    await project.run();
    const isWhole = settings.pattern === "overwrite";
    expect((await project.delivered()).map((row) => row[0]).join("")).toBe(isWhole ? "135" : "35");
    expect(await project.reasons()).toEqual(isWhole ? [] : ["where"]);
    project.set(BOTH);
    await project.run();
    expect([await project.delivered(), await project.reasons()]).toEqual([["2,UK,b@x", "3,EU,c@x", "4,UK,d@x"], []]);
  });

  test.skipIf(settings.pattern === "overwrite").for(["keepUnusedFor", "a prune"])(
    "after %s, a revert only recommends a backfill",
    async (end) => {
      const project = await withRows({ ...settings, ...BOTH });
      // A sync from a table reads the row at the cursor again, so that one is no withdrawn row.
      await project.add("0,UK,b@x", "1,EU,a@x");
      await project.run();
      project.set({ ...EU, select: ["id", "region"] });
      await project.run();
      if (end === "a prune") expect(await prune(project)).toMatchObject({ status: "succeeded", endsWithdrawal: true });
      else later(project, 91);
      expect((await project.status()).withdrawn).toBeNull();
      project.set(BOTH);
      expect((await project.run()).withdrawal).toBeUndefined();
      expect([await project.delivered(), await project.reasons()]).toEqual([["1,EU"], ["where"]]);
    },
  );
});

test("the built command withdraws while the source is away, and says until when that can be reverted", async () => {
  const project = await withRows(BOTH);
  await project.add("1,EU,a@x", "2,UK,secret@x");
  await project.run();
  project.set(EU);
  renameSync(project.path("landing"), project.path("away"));
  expect((await project.cli("status")).stdout).toContain(
    "1 row. The next run withdraws it: `freshet run sales --entity orders`",
  );
  expect((await project.cli("plan")).stdout).toContain("Would withdraw as excluded: 1 row.");
  const { code, stdout } = await project.cli("run");
  expect([code, stdout]).toEqual([
    1,
    expect.stringMatching(/\n {2}Withdrawn as excluded: 1 row\. Reverting the edit by /),
  ]);
  expect([await project.rows(), traces(project, "secret@x")]).toEqual([["1,EU,a@x"], []]);
  const { until } = (await project.cli("status", "--json")).json.transfers[0].entities[0].withdrawn;
  expect(Math.round((Date.parse(until) - Date.now()) / DAY)).toBe(90);
  expect((await project.cli("status")).stdout).toContain(`Reverting the edit by ${until.slice(0, 10)}`);
  project.set(BOTH);
  expect((await project.cli("run", "--json")).json.runs[0].withdrawal.restored).toBe(true);
  expect(await project.rows()).toHaveLength(2);
});

test("a flagged backfill that is blocked doesn't hold a withdrawal up", async () => {
  const project = await createProject({ ttl: "10d", ...BOTH });
  await project.put({ "old.csv": csv("1,EU,a@x", "2,UK,b@x") }, daysAgo(20));
  await project.run();
  await project.remove("old.csv");
  project.set({ ...EU, backfillOnNextRun: "now" });
  const { runs } = await project.engine().run();
  expect(runs).toMatchObject([{ status: "blocked", withdrawal: { removed: { rows: 1 } } }, { status: "succeeded" }]);
  expect(await project.rows()).toEqual(["1,EU,a@x"]);
});

test.for(["local", "duckdb"])("to %s: a paused backfill doesn't hold a withdrawal up", async (to) => {
  const project = await (await createDailyProject({ to })).deliver(1, 2);
  project.set({ globs: [`!dt=${day(2)}/**`] });
  const { backfillId } = await project.attempt("backfill", { at: "2099-01-01T00:00:00Z" });
  await project.manage("pause", backfillId);
  await project.run();
  expect([await project.amounts(), (await project.record(backfillId)).status]).toEqual(["10:1", "paused"]);
});

test.for([
  ["duckdb", { where: { region: "EUU" } }],
  ["duckdb", { select: ["idd"] }],
  ["local", { globs: ["!*.csv"] }],
])("to %s: %j would empty the entity, so it blocks and alerts", async ([to, edit]) => {
  const [project, receiver] = [await withRows({ to }), await (await createReceiver()).listen()];
  project.edit((config) => Object.assign(config, { alerts: [{ type: "webhook", url: receiver.url }] }));
  await project.add("1,EU,a@x");
  await project.run();
  project.set(edit);
  expect([(await project.plan()).blockers[0].code, await project.blockers()]).toEqual(["shrink", ["shrink"]]);
  expect(receiver.alerts().map(({ message }) => message)).toContainEqual(expect.stringContaining("--allow-shrink"));
  expect(await project.delivered()).toEqual(["1,EU,a@x"]);
  expect((await project.attempt("run", { allowShrink: true })).withdrawal).toBeDefined();
  expect((await project.delivered()).join("")).toBe("");
  project.set({ where: undefined, select: undefined, globs: undefined });
  await project.run();
  expect([await project.delivered(), await project.reasons()]).toEqual([["1,EU,a@x"], []]);
});

test("excluding a file that won every key brings back the rows that it had beaten", async () => {
  const project = await withRows({ primaryKeys: ["id"], fileOrder: "name" });
  await project.add("1,EU,good@x");
  await project.add("1,EU,bad@x");
  await project.run();
  project.set({ globs: ["!2.csv"] });
  await project.run();
  expect([await project.rows(), await project.reasons()]).toEqual([["1,EU,good@x"], []]);
});

test("a where that no shown row fails still keeps out a loser that comes to win", async () => {
  const project = await withRows({ primaryKeys: ["id"], fileOrder: "name", ...BOTH });
  await project.add("1,UK,a@x");
  await project.add("1,EU,b@x", "2,EU,c@x");
  await project.run();
  project.set(EU);
  expect((await project.run()).withdrawal).toBeUndefined();
  await project.put({ "2.csv": csv("2,EU,c@x") });
  await project.run();
  expect(await project.rows()).toEqual(["2,EU,c@x"]);
});

test("a where on a column that only the archive has is decided there", async () => {
  const project = await withRows({ select: ["id"] });
  project.edit(({ transfers }) => Object.assign(transfers.sales.entities, { whole: { location: "orders/" } }));
  await project.add("1,EU,a@x", "2,UK,b@x");
  await project.engine().run();
  await project.remove("1.csv");
  project.set(EU);
  expect((await project.status()).exposed).toMatchObject({ rows: 1, command: expect.stringContaining("run") });
  await project.add("3,EU,c@x", "4,UK,d@x");
  expect((await project.plan()).error).toBeUndefined();
  await project.run();
  expect([await project.rows(), await project.reasons()]).toEqual([["1", "3"], []]);
  project.set({ where: undefined });
  await project.run();
  expect([await project.rows(), await project.reasons()]).toEqual([["1", "2", "3", "4"], []]);
});

test("a where that the archive can't decide stays applied to new rows through another withdrawal", async () => {
  const project = await withRows({ select: ["id", "email"] });
  await project.add("1,EU,a@x");
  await project.run();
  project.set(EU);
  await project.add("2,UK,b@x", "3,EU,c@x");
  await project.run();
  for (const select of [["id"], ["id", "email"]]) {
    project.set({ select });
    await project.run();
    expect((await project.rows()).map((row) => row[0])).toEqual(["1", "3"]);
  }
  expect((await project.status()).exposed.command).toContain("--full");
});

test("a range backfill reads no withdrawn column, so the revert still recommends a backfill", async () => {
  const project = await (await createDailyProject()).deliver(1, 2);
  project.set({ select: ["id"] });
  await project.run();
  await project.fill(2, 7);
  await project.range(2, 2);
  project.set({ select: undefined });
  await project.run();
  expect([await project.amounts(), await project.reasons()]).toEqual([expect.stringContaining("10:1"), ["mixedData"]]);
});

test.for(sampleCases([DELIVERIES[0], DELIVERIES[1], DELIVERIES[3], { ...DELIVERIES[1], select: ["id"] }], 2))(
  "widening writes only the rows that differ, with %j",
  async (settings) => {
    const project = await withRows({ ...settings, ...EU });
    await project.add("1,EU,a@x", "2,UK,b@x");
    await project.run();
    const stamps = () => project.share.query("SELECT id, epoch_us(_freshet_loaded_at) AS at FROM orders ORDER BY id");
    const [first] = await stamps();
    project.set(BOTH);
    await project.backfill();
    expect([await stamps(), await project.reasons()]).toMatchObject([[first, {}], []]);
    project.set(EU);
    await project.rollback();
    expect(await project.rows()).toHaveLength(1);
  },
);

describe.for(["local", "duckdb"])("to %s, a ! glob", (to) => {
  /** `private/old.csv` has expired. The previous generation has it too, and an earlier `private/new.csv`. */
  async function withdrawn() {
    const project = await createProject({ to, ttl: "10d" });
    await project.put({ "private/old.csv": "id\nsecret1\n" }, daysAgo(20));
    await project.put({ "private/new.csv": "id\nsecret2\n", "a.csv": "id\npublic\n" });
    await project.run();
    await project.put({ "private/new.csv": "id\nsecret22\n" });
    await project.backfill();
    await project.remove("private/old.csv");
    project.set({ globs: ["!private/**"] });
    expect((await project.run()).withdrawal.removed.files).toBe(2);
    expect([await project.delivered(), traces(project, "secret"), await project.reasons()]).toEqual([
      ["public"],
      [],
      [],
    ]);
    return project;
  }

  test("is reverted with the expired file and the new one, and the previous generation is whole", async () => {
    const project = await withdrawn();
    await project.put({ "private/more.csv": "id\nsecret3\n" });
    await project.run();
    project.set({ globs: undefined });
    expect((await project.run()).files.loaded).toBe(1);
    expect([await project.delivered(), await project.reasons()]).toEqual([
      ["public", "secret1", "secret22", "secret3"],
      [],
    ]);
    if (to === "local") expect(archived(project, "secret1")).toEqual([]);
    await project.rollback();
    expect(await project.delivered()).toEqual(["public", "secret1", "secret2"]);
  });

  test.for(["rollback", "backfill"])(
    "holds through a %s, after which a revert still has the expired file",
    async (kind) => {
      const project = await withdrawn();
      await project[kind]();
      expect([await project.delivered(), traces(project, "secret")]).toEqual([["public"], []]);
      project.set({ globs: undefined });
      await project.run();
      expect([await project.delivered(), await project.reasons()]).toEqual([["public", "secret1", "secret22"], []]);
    },
  );

  test.for(["keepUnusedFor", "a prune"])("is for good after %s", async (end) => {
    const project = await withdrawn();
    if (end === "a prune") await prune(project);
    else later(project, 91);
    if (end === "keepUnusedFor") await project.run();
    if (to === "local") expect(archived(project, "secret")).toEqual([]);
    project.set({ globs: undefined });
    await project.run();
    await project.attempt("rollback");
    expect(await project.delivered()).not.toContain("secret1");
  });

  test.runIf(to === "local").for([{ purge: true }, { leftovers: true, forget: true }])(
    "leaves no file in the archive after retiring with %j",
    async (request) => {
      const project = await withdrawn();
      expect(archived(project, "secret")).toHaveLength(3);
      project.edit(({ transfers }) => Object.assign(transfers.sales, { entities: { other: { enabled: false } } }));
      await project.engine().retire({ transfers: ["sales"], entities: ["orders"] }, request);
      expect(archived(project, "secret")).toEqual([]);
    },
  );

  test.runIf(to === "local")("is reverted from the source if the archive has been lost", async () => {
    const project = await withdrawn();
    rmSync(project.path(".freshet/archive"), { recursive: true });
    project.set({ globs: undefined });
    await project.run();
    expect(await project.delivered()).toEqual(["public", "secret22"]);
    expect((await project.engine().history()).events[1].message).toContain("2 withdrawn files couldn't be put back");
  });
});

test("a glob without ! withdraws nothing, and its dismissed files are still reported after a withdrawal", async () => {
  const project = await withRows({});
  await project.add("1,EU,a@x");
  await project.add("2,EU,b@x", "3,UK,c@x");
  await project.run();
  project.set({ globs: ["2.csv"] });
  await project.dismiss();
  project.set(EU);
  await project.run();
  expect(await project.rows()).toEqual(["1,EU,a@x", "2,EU,b@x"]);
  expect((await project.status()).exposed).toMatchObject({ files: 1, command: expect.stringContaining("prune") });
});

test("a backfill that leaves files out saves them in the archive, and not in the private place", async () => {
  const project = await createProject({ to: "local" });
  await project.put({ "a.csv": "id\npublic\n", "b.csv": "id\nsecret\n" });
  await project.run();
  project.set({ globs: ["a.csv"] });
  await project.backfill();
  expect(traces(project, "secret")).toEqual([]);
  project.set({ globs: undefined });
  await project.rollback();
  expect(await project.delivered()).toEqual(["public", "secret"]);
});

test.for(
  sampleCases(
    ["local", "duckdb"].flatMap((to) => [
      [to, "withdrawal"],
      [to, "revert"],
    ]),
    2,
  ),
)("to %s: a %s that is killed at any step is finished by the next run", async ([to, kind]) => {
  const project = await createProject({ to, ttl: "10d" });
  await project.put({ "a.csv": "id\npublic\n", "b.csv": "id\nsecret\n" }, daysAgo(20));
  await project.run();
  await project.remove("b.csv");
  const use = async (globs, expected, step) => {
    project.set({ globs });
    await project.run();
    expect([await project.delivered(), await project.reasons()], `step ${step}`).toEqual([expected, []]);
  };
  const [narrow, widen] = [
    (step) => use(["!b.csv"], ["public"], step),
    (step) => use(undefined, ["public", "secret"], step),
  ];
  if (kind === "revert") await narrow();
  const globs = kind === "revert" ? undefined : ["!b.csv"];
  project.set({ globs });
  const restore = checkpoint(project);
  const next = await sampleFaultSteps(project, "run", 3);
  let step = next(0);
  for (; ; step = next(step)) {
    restore();
    project.set({ globs });
    if (!(await runWithFault(project, "run", "crash", step))) break;
    for (const edit of step % 2 ? [narrow, widen] : [widen, narrow, widen]) await edit(step);
  }
  expect(step).toBeGreaterThan(2);
});

test("a recommendation says what its repair reads and writes", async () => {
  const project = await withRows({ ...EU, select: ["id", "region"] });
  await project.add("1,EU,a@x", "2,UK,b@x");
  await project.run();
  await project.add("3,EU,c@x");
  const told = async (edit) => {
    project.set({ ...EU, select: ["id", "region"], primaryKeys: undefined, ...edit });
    const { reasons, forecast } = (await project.status()).backfill;
    return `${reasons[0].message} ${forecast.find(({ topic }) => topic === "repair").text}`;
  };
  expect(await told(BOTH)).toMatch(
    /newly admitted.* reads 1 file from the source and 1 from the archive, and writes the rows that differ$/,
  );
  expect(await told({ select: undefined })).toMatch(/reads 2 files from the source, and writes a new generation$/);
  await told({ primaryKeys: ["id"] });
  await project.run();
  expect(await told({ primaryKeys: ["id"] })).toMatch(/from the archive and none from the source, and writes a new/);
  expect(await told({ select: ["id"] })).toContain(
    "The next run withdraws what is now excluded, without reading the source.",
  );
  expect((await project.cli("status")).stdout).toContain(
    "Next: `freshet run sales --entity orders`. It needs no backfill.",
  );
  await project.run();
  expect(await told({})).toContain("The next run puts back what was withdrawn");
});
