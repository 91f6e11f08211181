import { describe, expect, test } from "vitest";
import { createDailyProject, day } from "../support/daily-project.js";
import { sampleCases, sampleTests } from "../support/sample.js";

sampleTests(13);

const NOW = Date.parse("2026-09-20T01:59:30Z");
const codes = ({ blockers }) => blockers.map(({ code }) => code);
const transfer = (project, settings) => project.edit((config) => Object.assign(config.transfers.sales, settings));

test("a start time that has passed is refused", async () => {
  const project = await (await createDailyProject({ to: "local" })).deliver(1);
  await project.fill(1, 2);
  const late = await project.attempt("backfill", { at: new Date(Date.now() - 3_600_000).toISOString() });
  expect([codes(late), await project.amounts()]).toEqual([["startTime"], "10:1"]);
});

test("through the command: half a range is denied, and a whole one passes", async () => {
  const project = await (await createDailyProject({ to: "local" })).deliver(1, 2);
  const denied = await project.cli("backfill", "sales", "--from", day(1), "--json");
  expect([denied.code, codes(denied.json.runs[0])]).toEqual([4, ["range"]]);
  expect((await project.cli("backfill", "sales", "--from", day(1), "--dry-run")).code).toBe(4);
  const passed = await project.cli(
    "backfill",
    "sales",
    "--from",
    day(1),
    "--to",
    day(2),
    "--description",
    "Fix",
    "--json",
  );
  expect([passed.code, passed.json.runs[0].status]).toEqual([0, "succeeded"]);
  const { json } = await project.cli("backfills", "list", "--search", "fix", "--json");
  expect(json.backfills).toMatchObject([{ id: passed.json.runs[0].backfillId, status: "succeeded", from: day(1) }]);
  expect((await project.cli("backfills", "show", json.backfills[0].id)).stdout).toMatch(/2026-09-02 +succeeded/);

  await project.share.remove(`orders/dt=${day(1)}/a.csv`);
  expect((await project.cli("verify", "sales")).code).toBe(3);
  expect((await project.cli("verify", "sales", "--repair")).code).toBe(0);
});

