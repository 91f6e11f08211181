import { readFileSync, writeFileSync } from "node:fs";
import { afterAll, expect } from "vitest";
import { createDailyProject, day } from "../support/daily-project.js";
import { createProject, daysAgo } from "../support/project.js";
import { sampleCases, sampleTests } from "../support/sample.js";
import { serve } from "../support/served.js";
import { button, closeBrowser, gone, link, test, textOf, visit } from "./browser.js";

sampleTests(2);

afterAll(closeBrowser);

const bannerOf = (page) => page.getByRole("region", { name: "Backfill recommended for orders" });

/** Runs the transfer from its page, and waits until nothing holds the share. */
async function runUntilCleared(page) {
  await button(page, "Run now").click();
  await gone(bannerOf(page));
  await textOf(page.getByRole("table", { name: "Runs" })).toMatch(/Succeeded\s+Backfill \(flagged\)/);
  await textOf(page.getByRole("table", { name: "Entities" })).toContain("Live");
}

test("editing primaryKeys raises the banner, and a flagged run clears it and rebuilds the table", async () => {
  const project = await createProject({ primaryKeys: ["id"] });
  await project.put({ "a.csv": "id,region,amount\n1,EU,10\n1,US,20\n2,EU,30\n" });
  await project.run();
  expect(await project.rows()).toEqual(["1,US,20", "2,EU,30"]);
  const file = project.path("freshet.yaml");
  writeFileSync(
    file,
    readFileSync(file, "utf8").replace(/ +primaryKeys:\n +- id/, "        # Why.\n        primaryKeys: [id]"),
  );

  const page = await visit(await serve(project), "/");
  await link(page, "sales").click();
  await link(page, "Edit").click();
  const field = page.getByRole("textbox", { name: "YAML" });
  const yaml = await field.inputValue();

  await field.fill(yaml.replace("primaryKeys", "primaryKey"));
  await textOf(page.getByRole("alert")).toMatch(/1 problem to fix.*Line \d+.*primaryKeys/s);
  expect(await button(page, "Save").isDisabled()).toBe(true);

  await field.fill(yaml.replace("[id]", "[id, region]"));
  await textOf(page.getByRole("region", { name: "If you save this" })).toContain("Backfill recommended");
  expect(await project.reasons()).toEqual([]);
  await button(page, "Save").click();
  await page.getByText("The config was saved.").waitFor();
  expect(readFileSync(file, "utf8")).toMatch(/# Why.\n +primaryKeys: \[id, region\]/);

  await link(page, "Transfers").first().click();
  await textOf(page.getByRole("table", { name: "Transfers" })).toContain("Backfill recommended");
  await link(page, "sales").click();
  const banner = bannerOf(page);
  await textOf(banner.locator("del")).toBe("[id]");
  await textOf(banner.locator("ins")).toBe("[id, region]");

  await button(banner, "Backfill on next run").click();
  await button(page.getByRole("dialog"), "Backfill on next run").click();
  await textOf(banner).toContain("The next run will backfill it.");
  await runUntilCleared(page);
  expect(await project.rows()).toEqual(["1,EU,10", "1,US,20", "2,EU,30"]);
  expect((await project.status()).backfill).toMatchObject({ recommended: false, onNextRun: false });
});

test.for(
  sampleCases(
    [
      { choice: "Keep it", fate: "Kept", rows: ["1,EU", "2,EU", "3,EU"] },
      { choice: "Drop it", fate: "Dropped", rows: ["3,EU"] },
    ],
    1,
  ),
)("with expired history, the backfill waits for a choice: $choice", async ({ choice, fate, rows }) => {
  const project = await createProject({ ttl: "10d", primaryKeys: ["id"] });
  for (const [id, age] of [20, 15, 2].entries())
    await project.put({ [`${age}.csv`]: `id,region\n${id + 1},EU\n` }, daysAgo(age));
  await project.run();
  await project.remove("20.csv", "15.csv");

  const page = await visit(await serve(project), "/transfers/sales/edit");
  const field = page.getByRole("textbox", { name: "YAML" });
  await field.fill((await field.inputValue()).replace(/( +)- id/, "$1- id\n$1- region"));
  await button(page, "Save").click();
  await page.getByText("The config was saved.").waitFor();
  await link(page, "sales").click();
  await textOf(page.getByRole("list", { name: "Legend" })).toMatch(/Would be lost\s+2/);

  await button(bannerOf(page), "Backfill on next run").click();
  const dialog = page.getByRole("dialog");
  await textOf(dialog.getByRole("figure")).toMatch(/holds 10 days \(TTL\).*2 days expired.*1 day reloaded/s);
  await textOf(dialog).toContain("Choose to keep or drop");
  expect(await button(dialog, "Backfill on next run").isDisabled()).toBe(true);

  await dialog.getByRole("radio", { name: choice }).check();
  await textOf(dialog.getByRole("figure")).toContain(fate);
  await button(dialog, "Backfill on next run").click();
  await gone(dialog);
  await runUntilCleared(page);
  expect(await project.rows()).toEqual(rows);
});

test("a range backfill is created past the gate, found, cancelled, and retried", async () => {
  const project = await (await createDailyProject()).deliver(1, 2, 3);
  await project.fill(2, 7);
  project.edit(({ transfers }) => Object.assign(transfers.sales, { schedule: "0 2 29 2 *" }));
  const page = await visit(await serve(project), "/backfills");
  await link(page, "New backfill").click();
  const verdict = page.getByRole("region", { name: "The gate's verdict" });

  await page.getByLabel("From", { exact: true }).fill(day(3));
  await page.getByLabel("To", { exact: true }).fill(day(2));
  await textOf(verdict).toContain("The range is reversed.");
  expect(await button(page, "Start the backfill").isDisabled()).toBe(true);

  await page.getByLabel("From", { exact: true }).fill(day(1));
  await page.getByLabel("Description").fill("Corrected amounts");
  await page.getByLabel("Start time").fill("2096-02-29T02:00");
  await button(verdict, "Start at Feb 29, 2096, 02:01 UTC").click();
  await page.getByLabel("Days to keep the previous data").fill("3");
  await textOf(verdict).toMatch(/Nothing blocks it.*2 slices to load/s);
  await button(page, "Schedule the backfill").click();
  await textOf(page.getByRole("table", { name: "Slices" })).toMatch(/09-01\s+Queued.*09-02\s+Queued/s);
  const [{ id, ...created }] = await project.records({ search: "Corrected" });
  expect(created).toMatchObject({
    status: "scheduled",
    startAt: "2096-02-29T02:01:00.000Z",
    overrides: { keepPreviousFor: "3d" },
  });

  await link(page, "Backfills").first().click();
  await page.getByRole("searchbox").fill("corrected");
  await gone(page.getByRole("cell", { name: "All history" }));
  await link(page, "sales.orders").click();
  await button(page, "Cancel").click();
  await button(page, "Cancel the backfill").click();
  await textOf(page.getByRole("table", { name: "Slices" })).toMatch(/09-01\s+Cancelled.*09-02\s+Cancelled/s);
  expect((await project.record(id)).status).toBe("cancelled");
  expect(await project.amounts()).toBe("10:1 20:1 30:1");

  await button(page, "Retry").click();
  await button(page, "Retry the backfill").click();
  await textOf(page.getByRole("table", { name: "Slices" })).toMatch(/09-01\s+Queued.*09-02\s+Queued/s);
});

test("Backfill all can be flagged, taken back, started now and rolled back", async () => {
  const project = await createProject({ to: "local" });
  await project.put({ "a.csv": "old" });
  await project.run();
  await project.put({ "a.csv": "newer" });
  const page = await visit(await serve(project), "/transfers/sales");
  const dialog = page.getByRole("dialog");

  await button(page, "Backfill all").click();
  await button(dialog, "Backfill on next run").click();
  await button(page, "Clear the flag").click();
  await gone(button(page, "Clear the flag"));
  expect((await project.status()).backfill.onNextRun).toBe(false);

  await button(page, "Backfill all").click();
  await dialog.getByRole("radio", { name: "Start now" }).check();
  await button(dialog, "Start the backfill").click();
  await textOf(page.getByRole("table", { name: "Runs" })).toMatch(/Succeeded\s+Backfill \(requested\)/);
  expect(await project.files()).toEqual({ "a.csv": "newer" });

  await button(page, "Roll back").click();
  await button(dialog, "Roll back").click();
  await textOf(page.getByRole("table", { name: "Runs" })).toMatch(/Succeeded\s+Rollback/);
  expect(await project.files()).toEqual({ "a.csv": "old" });
});
