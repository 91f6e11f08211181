import { afterAll, expect } from "vitest";
import { createDailyProject, day } from "../support/daily-project.js";
import { serve } from "../support/served.js";
import { button, closeBrowser, gone, link, test, textOf, visit } from "./browser.js";

afterAll(closeBrowser);

const cell = (page, number: number, standing: string) => button(page, `${day(number)}: ${standing}`);

test("drifted days of a PostgreSQL view are marked, and each leaves the banner once it is repaired or backfilled", async () => {
  const project = await createDailyProject({ from: "postgres", to: "postgres", primaryKeys: ["id"] });
  await project.deliver(1, 2, 3, 4);
  await project.share.execute(`DELETE FROM orders WHERE id = 10; UPDATE orders SET amount = 7 WHERE id IN (20, 30)`);
  const page = await visit(await serve(project), "/transfers/sales");
  const [dialog, panel] = [page.getByRole("dialog"), page.getByRole("region", { name: "orders", exact: true })];
  const banner = page.getByRole("region", { name: "Backfill recommended for orders" });
  await textOf(panel).toMatch(/Last proved equal to the source\s+.*by a full backfill/);

  await button(panel, "Verify").click();
  await button(dialog, "Verify").click();
  await textOf(dialog).toContain("Found: 1 row missing, 2 rows changed.");
  await button(dialog, "Close").click();
  await textOf(page.getByRole("list", { name: "Legend" })).toMatch(/Present\s+1\s+Drifted\s+3/);

  await cell(page, 1, "Drifted").click();
  await textOf(panel).toContain("Verify found 1 row missing.");
  await button(panel, "Repair this day").click();
  await textOf(dialog).toMatch(/from the source\s+Every row.*Only the rows that differ.*found 1 row missing/s);
  await button(dialog, "Verify and repair").click();
  await textOf(dialog).toContain(`Repaired: the share matches the source in ${day(1)}`);
  await button(dialog, "Close").click();
  await cell(page, 1, "Present").waitFor();
  await textOf(banner).toContain(`2 rows changed, in ${day(2)} to ${day(3)}.`);
  expect(await project.amounts()).toBe("10:1 20:7 30:7 40:1");

  await cell(page, 2, "Drifted").click();
  await link(panel, "Backfill this day").click();
  await textOf(page.getByRole("main")).toContain("Reads those slices of the source, and writes the rows that differ");
  await button(page, "Start the backfill").click();
  await textOf(page.getByRole("table", { name: "Slices" })).toContain("Succeeded");
  await link(page, "sales.orders").click();
  await textOf(banner).toContain(`1 row changed, in ${day(3)}.`);
  expect(await project.amounts()).toBe("10:1 20:1 30:7 40:1");

  await button(banner, "Repair").click();
  await button(dialog, "Verify and repair").click();
  await gone(banner);
  await cell(page, 3, "Present").waitFor();
  await textOf(panel).toMatch(/Last proved equal to the source\s+.*by Verify/);
  expect([await project.amounts(), await project.reasons()]).toEqual(["10:1 20:1 30:1 40:1", []]);
});

test("the range form says what is so, outlasts a reload, and its backfill shows as scheduled", async () => {
  const project = await (await createDailyProject({ to: "postgres" })).deliver(1, 2, 3);
  await project.put({ [`dt=${day(2)}/b.csv`]: `id,placed,amount\n21,${day(2)},1\n` });
  await project.run();
  await project.remove(`dt=${day(1)}/a.csv`, `dt=${day(2)}/b.csv`);
  await project.fill(4, 1);
  const page = await visit(await serve(project), "/transfers/sales", { viewport: { width: 1280, height: 800 } });
  const verdict = page.getByRole("region", { name: "The gate's verdict" });
  const field = (name: string) => page.getByLabel(name, { exact: true });

  await cell(page, 4, "Not delivered").click();
  await link(page, "Backfill this day").click();
  await textOf(verdict).toMatch(/Reads 1 file from the source.*1 slice to load/s);

  await field("From").fill(day(1));
  await field("To").fill(day(1));
  await textOf(verdict.getByRole("status")).toBe("There is nothing to load.");
  expect(await verdict.getByRole("radio").count()).toBe(0);

  await field("To").fill(day(2));
  await verdict.getByRole("radio", { name: "Drop it" }).check();
  await textOf(verdict).toContain("Reads 1 file from the archive and none from the source");
  await button(page, "Start the backfill").click();
  await textOf(page.getByRole("table", { name: "Slices" })).toMatch(/09-01\s+Expired.*09-02\s+Succeeded/s);
  expect(await project.amounts()).toBe("10:1 20:1 30:1");

  const { backfillId } = await project.tryRange(3, 3, { at: "2096-01-01T00:00Z" });
  const description = `<img src=x onerror=alert(1)> ${"long ".repeat(400)}${"x".repeat(400)}`;
  await page.goto(new URL(`/backfills/new?from=${day(3)}&to=${day(3)}`, page.url()).href);
  await textOf(verdict).toContain("overlaps this one");
  await project.manage("cancel", backfillId);
  await textOf(verdict).toContain("Nothing blocks it");

  await page.getByLabel("Description").fill(description);
  await page.getByLabel("Start time").fill("2020-01-01T02:00");
  await textOf(verdict).toContain("The start time, 2020-01-01T02:00:00Z, has passed");
  await page.reload();
  await textOf(verdict.getByRole("status")).toBe("It is blocked.");
  await page.getByLabel("Start time").fill("2096-02-29T02:00");
  await button(page, "Schedule the backfill").click();
  await link(page, "sales.orders").click();
  await cell(page, 3, "Scheduled").click();
  await textOf(page.getByRole("main")).toContain("It starts at Feb 29, 2096, 02:00 UTC.");
  expect(await project.records({ statuses: ["scheduled"] })).toMatchObject([{ from: day(3), description }]);

  await project.range(1, 1);
  await link(page, "Backfills").first().click();
  const list = page.getByRole("table", { name: "Backfills" });
  await textOf(list).toMatch(/Nothing to load.*<img src=x.*Scheduled\s+Feb 29, 2096/s);
  expect((await list.getByRole("row", { name: /<img/ }).boundingBox())?.height).toBeLessThan(120);
  expect(await project.amounts()).toBe("10:1 20:1 30:1");
});
