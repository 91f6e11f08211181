import { setTimeout } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { createDailyProject, day } from "../support/daily-project.js";
import { hasMinio } from "../support/minio.js";
import { hasPostgres } from "../support/postgres/database.js";
import { createProject, daysAgo } from "../support/project.js";
import { sampleCases } from "../support/sample.js";

/** The kills of syncs and full backfills, over all routes. `npm run soak` asks for 200. */
const KILLS = Number(process.env.FRESHET_KILLS ?? 5);
const ROUTES = [
  { to: "duckdb", primaryKeys: ["k"], cursor: "c", deleteFlags: ["gone"] },
  { to: "duckdb" },
  { to: hasPostgres ? "postgres" : "duckdb", primaryKeys: ["k"], cursor: "c", deleteFlags: ["gone"] },
  { to: "local" },
  hasMinio ? { from: "s3", to: "s3" } : { to: "local", pattern: "append" },
];
const FILES_PER_ROUND = 12;

const seen = (project) => (project.share.query ? project.rows() : project.files());

/** New files arrive, one is rewritten and one expires. Every other round also asks for a backfill. */
async function nextRound(project, round) {
  const rows = (seed) =>
    Array.from({ length: 40 }, (_, at) => `${(seed * 31 + at * 7) % 500},${round},${+(at % 9 === 0)}`);
  const body = (seed) => `k,c,gone\n${rows(seed).join("\n")}\n`;
  const modified = new Date(daysAgo(40).setUTCHours(0, round, 0, 0));
  for (let at = 0; at < FILES_PER_ROUND; at++) {
    await project.put({ [`${round}/${at}.csv`]: body(round + at) }, modified);
  }
  if (round === 0) return;
  await project.put({ [`${round - 1}/0.csv`]: body(round) }, modified);
  await project.remove(`${round - 1}/1.csv`);
  if (round % 2 === 0) project.set({ version: String(round), backfillOnNextRun: `round ${round}` });
}

/** Starts the real command, and resolves when it has planned and begins to work. */
async function startWork(project, command = ["run"]) {
  const child = project.start(...command, "--json", "--log-level", "debug");
  const closed = new Promise((resolve) => child.once("close", (_code, signal) => resolve(signal)));
  child.stdout.resume();
  const working = new Promise((resolve) => child.stderr.on("data", (log) => /run started/.test(log) && resolve()));
  await Promise.race([working, closed]);
  return { child, closed };
}

test.each(sampleCases(ROUTES, 2))(
  "SIGKILL at random moments loses and doubles nothing, under %j",
  { timeout: 3_600_000 },
  async (route) => {
    const settings = { ttl: "10d", backfill: { onExpired: "keep" }, ...route };
    const [victim, twin] = [await createProject(settings), await createProject(settings)];
    const wanted = KILLS / ROUTES.length;
    const moments = fc.sample(fc.noBias(fc.integer({ min: 0, max: 1000 })), { seed: 7, numRuns: 20 + wanted * 4 });
    const counts = { sync: 0, backfill: 0, old: 0, new: 0, between: 0 };
    await Promise.all([victim, twin].map((project) => nextRound(project, 0).then(() => project.run())));

    for (let round = 1; counts.sync + counts.backfill < wanted; round++) {
      const before = await seen(twin);
      for (const project of [victim, twin]) await nextRound(project, round);
      const clean = await startWork(twin);
      const began = performance.now();
      await clean.closed;
      const duration = performance.now() - began;
      const after = await seen(twin);

      const { child, closed } = await startWork(victim);
      await setTimeout((duration * moments[round % moments.length]) / 1000);
      child.kill("SIGKILL");
      const found = await closed.then(() => seen(victim));
      const stage =
        JSON.stringify(found) === JSON.stringify(before)
          ? "old"
          : JSON.stringify(found) === JSON.stringify(after)
            ? "new"
            : "between";
      if (victim.share.query) expect(stage).not.toBe("between");
      else for (const [key, body] of Object.entries(found)) expect([before[key], after[key]], key).toContain(body);
      if (await closed) {
        counts[round % 2 === 0 ? "backfill" : "sync"]++;
        counts[stage]++;
      }

      await victim.run();
      expect(await seen(victim), `round ${round}`).toEqual(after);
      expect(await victim.reasons()).toEqual(await twin.reasons());
    }
    if (process.env.FRESHET_KILLS) console.log(JSON.stringify({ route, killed: counts }));
  },
);

test.each(sampleCases([{ to: "duckdb", primaryKeys: ["id"] }, { to: "local" }, { from: "duckdb", to: "local" }], 1))(
  "nor does it in a range backfill, under %j",
  { timeout: 3_600_000 },
  async (route) => {
    const project = await (await createDailyProject(route)).deliver(1, 2, 3, 4);
    const command = ["backfill", "sales", "--from", day(1), "--to", day(3)];
    const moments = fc.sample(fc.noBias(fc.integer({ min: 0, max: 1000 })), { seed: 7, numRuns: KILLS });
    const expected = (round) => `10:${round} 20:${round} 30:${round} 40:1`;
    let [duration, killed] = [0, 0];
    for (let round = 2; killed < KILLS / 10; round++) {
      for (const number of [1, 2, 3]) await project.fill(number, round);
      const { child, closed } = await startWork(project, command);
      const began = performance.now();
      if (duration > 0)
        await setTimeout((duration * moments[round % moments.length]) / 1000).then(() => child.kill("SIGKILL"));
      if (await closed) killed++;
      duration ||= performance.now() - began;
      if (project.share.query) expect([expected(round - 1), expected(round)]).toContain(await project.amounts());

      await project.run();
      expect(await project.amounts(), `round ${round}`).toBe(expected(round));
      expect((await project.records({ limit: 1 }))[0].status).toBe("succeeded");
    }
    expect((await project.verify()).differences).toEqual([]);
  },
);

test.each(sampleCases(["duckdb", "local"], 1))("two runs started together deliver each row once, to %s", async (to) => {
  const project = await createProject({ to });
  for (const round of [0, 1]) {
    await project.put(Object.fromEntries([1, 2, 3].map((at) => [`${round}-${at}.csv`, `id\n${round}${at}x\n`])));
    const outcomes = await Promise.all([1, 2].map(() => project.cli("run", "--json")));
    expect(outcomes.map(({ code }) => code)).toEqual([0, 0]);
    expect(outcomes.map(({ json }) => json.runs[0].files.loaded).sort()).toEqual([0, 3]);
  }
  expect(await project.delivered()).toEqual(["01x", "02x", "03x", "11x", "12x", "13x"]);
});

test("a run that waits too long for another is blocked", async () => {
  const project = await createProject({ to: "local" });
  await project.put({ a: "1" });
  const [first, second] = await Promise.all([project.attempt(), project.attempt("run", {}, { leaseWait: 0 })]);
  expect([first.status, second.blockers[0].code]).toEqual(["succeeded", "overlap"]);
});
