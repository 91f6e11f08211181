// Every view of an entity shows the same standing, and that is what the next run then does to the share.
import { renameSync } from "node:fs";
import { afterAll, expect } from "vitest";
import { createAgedProject } from "../support/aged-project.js";
import { runWithFault } from "../support/crash.js";
import { createDailyProject } from "../support/daily-project.js";
import { hasMinio } from "../support/minio.js";
import { hasPostgres } from "../support/postgres/database.js";
import { createProject } from "../support/project.js";
import { serve } from "../support/served.js";
import { intercepting } from "../support/share-faults.js";
import { createTableProject } from "../support/table-project.js";
import { button, closeBrowser, link, test, textOf, visit } from "./browser.js";

afterAll(closeBrowser);

const tableOf = (page, name) => page.getByRole("table", { name, exact: true });
const standingIn = (page, name) => tableOf(page, name).locator("tbody .status").first();
const panelOf = (page) => page.getByRole("region", { name: "orders", exact: true });
const bannerOf = (page) => page.getByRole("region", { name: "Backfill recommended for orders" });

test("the list, the transfer's page, status and the metrics agree", async () => {
  const project = await createProject();
  await project.put({ "eu/a.csv": "id\n1\n", "us/a.csv": "id\n2\n" });
  await project.run();
  const served = await serve(project);
  const [list, page] = [await visit(served, "/"), await visit(served, "/transfers/sales")];
  await button(page, "Verify").and(page.locator(":enabled")).waitFor();

  /** The list and the metrics come before `status`, so that they can't have learnt it from there. */
  async function expectEverywhere(code, label, exitCode) {
    const attention = Number(exitCode !== 0);
    await textOf(standingIn(list, "Transfers")).toBe(label);
    await textOf(list.getByRole("main")).toContain(`Needs attention (${attention})`);
    await textOf(standingIn(page, "Entities")).toBe(label);
    await textOf(panelOf(page).locator("header .status").first()).toBe(label);
    const headers = { authorization: `Bearer ${served.token}` };
    const metrics = await (await fetch(`${served.url}/metrics`, { headers })).text();
    expect(metrics).toContain(`freshet_entity_standing{transfer="sales",entity="orders",standing="${code}"} 1\n`);
    expect(metrics).toContain(`freshet_entities_needing_attention ${attention}\n`);
    const { json, code: exited } = await project.cli("status", "--json", "--check");
    const { transfers } = (await served.api("GET", "/activity")).body;
    expect([json.transfers[0].standing, exited]).toEqual([transfers[0].standing, exitCode]);
  }

  renameSync(project.path("landing"), project.path("away"));
  await list.reload();
  await expectEverywhere("unreachable", "Unreachable", 1);
  renameSync(project.path("away"), project.path("landing"));

  project.set({ globs: ["eu/**"] });
  await project.dismiss();
  await expectEverywhere("exposed", "Excluded data readable", 3);
  expect(await project.rows()).toEqual(["1", "2"]);
  await project.engine().prune({ transfers: ["sales"] }, {});
  await expectEverywhere("live", "Live", 0);
  expect(await project.rows()).toEqual(["1"]);

  await project.put({ "eu/b.csv": "id\n3,too,many\n" });
  await project.attempt();
  await expectEverywhere("failed", "Failed", 1);

  project.set({ enabled: false });
  await expectEverywhere("disabled", "Disabled", 0);
  expect(
    await page
      .getByRole("main")
      .getByText(/^Backfill (on next run|a range|all|this day)$/)
      .count(),
  ).toBe(0);
});

