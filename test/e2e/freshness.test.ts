import { expect, onTestFinished, test } from "vitest";
import { CONNECTORS } from "../../src/connectors.js";
import { DAY, HOUR } from "../../src/domain/duration.js";
import { Service } from "../../src/engine/service/service.js";
import { metricsOf } from "../../src/server/metrics.js";
import { checkpoint, runWithFault, sampleFaultSteps } from "../support/crash.js";
import { createProject, daysAgo } from "../support/project.js";
import { createReceiver } from "../support/receiver.js";

async function start(settings: object) {
  const receiver = await (await createReceiver()).listen();
  const project = await createProject({ ...settings, expect: { newDataEvery: "26h" } });
  project.edit((config) => Object.assign(config, { alerts: [{ type: "webhook", url: receiver.url }] }));
  let ahead = 0;
  project.options.now = () => Date.now() + ahead;
  return {
    project,
    later: (time: number) => (ahead += time),
    standing: async () => [(await project.status()).freshness.stale, receiver.alerts("source.stale").length],
  };
}

test("runs and the service raise source.stale once for each silence, which a backfill doesn't end", async () => {
  const { project, later, standing } = await start({ to: "local" });
  await project.put({ "1.csv": "id\n1\n" });
  await project.run();
  later(25 * HOUR);
  await project.run();
  expect(await standing()).toEqual([false, 0]);
  later(2 * HOUR);
  await project.run();
  await project.backfill();
  expect(await standing()).toEqual([true, 1]);
  await project.put({ "2.csv": "id\n2\n" });
  await project.run();
  expect(await standing()).toEqual([false, 1]);

  const service = new Service(CONNECTORS, { config: project.path("freshet.yaml"), ...project.options });
  onTestFinished(() => service.stop());
  for (let count = 0; count < 2; count++) {
    later(27 * HOUR);
    service.tick();
    await service.settled();
  }
  expect(await standing()).toEqual([true, 2]);
  const metrics = await metricsOf(await project.engine().activity(), { named: true, alerts: false });
  expect(metrics).toMatch(/^freshet_entity_stale\{transfer="sales",entity="orders"\} 1$/m);
  project.set({ enabled: false });
  expect(await standing()).toEqual([false, 2]);
});

test("a source table is stale until a row changes", async () => {
  const { project, later, standing } = await start({ from: "duckdb" });
  await project.source.execute("CREATE TABLE orders AS SELECT 1 AS id");
  await project.run();
  later(2 * DAY);
  await project.run();
  await project.backfill();
  expect(await standing()).toEqual([true, 1]);
  await project.source.execute("UPDATE orders SET id = 2");
  await project.run();
  expect(await standing()).toEqual([false, 1]);
  later(2 * DAY);
  await project.source.execute("INSERT INTO orders VALUES (3)");
  await project.backfill();
  expect(await standing()).toEqual([false, 1]);
});

test("status shows a daily feed that has stopped, and --check fails only under the setting", async () => {
  const project = await createProject({ to: "local" });
  for (let day = 3; day < 10; day++) await project.put({ [`${day}.csv`]: "id\n1\n" }, daysAgo(day));
  await project.run();
  expect((await project.status()).freshness).toMatchObject({ quiet: true, stale: false });
  const { code, stdout } = await project.cli("status", "--check");
  expect([code, stdout]).toEqual([0, expect.stringContaining("No new data has come since")]);
  project.set({ expect: { newDataEvery: "2d" } });
  expect((await project.cli("status", "--check")).code).toBe(3);
  project.set({ expect: { newDataEvery: "never" } });
  expect((await project.status()).freshness).toMatchObject({ quiet: false, stale: false, dueBy: null });
});

test.for([{ to: "local" }, { to: "local", export: { format: "csv" } }])(
  "with %j, a kill at any step doesn't lose that new data came",
  async (settings) => {
    const { project, later } = await start(settings);
    await project.put({ "1.csv": "id\n1\n" });
    await project.run();
    later(2 * DAY);
    await project.put({ "2.csv": "id\n2\n" });
    const restore = checkpoint(project);
    const next = await sampleFaultSteps(project, "run", 3);
    let step = next(0);
    for (; ; step = next(step)) {
      restore();
      if (!(await runWithFault(project, "run", "crash", step))) break;
      await project.run();
      expect([await project.delivered(), (await project.status()).freshness.stale], `step ${step}`).toEqual([
        ["1", "2"],
        false,
      ]);
    }
    expect(step).toBeGreaterThan(2);
  },
);
