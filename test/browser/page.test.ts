import { appendFileSync } from "node:fs";
import { afterAll, expect } from "vitest";
import { openTokens } from "../../src/index.js";
import { createDailyProject, day } from "../support/daily-project.js";
import { createProject } from "../support/project.js";
import { sampleTests } from "../support/sample.js";
import { serve } from "../support/served.js";
import { button, closeBrowser, gone, link, test, textOf, visit } from "./browser.js";

sampleTests(3);

afterAll(closeBrowser);

test("a file's name is text, in the entity's error and in the run's", async () => {
  const name = "<img src=x onerror=alert(1)>.csv";
  const project = await createProject();
  await project.put({ "a.csv": "id,amount\n1,10\n" });
  await project.run();
  await project.put({ [name]: 'id,amount\n2,20\n3,too,many\n4,"' });

  const page = await visit(await serve(project), "/transfers/sales");
  await button(page, "Run now").click();
  await textOf(page.getByRole("alert")).toContain(name);
  await button(page.getByRole("row", { name: "Failed Sync" }), "Log").click();
  await textOf(page.getByRole("log")).toContain("sync failed");
  await textOf(page.getByRole("dialog")).toContain(name);
  expect(await page.locator("main img").count()).toBe(0);
});

test("a viewer signs in, sees no controls, and is signed out when the token is revoked", async () => {
  const project = await (await createDailyProject()).deliver(1, 3);
  project.set({ version: "2" });
  const { token } = (await project.cli("token", "add", "vera", "--role", "viewer", "--json")).json;
  const page = await visit(await serve(project), "/transfers/sales", { token: null, expects: /status of 401/ });

  await page.getByLabel("Token").fill("not-a-token");
  await button(page, "Sign in").click();
  await textOf(page.getByRole("alert")).toContain("That token isn't valid");
  await page.getByLabel("Token").fill(token);
  await button(page, "Sign in").click();

  await page.getByRole("region", { name: "Backfill recommended for orders" }).waitFor();
  await button(page, `${day(2)}: Gap`).waitFor();
  await button(page, "Log").waitFor();
  const controls = () => page.locator("main :is(button, a):not([data-slice])").allInnerTexts();
  expect(await controls()).toEqual(["Transfers", "orders", "Log"]);
  await link(page, "Backfills").click();
  await link(page, "sales.orders").click();
  await page.getByRole("heading", { name: "Frozen definition" }).waitFor();
  expect(await controls()).toEqual(["Backfills", "sales.orders"]);

  await project.cli("token", "revoke", "vera");
  await textOf(page.getByRole("alert")).toContain("It may have been revoked");
  expect(await page.evaluate(() => JSON.stringify(localStorage))).not.toContain(token);
});

test("the keyboard alone reaches a slice and dismisses a gap", async () => {
  const project = await (await createDailyProject()).deliver(1, 3);
  const served = await serve(project, "--read-only-config");
  const page = await visit(served, "/transfers/sales");
  const focused = () => page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent);

  await button(page, `${day(3)}: Present`).focus();
  expect(page.url()).toBe(`${served.url}/transfers/sales`);
  await page.keyboard.press("ArrowLeft");
  expect(await focused()).toBe(`${day(2)}: Gap`);
  await button(page, "Dismiss gap").waitFor();
  for (const key of ["Tab", "Tab", "Enter", "Escape"]) await page.keyboard.press(key);
  await gone(page.getByRole("dialog"));
  expect(await focused()).toBe("Dismiss gap");
  await page.keyboard.press("Enter");
  await page.keyboard.type("A holiday\n");
  await button(page, `${day(2)}: Dismissed gap`).waitFor();
  expect((await project.status()).dismissedGaps).toEqual([{ slice: day(2), note: "A holiday" }]);
  await page.getByRole("radio", { name: "Events" }).check();
  await textOf(page.getByRole("row", { name: /Gap dismissed/ })).toContain(day(2));

  await link(page, "View YAML").click();
  expect(await page.getByRole("textbox", { name: "YAML" }).isEditable()).toBe(false);
});

test("it says when another edit came first, when the config is broken, and when the service is gone", async () => {
  const project = await createProject();
  const served = await serve(project);
  const page = await visit(served, "/transfers/sales/edit", { expects: /Failed to load resource/ });
  const field = page.getByRole("textbox", { name: "YAML" });
  await field.fill(`# Mine\n${await field.inputValue()}`);
  project.set({ version: "theirs" });
  await textOf(page.getByRole("alert")).toContain("Someone else has edited");
  expect(await button(page, "Save").isDisabled()).toBe(true);
  expect(await field.inputValue()).toContain("# Mine");
  await button(page, "Discard mine and load theirs").click();
  expect(await field.inputValue()).toContain("theirs");

  await link(page, "Transfers").first().click();
  appendFileSync(project.path("freshet.yaml"), "nonsense: true\n");
  await textOf(page.getByRole("alert")).toMatch(/config file is broken.*freshet\.yaml:\d+ nonsense/s);
  await served.stop();
  await page.getByText("No contact with the service").waitFor();
  await textOf(page.getByRole("table", { name: "Transfers" })).toContain("sales");
});

test("an admin whose token is limited reads the YAML, and isn't offered an edit that would be refused", async () => {
  const project = await createProject();
  const { token } = openTokens({ config: project.path("freshet.yaml") }).add("lim", "admin", ["sales"]);
  const page = await visit(await serve(project), "/transfers/sales", { token });
  await link(page, "View YAML").click();
  await page.getByText("this token is limited").waitFor();
  expect(await page.getByRole("textbox", { name: "YAML" }).isEditable()).toBe(false);
});

test("excluded data is announced after a dismissal too, and pruned from the page", async () => {
  const project = await createProject();
  await project.put({ "a.csv": "id,region\n1,EU\n2,UK\n" });
  await project.run();
  project.set({ where: { region: "EU" } });
  await project.dismiss();
  const page = await visit(await serve(project), "/transfers/sales");
  await textOf(page.getByRole("alert")).toContain("still readable in the share: 1 row");
  await button(page, "Prune").click();
  await button(page, "Remove it").click();
  await gone(page.getByRole("alert"));
  expect(await project.rows()).toEqual(["1,EU"]);
});
