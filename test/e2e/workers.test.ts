// Backfills by three `freshet worker` processes, against the same backfill in one process.
import { readdirSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { hasPostgres } from "../support/postgres/database.js";
import { createProject, outcomeOf } from "../support/project.js";
import { sampleCases } from "../support/sample.js";
import {
  activitiesOf,
  eventually,
  hasWorkers,
  isSourceRead,
  logOf,
  startWorker,
  unitFiles,
  workersProject,
} from "../support/workers.js";

const FILES = 12;
const KEYED = { primaryKeys: ["id"], cursor: "seen" };

/** Keys recur across files, one file brings a column, and `zip` and `amount` take their types from a single file. */
function filesOf(round) {
  const file = (n) => {
    const rows = [0, 1, 2].map((at) => {
      const [zip, amount] = [n === 7 ? "01234" : 1000 + n, n === 5 ? `${round}.25` : round * 100 + n];
      return `${n * 2 + at},${n % 5},${zip},${amount}${n === 9 ? ",late" : ""}\n`;
    });
    return [`part-${String(n).padStart(2, "0")}.csv`, `id,seen,zip,amount${n === 9 ? ",note" : ""}\n${rows.join("")}`];
  };
  return Object.fromEntries(Array.from({ length: FILES }, (_, n) => file(n)));
}

/** All that a consumer has, but for when it was loaded. */
async function contentsOf(project) {
  if (!project.share.asShare) return project.files();
  const { columns, rows } = await project.share.read("orders");
  const timeless = (row) => row.filter((_, at) => columns[at] !== "_freshet_loaded_at").join();
  return { columns, rows: rows.map(timeless).sort() };
}

const ALL_DIRECTIONS = [
  { to: "s3", entity: {} },
  ...(hasPostgres ? [{ to: "postgres", entity: KEYED }] : []),
  { to: "delta", entity: {}, scratch: undefined },
];

const DIRECTIONS = sampleCases(ALL_DIRECTIONS, 1);

describe.skipIf(!hasWorkers)("a backfill from a bucket by three workers", () => {
  it.each(DIRECTIONS)("to $to equals one process's, whoever is killed or frozen", async ({ to, entity, ...own }) => {
    const workers = { heartbeatTimeout: "4s", ...own };
    const { project, proxy } = await workersProject({ to, workers, ...entity });
    const alone = await createProject({ from: await directly(project), to, ...entity });
    const three = await Promise.all([1, 2, 3].map(() => startWorker(project, { args: ["--units", "1"] })));
    const readsOf = (worker) => (request) => isSourceRead(request) && worker.sent(request);
    const start = async (round) => {
      await project.put(filesOf(round));
      await alone.backfill();
      return project.start("backfill", "sales", "--full", "--json");
    };
    const expectEqual = async (ending) => {
      const { code, stdout, stderr } = await ending;
      expect(code, stdout).toBe(0);
      expect(await contentsOf(project)).toEqual(await contentsOf(alone));
      expect(await unitFiles(project)).toEqual([]);
      return stderr;
    };

    // No worker gets far until each has a unit, so that a slow start can't leave one out.
    const gates = three.map((worker) => proxy.hold(readsOf(worker)));
    void Promise.all(gates.map(({ reached }) => reached)).then(() => gates.map(({ release }) => release()));
    const log = await expectEqual(outcomeOf(await start(1)));
    const doers = new Set(logOf(log, "unit done").map(({ worker }) => worker));
    expect(doers).toEqual(new Set(three.map(({ name }) => name)));
    expect(proxy.requests.filter((one) => isSourceRead(one) && !three.some(({ sent }) => sent(one)))).toEqual([]);
    expect(await project.delivered()).toHaveLength(entity === KEYED ? FILES * 2 + 1 : FILES * 3);

    // The coordinator is killed while every worker is reading, and they all finish without it.
    proxy.reset();
    const held = three.map((worker) => proxy.hold(readsOf(worker), { skip: 1 }));
    const doomed = await start(2);
    const urls = (await Promise.all(held.map(({ reached }) => reached))).map(({ url }) => url);
    // A kill between assigning a copy and queuing it makes the next run copy the others again. So it waits until the
    // coordinator has nothing more to hand out: after the first backfill's units, three are done and six are in flight.
    const activities = activitiesOf(project);
    if (to === "s3") await eventually(async () => expect(await activities()).toHaveLength(FILES + 3 + 6));
    doomed.kill("SIGKILL");
    await outcomeOf(doomed);
    for (const { release } of held) release();
    const resumed = await expectEqual(project.cli("run", "--json"));
    expect(logOf(resumed, "reattached to a unit").length).toBeGreaterThanOrEqual(3);
    const again = proxy.requests.filter(({ url }) => urls.includes(url));
    // Units that disagree on the type of `zip` are read a second time, in one process too.
    expect(again.length).toBeLessThanOrEqual(to === "s3" ? 3 : 6);

    // One worker is killed and one frozen, each in the middle of a unit.
    proxy.reset();
    const [killed, frozen, last] = three;
    const stops = three.map((worker) => proxy.hold(readsOf(worker)));
    const running = outcomeOf(await start(3));
    await Promise.all(stops.map(({ reached }) => reached));
    killed.child.kill("SIGKILL");
    frozen.child.kill("SIGSTOP");
    for (const { release } of stops) release();
    await expectEqual(running);

    // It wakes when its rows are out of date twice over.
    await project.put(filesOf(4));
    await Promise.all([project.run(), alone.run()]);
    const published = await contentsOf(project);
    expect(published).toEqual(await contentsOf(alone));
    frozen.child.kill("SIGCONT");
    await eventually(() => expect(frozen.log("unit failed")).toHaveLength(1));
    expect([await contentsOf(project), await unitFiles(project)]).toEqual([published, []]);

    for (const { child } of [frozen, last]) child.kill("SIGTERM");
    expect(await Promise.all([frozen.closed, last.closed])).toEqual([
      [0, null],
      [0, null],
    ]);
    expect([frozen, last].flatMap(({ temporary }) => readdirSync(temporary))).toEqual([]);
    expect(readdirSync(project.home).filter((name) => name.endsWith(".log"))).toEqual([]);
  });
});

async function directly({ source }) {
  return { ...source, settings: { ...source.settings, endpoint: source.bucket.settings.endpoint } };
}
