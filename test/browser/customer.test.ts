import Database from "better-sqlite3";
import { afterAll, expect } from "vitest";
import { DAY } from "../../src/domain/duration.js";
import { openTokens } from "../../src/index.js";
import { createProject } from "../support/project.js";
import { serve } from "../support/served.js";
import { button, closeBrowser, link, test, textOf, visit } from "./browser.js";

afterAll(closeBrowser);

const HTML = "<img src=x onerror=alert(1)>";

async function start() {
  const project = await createProject({ pattern: "merge", primaryKeys: ["id"] });
  await project.put({ "1.csv": `id,region,${HTML}\n9007199254740993,eu,${HTML}\n2,us,\n` });
  await project.run();
  const served = await serve(project);
  const tokenFor = (name, role) => openTokens({ config: project.path("freshet.yaml") }).add(name, role).token;
  return { project, served, tokenFor };
}

test("an admin sees the share's rows as text, and what an edit changes in them, and an operator sees none", async () => {
  const { project, served, tokenFor } = await start();
  const page = await visit(served, "/transfers/sales");
  await link(page, "See as the customer").click();
  const rows = page.getByRole("region", { name: "The rows of orders" });
  await textOf(rows).toMatch(/id\s+BIGINT\s+region\s+VARCHAR\s+<img src=x.*9007199254740993\s+eu\s+<img src=x/s);
  await textOf(rows).toMatch(/2\s+us\s+NULL/);

  await page.goto(`${served.url}/transfers/sales/edit`);
  const field = page.getByRole("textbox", { name: "YAML" });
  const saved = await field.inputValue();
  await field.fill(saved.replace("- id", "- id\n      - regoin"));
  await textOf(page.getByRole("alert")).toMatch(
    /Line 9.*No such column in the source: "regoin". Did you mean "region"\?/s,
  );
  expect(await button(page, "Save").isDisabled()).toBe(true);

  await field.fill(saved.replace("- id", "- id\n    where: { region: [us] }\n    exclude: [region]"));
  const effect = page.getByRole("region", { name: "For the customer, on the next run" });
  await textOf(effect).toMatch(/Removed\s+region.*1 row goes.*9007199254740993\s+eu\s+<img src=x/s);
  expect(await project.rows()).toHaveLength(2);
  await button(page, "Save").click();
  await page.getByText("No changes").waitFor();
  await project.run();
  expect(await project.rows()).toEqual(["2,"]);

  const operator = await visit(served, "/transfers/sales/customer", { token: tokenFor("op", "operator") });
  await textOf(operator.getByRole("main")).toContain("Only an admin can see a share's rows.");
});

test("a draft outlasts a reload, but isn't saved over a newer edit, or shown under another token", async () => {
  const { project, served, tokenFor } = await start();
  const page = await visit(served, "/transfers/sales/edit");
  const field = page.getByRole("textbox", { name: "YAML" });
  const draft = `# Mine\n${await field.inputValue()}`;
  await field.fill(draft);
  await page.reload();
  expect(await field.inputValue()).toBe(draft);

  project.set({ version: "theirs" });
  await page.reload();
  await textOf(page.getByRole("alert")).toContain("Someone else has edited this transfer");
  expect([await field.inputValue(), await button(page, "Save").isDisabled()]).toEqual([draft, true]);

  // As if another tab had signed in while this one was on another site.
  await page.evaluate((token) => localStorage.setItem("freshet.token", token), tokenFor("other", "admin"));
  await page.reload();
  expect(await field.inputValue()).toMatch(/^source:.*theirs/s);
  expect(await page.evaluate(() => JSON.stringify(sessionStorage))).not.toContain("Mine");
});

test("a duration over the limit is refused everywhere, and one that was stored leaves the status whole", async () => {
  const { project, served } = await start();
  const page = await visit(served, "/backfills/new?transfer=sales");
  await page.getByLabel("All history").check();
  await page.getByLabel("Days to keep the previous data").fill("99999999999");
  await textOf(page.getByRole("main")).toContain("Keep the previous data for at most 100000 days.");
  const set = { keepPreviousFor: "99999999999d" };
  const refused = await served.api("POST", "/transfers/sales/backfills", { mode: "full", set });
  expect([refused.status, refused.body.error.message]).toEqual([400, expect.stringContaining("Use 100000d or less")]);

  await project.backfill({ set: { keepPreviousFor: "1d" } });
  const state = new Database(project.path(".freshet/state.db"));
  state.exec(
    "UPDATE backfills SET terms = json_set(terms, '$.settings.backfill.keepPreviousFor', 99999999999 * 86400000)",
  );
  state.close();
  const { error, previous } = await project.status();
  expect([error, Math.round((Date.parse(previous.until) - Date.now()) / DAY)]).toEqual([undefined, 100_000]);
  expect(await project.rows()).toHaveLength(2);
});
