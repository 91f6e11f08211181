// The activity reads only the state. It has the standing that a status check finds, and forgets what no longer holds.
import { renameSync } from "node:fs";
import { expect, test } from "vitest";
import { MINUTE } from "../../src/domain/duration.js";
import { createAgedProject } from "../support/aged-project.js";
import { createTwoTransfers, openApp } from "../support/api-app.js";
import { createDailyProject } from "../support/daily-project.js";

const recorded = async (project) => (await project.engine().activity()).transfers[0].standing;
const codes = ({ concerns }) => concerns.map(({ code }) => code);

/** The standing that a check finds, which the activity must then have too. */
async function checked(project) {
  const { standing } = await project.status();
  expect(await recorded(project)).toEqual(standing);
  return standing;
}

test("a changed view, and then drift, reach the activity, and leave it with their causes", async () => {
  const project = await (await createDailyProject({ from: "duckdb", backfill: { onViewChange: "pause" } })).deliver(1);
  await project.source.execute("CREATE OR REPLACE VIEW orders AS SELECT id, placed, 7 AS amount FROM facts");
  expect(await checked(project)).toMatchObject({ label: "Syncs paused", nextRun: { action: "nothing" } });
  await project.backfill();
  expect(await recorded(project)).toMatchObject({ code: "live", nextRun: { action: "sync" } });

  await project.share.execute("UPDATE orders SET amount = 8");
  await project.verify();
  expect(codes(await recorded(project))).toEqual(["drifted", "recommended"]);
});

test("a flagged backfill is known to be blocked before a run tries it, and consent lapses with an edit", async () => {
  const project = await createAgedProject(11);
  await project.flag();
  await project.removeDays(10, 10);
  expect(await checked(project)).toMatchObject({ label: "Blocked: keep or drop?", nextRun: { action: "blocked" } });

  await project.engine({ actor: "dana" }).flag({}, { onExpired: "drop" });
  await project.engine({ actor: "lee" }).flag({}, {});
  expect(await recorded(project)).toMatchObject({
    code: "live",
    nextRun: { action: "backfill" },
    consent: { onExpired: "drop", givenBy: ["dana"], inForce: true },
  });
  project.set({ version: "2" });
  expect(await checked(project)).toMatchObject({ nextRun: { action: "blocked" }, consent: { inForce: false } });
});

test("the service finds that a source is back, and an edit that is only previewed records nothing", async () => {
  let now = Date.now();
  const project = await createTwoTransfers();
  const { api, settle } = await openApp(project, { now: () => now });
  const { yaml } = (await api("GET", "/transfers/sales/config")).body;
  renameSync(project.path("landing"), project.path("away"));
  expect((await api("POST", "/transfers/sales/config/preview", { yaml })).status).toBe(200);
  expect(codes(await recorded(project))).toEqual([]);

  expect(codes(await checked(project))).toEqual(["unreachable"]);
  await settle();
  expect(codes(await recorded(project))).toEqual(["unreachable"]);
  renameSync(project.path("away"), project.path("landing"));
  now += MINUTE;
  await settle();
  expect(codes(await recorded(project))).toEqual([]);
});

test("a transfer has the standing of its most urgent entity", async () => {
  const project = await (await createDailyProject()).deliver(1);
  project.edit(({ transfers: { sales } }) => {
    sales.entities = { off: { location: "off/", enabled: false }, fresh: { location: "fresh/" }, ...sales.entities };
  });
  expect((await recorded(project)).code).toBe("live");
  await project.corrupt(2);
  await project.attempt();
  expect(await recorded(project)).toMatchObject({ code: "failed", needsAttention: true });
});