test.for([
  [{ range: { from: "2026-09-31", to: day(1) } }, /--from "2026-09-31" is not a date/],
  [{ range: { from: "09/01/2026" } }, /is not a date\. Give a day such as/],
  [{ at: "tomorrow" }, /--at "tomorrow" is not a time/],
  [{ set: { primaryKeys: "id" } }, /belongs to the definition/],
  [{ set: { concurency: "2" } }, /Did you mean "concurrency"/],
  [{ set: { frozenBefore: "2020-01-01" } }, /doesn't take "frozenBefore"/],
  [{ set: { maxShrink: "2" } }, /maxShrink has a bad value\. Too large/],
  [{ sequential: true, maxActive: 2 }, /--sequential goes oldest first/],
])("%j is bad usage", async ([request, message]) => {
  const project = await createDailyProject({ to: "local" });
  await expect(project.attempt("backfill", request)).rejects.toMatchObject({
    code: "usage",
    message: expect.stringMatching(message),
  });
});

test("a refused request stores nothing, and a valid one then runs", async () => {
  const project = await (await createDailyProject()).deliver(1, 2);
  const before = [await project.records(), await project.engine().history()];
  const run = await project.tryRange(2, 1);
  expect(run.blockers).toMatchObject([
    { code: "range", message: expect.stringContaining(`--from ${day(1)} --to ${day(2)}`) },
  ]);
  expect([await project.records(), await project.engine().history()]).toEqual(before);
  await project.range(1, 2);
});

test("every unmet requirement is listed, in a dry run too, and each fix gets past its own", async () => {
  const project = await createDailyProject({ to: "local", backfill: { keepPreviousFor: "0s", frozenBefore: day(2) } });
  project.options.now = () => NOW;
  await project.deliver(1, 2, 3);
  transfer(project, { schedule: "0 2 * * *" });
  const set = { keepPreviousFor: "1h" };
  await project.tryRange(3, 3, { set, at: "2026-09-21T12:00" });

  const request = { range: { from: day(1), to: day(25) } };
  const run = await project.attempt("backfill", request);
  expect(codes(run)).toEqual(["range", "rollback", "schedule", "overlap", "frozen"]);
  expect((await project.plan("backfill", request)).blockers).toEqual(run.blockers);
  expect(run.blockers[2].at).toBe("2026-09-20T02:01:00Z");

  expect(codes(await project.tryRange(2, 3, { set }))).toEqual(["schedule", "overlap"]);
  expect((await project.tryRange(2, 2, { set, at: run.blockers[2].at })).status).toBe("scheduled");
  await project.range(2, 3, { set, ignoreSchedule: true, ignoreOverlap: true });
  expect(await project.blockers("backfill")).toEqual(["rollback", "overlap", "overlap"]);
});

test("a schedule with no clear window offers no time, and a rate limit lengthens the window", async () => {
  const project = await createDailyProject({ to: "local" });
  project.options.now = () => Date.parse("2026-09-20T01:50:00Z");
  await project.fill(1, ...Array(100).fill(1));
  await project.run();
  const blockers = async (set) =>
    (await project.plan("backfill", { range: { from: day(1), to: day(1) }, set })).blockers;
  transfer(project, { schedule: "* * * * *" });
  expect(await blockers({})).toMatchObject([
    { code: "schedule", message: expect.stringMatching(/No window is long enough/) },
  ]);
  transfer(project, { schedule: "0 2 * * *" });
  expect(await blockers({})).toEqual([]);
  expect(await blockers({ "rateLimit.bytes": "1" })).toMatchObject([{ code: "schedule" }]);
});

test("a paused schedule is in no range's way", async () => {
  const project = await (await createDailyProject()).deliver(1);
  transfer(project, { schedule: "* * * * *" });
  expect(codes(await project.tryRange(1, 1))).toEqual(["schedule"]);
  await project.engine().setSchedulePaused({ transfers: ["sales"] }, true);
  await project.range(1, 1);
});

test("a full backfill says that a range's controls do nothing", async () => {
  const project = await (await createDailyProject()).deliver(1);
  expect((await project.backfill()).warnings).toEqual([]);
  expect((await project.backfill({ reprocess: "none" })).warnings).toEqual([expect.stringMatching(/are for a range/)]);
});

test("a table with nothing to slice by says what to set", async () => {
  const project = await (await createDailyProject({ from: "duckdb", partition: undefined, cursor: "id" })).deliver(1);
  expect((await project.tryRange(1, 1)).blockers).toMatchObject([
    { code: "range", message: expect.stringMatching(/"id" is BIGINT.*partition\.column/) },
  ]);
});

describe.each(
  sampleCases(
    [{ to: "duckdb" }, { to: "local" }, { to: "duckdb", slicedBy: "column" }, { from: "duckdb", to: "duckdb" }],
    2,
  ),
)("frozenBefore, with %j", (settings) => {
  test("a full backfill carries frozen slices forward, expired or changed, less what is excluded", async () => {
    const project = await createDailyProject({ ...settings, backfill: { frozenBefore: day(4) } });
    await project.deliver(1, 2, 3, 4);
    if (settings.from) await project.fill(1);
    else await project.remove(`dt=${day(1)}/a.csv`);
    for (const number of [2, 4]) await project.fill(number, 2);
    if (!settings.from) project.set({ globs: [`!dt=${day(3)}/**`] });

    expect((await project.backfill()).loss.rows).toBe(0);
    expect(await project.amounts()).toBe(`10:1 20:1 ${settings.from ? "30:1 " : ""}40:2`);
    expect((await project.verify()).drift).toBe(false);
  });
});

test("frozen rows that lack a new key block the backfill", async () => {
  const project = await (await createDailyProject({ backfill: { frozenBefore: day(2) } })).deliver(1, 2);
  await project.put({ [`dt=${day(2)}/a.csv`]: `id,placed,amount,region\n20,${day(2)},1,EU\n` });
  project.set({ primaryKeys: ["id", "region"] });
  expect(await project.blockers("backfill", { onExpired: "drop" })).toEqual(["frozen"]);
});

test.for(["plaecd", "amount"])(
  "frozen rows aren't rewritten when partition.column is %s, which is no date",
  async (column) => {
    const project = await createDailyProject({ partition: { column }, backfill: { frozenBefore: day(2) } });
    await project.deliver(1, 2);
    expect((await project.run()).warnings).toEqual([expect.stringContaining(`partition.column names "${column}"`)]);
    await project.fill(1, 7);
    expect(await project.blockers("backfill")).toEqual(["frozen"]);

    project.set({ partition: { column: "placed" } });
    await project.backfill();
    expect(await project.amounts()).toBe("10:1 20:1");
  },
);

test("a table with no date to slice by warns that frozenBefore protects nothing", async () => {
  const settings = { from: "duckdb", cursor: "id", partition: undefined, backfill: { frozenBefore: day(2) } };
  const project = await (await createDailyProject(settings)).deliver(1, 2);
  expect((await project.plan("backfill")).warnings).toContainEqual(expect.stringContaining("protects nothing"));
});

test("from a table, a partition.column that is no date blocks a backfill under frozenBefore", async () => {
  const settings = { from: "duckdb", partition: { column: "id" }, backfill: { frozenBefore: day(2) } };
  const project = await (await createDailyProject(settings)).deliver(1, 2);
  expect(await project.blockers("backfill")).toEqual(["frozen"]);
});
