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
  const page = await visit(served, "/", { expects: /400/ });
  const dialog = page.getByRole("dialog");
  await link(page, "Recipients").click();
  await textOf(page.getByRole("table", { name: "Shares" })).toContain("acme.sales.orders");

  await button(page, "New recipient").click();
  await dialog.getByLabel("Name").fill("<b>");
  await button(dialog, "Add recipient").click();
  await textOf(dialog.getByRole("alert")).toContain('can\'t be named "<b>"');
  await dialog.getByLabel("Name").fill("Acme Ltd");
  await button(dialog, "Add recipient").click();
  const [file] = await Promise.all([page.waitForEvent("download"), button(dialog, "Download profile").click()]);
  expect(file.suggestedFilename()).toBe("Acme Ltd.share");
  const client = sharingClient(JSON.parse(readFileSync(await file.path(), "utf8")));
  expect(await client.files()).toHaveLength(1);
  await button(dialog, "Done").click();
  await textOf(page.getByRole("table", { name: "Recipients" })).toMatch(/Acme Ltd\s+Added by admin\s+acme\s+Active/);

  await button(page, "Revoke Acme Ltd").click();
  await button(dialog, "Revoke").click();
  await gone(page.getByRole("table", { name: "Recipients" }));
  await textOf(page.getByRole("table", { name: "Access log" })).toMatch(/Query of acme.sales.orders.*1 file.*Served/s);
  expect((await client("/shares")).status).toBe(401);
});
