import { readFileSync } from "node:fs";
import { afterAll, expect } from "vitest";
import { sharingClient } from "../support/delta/sharing.js";
import { createProject } from "../support/project.js";
import { serve } from "../support/served.js";
import { button, closeBrowser, gone, link, test, textOf, visit } from "./browser.js";

afterAll(closeBrowser);

test("an admin adds a recipient, downloads a profile that works, sees its requests and revokes it", async () => {
  const project = await createProject({ to: "delta" });
  await project.put({ "1.csv": "id\n1\n" });
  await project.run();
  const served = await serve(project);
  const page = await visit(served, "/", { expects: /400|401/ });
  const dialog = page.getByRole("dialog");
  const recipients = page.getByRole("table", { name: "Recipients" });
  await link(page, "Recipients").click();
  await textOf(page.getByRole("table", { name: "Shares" })).toContain("acme.sales.orders");

  await button(page, "New recipient").click();
  await dialog.getByLabel("Name").fill("<b>");
  await button(dialog, "Add recipient").click();
  await textOf(dialog.getByRole("alert")).toContain('can\'t be named "<b>"');

  const posts = [];
  page.on("request", (request) => request.method() === "POST" && posts.push(request.url()));
  await dialog.getByLabel("Name").fill("Acme Ltd");
  await dialog.locator("form").evaluate((form) => [form.requestSubmit(), form.requestSubmit()]);
  await page.keyboard.press("Escape");
  await button(dialog, "Download profile").waitFor();
  for (const key of ["Escape", "Escape", "Escape"]) await page.keyboard.press(key);
  await textOf(dialog.getByRole("alert")).toContain("You haven't downloaded it");
  const [file] = await Promise.all([page.waitForEvent("download"), page.keyboard.press("Enter")]);
  expect([file.suggestedFilename(), posts.length]).toEqual(["Acme Ltd.share", 1]);
  const client = sharingClient(JSON.parse(readFileSync(await file.path(), "utf8")));
  expect(await client.files()).toHaveLength(1);
  await page.keyboard.press("Escape");
  await gone(dialog);
  await textOf(recipients).toMatch(/Acme Ltd\s+Added by admin\s+acme\s+Active/);

  await page.goto(`${served.url}/recipients#token=freshet_wrong`);
  await page.getByText("you stay signed in as before").waitFor();
  await project.engine().retire({ transfers: ["sales"] }, { purge: true });
  await textOf(recipients).toContain("Nothing to read");

  await button(page, "Revoke Acme Ltd").click();
  await button(dialog, "Revoke").click();
  await gone(recipients);
  await page.getByLabel("Recipient", { exact: true }).selectOption("Acme Ltd");
  await textOf(page.getByRole("table", { name: "Access log" })).toMatch(/Query of acme.sales.orders.*1 file.*Served/s);
  expect((await client("/shares")).status).toBe(401);
});
