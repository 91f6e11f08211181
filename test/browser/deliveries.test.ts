import { readFileSync } from "node:fs";
import type { Route } from "playwright-core";
import { afterAll, expect } from "vitest";
import { openTokens } from "../../src/index.js";
import { createProject } from "../support/project.js";
import { serve } from "../support/served.js";
import { button, closeBrowser, gone, link, test, textOf, visit } from "./browser.js";

afterAll(closeBrowser);

const MARKUP = "<img src=x onerror=alert(1)>.csv";

test("a file and a sync are undone and delivered again, and the receipts say so", async () => {
  const project = await createProject({ where: { region: ["EU", "=1+1"] } });
  await project.put({ "a.csv": "id,region\n1,EU\n2,EU\n3,EU\n4,US\n" });
  await project.run();
  await project.put({ [MARKUP]: "id,region\n5,EU\n" });
  await project.run();
  await project.put({ "c.csv": "id,region\n6,EU\n7,EU\n" });
  await project.run();
  const page = await visit(await serve(project), "/");
  const dialog = page.getByRole("dialog");
  const confirm = async (label, forecast) => {
    await textOf(dialog).toContain(forecast);
    await button(dialog, label).click();
    await gone(dialog);
  };
  await textOf(page.getByRole("main")).toMatch(/The archive holds [\d.]+ kB/);
  await link(page, "sales").click();

  await button(page.getByRole("table", { name: "Runs" }), "Undo")
    .first()
    .click();
  const sent = page.waitForRequest((one) => one.url().endsWith("/undos") && !one.postDataJSON().dryRun);
  await confirm("Undo", "would be undone: 2 rows out, 0 rows in");
  expect((await sent).postDataJSON().fingerprint).toBe((await project.status()).fingerprint);
  expect(await project.rows()).toEqual(["1,EU", "2,EU", "3,EU", "5,EU"]);

  await page.getByRole("radio", { name: "Source files" }).check();
  await page.getByLabel("Search files").fill("IMG");
  await gone(button(page, "Undo a.csv"));
  await button(page, `Undo ${MARKUP}`).click();
  await confirm("Undo", "1 row out");
  expect(await project.rows()).toEqual(["1,EU", "2,EU", "3,EU"]);

  const undone = page.getByRole("region", { name: "Undone" }).getByRole("listitem");
  await button(undone.filter({ hasText: MARKUP }), "Deliver again").click();
  await confirm("Deliver again", "would be delivered again: 0 rows out, 1 row in");
  expect(await project.rows()).toEqual(["1,EU", "2,EU", "3,EU", "5,EU"]);
  await expect.poll(() => undone.count()).toBe(1);
  expect(await page.locator("main img").count()).toBe(0);

  await page.getByRole("radio", { name: "Receipts" }).check();
  await textOf(page.getByRole("table", { name: "Receipts" }).getByRole("row").nth(1)).toMatch(/Undo.*1\s+0\s+0\s+4\s/s);
  const [file] = await Promise.all([page.waitForEvent("download"), button(page, "Download CSV").click()]);
  expect(file.suggestedFilename()).toBe("receipts-sales-orders.csv");
  const lines = readFileSync(await file.path(), "utf8")
    .trimEnd()
    .split("\r\n")
    .slice(1);
  expect(lines.map((line) => /"(\w+)","rows",([\d,]+),"/.exec(line).slice(1).join(" "))).toEqual([
    "backfill 3,0,0,3",
    "sync 1,0,0,4",
    "sync 2,0,0,6",
    "undo 0,0,2,4",
    "undo 0,0,1,3",
    "undo 1,0,0,4",
  ]);
});

test("an admin counts and erases rows, and neither the browser nor the record keeps the value", async () => {
  const project = await createProject({ to: "delta" });
  await project.put({ "a.csv": "id,email\n1,ann@example.com\n2,bob@example.com\n3,cy@example.com\n" });
  await project.run();
  const served = await serve(project);
  const page = await visit(served, "/", { expects: /400/ });
  const dialog = page.getByRole("dialog");
  await link(page, "Erasures").click();
  await button(page, "Erase rows").click();
  await dialog.getByLabel("Column", { exact: true }).fill("emial");
  await dialog.getByLabel("Values").fill("ann@example.com\ncy@example.com\n");
  await button(dialog, "Count the rows").click();
  await textOf(dialog.getByRole("alert")).toContain('"email"');
  await dialog.getByLabel("Column", { exact: true }).fill("email");

  // A count of other values than the fields have by the time it comes isn't offered for confirmation.
  await dialog.getByLabel("Values").fill("bob@example.com");
  const held = new Promise<Route>((resolve) => void page.route("**/erasures", resolve, { times: 1 }));
  await button(dialog, "Count the rows").click();
  await dialog.getByLabel("Values").fill("ann@example.com\ncy@example.com\n");
  await (await held).continue();
  await dialog.locator("[type=submit]:not([aria-busy=true])").waitFor();
  await dialog.getByLabel("Column", { exact: true }).press("Enter");

  await page.getByRole("heading", { name: "Erase 2 rows from shares" }).waitFor();
  expect(await button(dialog, "Erase").isDisabled()).toBe(true);
  expect(await project.rows()).toHaveLength(3);
  await dialog.getByRole("checkbox").check();
  await button(dialog, "Erase").click();
  await textOf(page.getByRole("dialog", { name: "Erasure by email" })).toMatch(
    /Finished.*sales\.orders.*Erased\s+2\s+2/s,
  );
  expect(await project.rows()).toEqual(["2,bob@example.com"]);
  const kept = await page.evaluate(() => [
    location.href,
    { ...localStorage },
    { ...sessionStorage },
    document.body.innerHTML,
  ]);
  expect(JSON.stringify(kept)).not.toContain("ann@");

  const { token } = openTokens({ config: project.path("freshet.yaml") }).add("olga", "operator");
  const operator = await visit(served, "/erasures", { token });
  await operator.getByText("There is no such page").waitFor();
  expect(await link(operator, "Erasures").count()).toBe(0);
});

test("a failed check and overdue data are shown, and the share stays as it was", async () => {
  const project = await createProject({ expect: { notNull: ["price"], newDataEvery: "1h" } });
  const threeHoursAgo = Date.now() - 3 * 3_600_000;
  await project.put({ "a.csv": "id,price\n1,5\n" }, new Date(threeHoursAgo));
  await project.attempt("run", {}, { now: () => threeHoursAgo });
  await project.put({ "b.csv": "id,price\n2,\n" });
  const page = await visit(await serve(project), "/transfers/sales");
  await button(page, "Run now").click();
  await textOf(page.getByRole("main")).toMatch(/expect.notNull/);
  await textOf(page.getByRole("main")).toMatch(
    /No new data has come.*Last new data\s+3 hr ago\s+Counts as overdue\s+2 hr ago/s,
  );
  expect(await project.rows()).toEqual(["1,5"]);
});