test.skipIf(!hasMinio)(
  "a flagged backfill waits for keep or drop once a file expires, and shows who decided",
  async () => {
    const project = await createAgedProject(11, { from: "s3", ttl: undefined });
    await project.source.bucket.setLifecycle([{ ID: "r", Status: "Enabled", Filter: {}, Expiration: { Days: 10 } }]);
    await project.flag();
    const served = await serve(project);
    const page = await visit(served, "/");
    await textOf(tableOf(page, "Transfers")).toContain("Backfills on next run");

    await project.removeDays(10, 10);
    expect((await project.run()).kind).toBe("sync");
    await textOf(standingIn(page, "Transfers")).toBe("Blocked: keep or drop?");
    expect(await tableOf(page, "Transfers").innerText()).not.toContain("Backfills on next run");
    await link(page, "sales").click();
    await textOf(panelOf(page)).toContain("The next run will only sync, since its backfill is blocked.");
    expect(await project.rows()).toHaveLength(22);

    const { token } = (await project.cli("token", "add", "dana", "--role", "operator", "--json")).json;
    const theirs = await visit(served, "/transfers/sales", { token });
    await button(theirs, "Drop the history").click();
    await theirs.getByRole("dialog").getByText("Drop it").click();
    await theirs.getByRole("dialog").getByRole("radio", { name: "On next run" }).check();
    await button(theirs.getByRole("dialog"), "Backfill on next run").click();
    await textOf(standingIn(theirs, "Entities")).toBe("Live");
    await page.reload();
    await textOf(panelOf(page)).toMatch(/dana agreed to drop the expired history\.\s+The next run will backfill it\./);
    expect((await project.run()).kind).toBe("backfill");
    expect(await project.rows()).toHaveLength(20);
  },
);

test.skipIf(!hasPostgres)("after an edit of a view's keys, the page says what the next run then does", async () => {
  const project = await createTableProject({
    from: "postgres",
    location: "shown",
    cursor: "placed",
    primaryKeys: ["id"],
  });
  await project.source.execute("CREATE VIEW shown AS SELECT * FROM orders");
  await project.insert([1, 1, "a"]);
  await project.run();
  const onChange = (policy) =>
    project.edit((config) => Object.assign(config.transfers.sales.backfill, { onChange: policy }));
  project.set({ primaryKeys: ["id", "note"] });
  const page = await visit(await serve(project), "/transfers/sales");

  await textOf(bannerOf(page)).toContain("The next run will sync under the old primaryKeys.");
  await project.insert([1, 2, "b"]);
  await project.run();
  expect(await project.notes()).toEqual(["1b"]);

  onChange("pause");
  await textOf(bannerOf(page)).toContain("The next run will deliver nothing, since syncs are paused.");
  await textOf(standingIn(page, "Entities")).toBe("Syncs paused");
  await project.insert([2, 3, "c"]);
  expect([await project.blockers(), await project.notes()]).toEqual([["paused"], ["1b"]]);

  onChange("auto");
  await textOf(bannerOf(page)).toContain("The next run will backfill it.");
  expect(await bannerOf(page).innerText()).not.toMatch(/syncs keep/i);
  await project.run();
  expect(await project.notes()).toEqual(["1a", "1b", "2c"]);
  await textOf(standingIn(page, "Entities")).toBe("Live");
});

test("a backfill that is paused, cancelled or killed is said to be so", async () => {
  const project = await (await createDailyProject()).deliver(1, 2);
  for (const number of [1, 2]) await project.fill(number, 2);
  const stoppedBy = (action) => {
    let stopping: Promise<unknown> | undefined;
    const connectors = intercepting(async (name, call) => {
      if (name === "stat") stopping ??= project.records().then(([{ id }]) => project.manage(action, id));
      await stopping;
      return call();
    }, "source");
    return project.tryRange(1, 2, {}, { connectors });
  };
  const paused = await stoppedBy("pause");
  await project.manage("cancel", paused.backfillId);
  await stoppedBy("cancel");
  const served = await serve(project);
  const page = await visit(served, "/transfers/sales");
  await textOf(standingIn(page, "Entities")).toBe("Backfill cancelled");
  await textOf(tableOf(page, "Runs")).toMatch(/Cancelled[\s\S]*Paused[\s\S]*Succeeded/);
  const again = await stoppedBy("pause");
  await textOf(standingIn(page, "Entities")).toBe("Backfill paused");
  expect(await project.amounts()).toBe("10:1 20:1");
  await project.manage("resume", again.backfillId);
  await page.close();
  await served.stop();

  await project.fill(3, 3);
  await runWithFault(project, "run", "crash", 3);
  const later = await visit(await serve(project), "/transfers/sales");
  await textOf(standingIn(later, "Entities")).toBe("Interrupted");
  await textOf(standingIn(later, "Runs")).toBe("Failed");
  await project.run();
  await textOf(standingIn(later, "Entities")).toBe("Live");
  expect(await project.amounts()).toBe("10:2 20:2 30:3");
});
