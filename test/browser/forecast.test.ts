import { afterAll, expect } from "vitest";
import { createAgedProject } from "../support/aged-project.js";
import { serve } from "../support/served.js";
import { button, closeBrowser, test, textOf, visit } from "./browser.js";

afterAll(closeBrowser);

const bannerOf = (page) => page.getByRole("region", { name: "Backfill recommended for orders" });
const REFUSED = /status of 409/;

test("the banner and the dialog say what goes, why, and that the source no longer has it", async () => {
  const project = await createAgedProject(30);
  await project.removeDays(10, 29);
  await project.removeDays(3, 5);
  project.set({ globs: ["new/**"] });
  const { forecast } = (await project.status()).backfill;

  const page = await visit(await serve(project), "/transfers/sales");
  await textOf(bannerOf(page)).toMatch(/covering 20 days\. The source no longer has any of this/);
  const shown = (await bannerOf(page).innerText()).toLowerCase();
  for (const { text } of forecast.filter(({ topic }) => topic !== "nextExpiry"))
    expect(shown).toContain(text.toLowerCase());

  await button(bannerOf(page), "Backfill on next run").click();
  const dialog = page.getByRole("dialog");
  await textOf(dialog).toMatch(
    /20 days with data removed as excluded\s+3 days with data removed as deleted\s+7 days reloaded/,
  );
  await textOf(dialog).toMatch(/Rows afterwards\s+14\. The share has 60 rows now/);
});

test("a dialog that was opened before an edit doesn't act on that edit", async () => {
  const project = await createAgedProject(2, { primaryKeys: ["id"] });
  project.set({ version: "2" });
  const page = await visit(await serve(project), "/transfers/sales", { expects: REFUSED });
  const dialog = page.getByRole("dialog");

  await button(bannerOf(page), "Dismiss").click();
  await dialog.getByLabel("Note").fill("Only the label");
  project.set({ primaryKeys: ["age"] });
  await textOf(bannerOf(page)).toContain("primaryKeys");
  await button(dialog, "Dismiss").click();
  await textOf(dialog).toContain("The definition has changed since you saw it");
  await button(dialog, "Cancel").click();

  await button(bannerOf(page), "Backfill on next run").click();
  await textOf(dialog).toMatch(/Rows afterwards\s+2\./);
  project.set({ version: "3" });
  await button(dialog, "Backfill on next run").click();
  await textOf(dialog).toContain("The definition has changed since you saw it");
  // Planning again for another choice doesn't count as having seen the edit.
  await dialog.getByRole("radio", { name: "Start now" }).check();
  await textOf(dialog.getByRole("status")).toBe("It is blocked.");

  expect(await project.reasons()).toEqual(["primaryKeys", "version"]);
  expect((await project.status()).backfill.onNextRun).toBe(false);
  expect(await project.rows()).toHaveLength(4);
});
