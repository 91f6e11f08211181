import { afterAll, expect } from "vitest";
import { createAgedProject } from "../support/aged-project.js";
import { createDailyProject } from "../support/daily-project.js";
import { createProject } from "../support/project.js";
import { serve } from "../support/served.js";
import { intercepting } from "../support/share-faults.js";
import { button, closeBrowser, gone, link, test, textOf, visit } from "./browser.js";

afterAll(closeBrowser);

const COMMAND_OR_FLAG = /freshet [a-z]| --[a-z]/;
const bannerOf = (page) => page.getByRole("region", { name: "Backfill recommended for orders" });
const noticeOf = (page, title) => page.locator(".callout", { hasText: title });

/** Waits until the entity has this many runs that have ended, and nothing holds the share. */
async function runsEnd(served, count) {
  const ended = async () => {
    const { runs } = (await served.api("GET", "/transfers/sales/runs")).body;
    const [{ state }] = (await served.api("GET", "/transfers/sales")).body.entities;
    return state === "running" ? -1 : runs.filter(({ finishedAt }) => finishedAt).length;
  };
  await expect.poll(ended, { timeout: 30_000, interval: 300 }).toBe(count);
}

test("on a Delta share, a rollback names what it restores, and a dismissal offers to clear the flag", async () => {
  const project = await createProject({ to: "delta", primaryKeys: ["id"] });
  await project.put({ "a.csv": "id,region\n1,EU\n1,US\n" });
  await project.run();
  project.set({ primaryKeys: ["id", "region"] });
  await project.backfill();
  const served = await serve(project);
  const page = await visit(served, "/transfers/sales");
  const dialog = page.getByRole("dialog");

  await button(page, "Roll back").click();
  await textOf(dialog).toMatch(/This restores the generation that was built at .* UTC, and had 1 row when a backfill/);
  await button(dialog, "Roll back").click();
  await runsEnd(served, 3);
  expect(await project.rows()).toEqual(["1,US"]);

  await button(page, "Roll back").click();
  await textOf(dialog).toMatch(/takes back the last rollback, and so rolls forward\. It restores .* had 2 rows/);
  await button(dialog, "Roll forward").click();
  await runsEnd(served, 4);
  expect(await project.rows()).toEqual(["1,EU", "1,US"]);

  project.set({ primaryKeys: ["id"] });
  await project.flag();
  await button(bannerOf(page), "Clear the flag").waitFor();
  await button(bannerOf(page), "Dismiss").click();
  expect(await dialog.getByLabel("Clear the flag too").isChecked()).toBe(true);
  await dialog.getByLabel("Note").fill("No rebuild");
  await button(dialog, "Dismiss").click();
  await page.getByText("The recommendation was dismissed, and the flag was taken back.").waitFor();
  expect((await project.run()).kind).toBe("sync");
  expect(await project.rows()).toEqual(["1,EU", "1,US"]);

  // Without the page's offer, a dismissal says that the flag stays.
  project.set({ version: "2" });
  await project.flag();
  expect((await project.dismiss()).warnings).toEqual([
    "A backfill is still flagged, so the next run rebuilds. Take the flag back with `freshet backfill sales --entity orders --clear`.",
  ]);
});

test("an error or a blocker names the page's controls, the likeliest first, and consent takes its dialog", async () => {
  const project = await createProject({ pattern: "overwrite" });
  await project.put({ "a.csv": "id,amount\n1,10\n" });
  await project.run();
  await project.put({ "a.csv": "id,amount\n" });
  const [blocker] = (await project.attempt()).blockers;
  expect(blocker.message).toContain("run again with --allow-shrink");

  const served = await serve(project);
  const viewer = (await project.cli("token", "add", "vi", "--role", "viewer", "--json")).json.token;
  const watching = await visit(served, "/transfers/sales", { token: viewer });
  await textOf(noticeOf(watching, "This would empty")).not.toMatch(COMMAND_OR_FLAG);
  expect(await noticeOf(watching, "This would empty").getByRole("button").count()).toBe(0);
  await watching.close();

  const page = await visit(served, "/transfers/sales");
  const dialog = page.getByRole("dialog");
  await button(noticeOf(page, "This would empty"), "Run anyway").press("Enter");
  await textOf(dialog.getByRole("status")).toBe("Tick what you agree to.");
  expect(await project.rows()).toEqual(["1,10"]);
  await dialog.getByLabel("Allow the share to shrink").check();
  await button(dialog, "Run").click();
  await runsEnd(served, 3);
  expect(await project.rows()).toEqual([]);

  project.set({ pattern: "append" });
  await project.put({ "a.csv": "id,amount\n1,10\n" });
  await project.backfill();
  await project.put({ "b.csv": "id,amount\n2,<img src=x onerror=alert(1)>\n" });
  await project.attempt();
  const failure = noticeOf(page, "The last run failed");
  await textOf(failure).toMatch(/<img src=x.*If the value is a mistake, correct the file, or leave it out.*backfill/s);
  expect(await failure.locator(".button").allInnerTexts()).toEqual(["Edit globs", "Backfill now"]);
  await textOf(bannerOf(page)).toContain("correct the file or leave it out, and the next sync ends this");
  const buttons = await bannerOf(page).locator(".button").allInnerTexts();
  expect(buttons).toEqual(["Edit globs", "Run it now", "Backfill on next run", "Dismiss"]);
  await page.getByRole("radio", { name: "Events" }).check();
  await textOf(page.getByRole("table", { name: "Events" })).toContain("Backfill recommended");
  expect(await page.getByRole("main").innerText()).not.toMatch(COMMAND_OR_FLAG);
  await link(failure, "Edit globs").click();
  await page.getByRole("textbox", { name: "YAML" }).waitFor();
  expect(await project.rows()).toEqual(["1,10"]);

  await project.put({ "b.csv": "id,amount\n2,20\n" });
  await page.goBack();
  await button(bannerOf(page), "Run it now").click();
  await gone(bannerOf(page));
  await expect
    .poll(async () => (await served.api("GET", "/transfers/sales")).body.standing.code, { timeout: 30_000 })
    .toBe("live");
  expect([await project.rows(), await project.reasons()]).toEqual([["1,10", "2,20"], []]);
});

test("Backfill all shows its decision without scrolling", async () => {
  const project = await createAgedProject(11);
  project.edit(({ transfers: { sales } }) => {
    for (const name of ["b", "c", "d"]) sales.entities[name] = { ...sales.entities.orders };
  });
  await project.engine().run({});
  await project.removeDays(10, 10);

  const served = await serve(project);
  const page = await visit(served, "/transfers/sales", { viewport: { width: 1280, height: 800 } });
  const dialog = page.getByRole("dialog");
  await button(page, "Backfill all").click();
  await textOf(dialog.getByRole("status")).toBe("Choose to keep or drop the expired data.");
  const isInView = (element) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    return element.contains(document.elementFromPoint(x + width / 2, y + height - 2));
  };
  expect(await dialog.locator(".dialog-body").evaluate((body) => body.scrollHeight > body.clientHeight)).toBe(true);
  for (const text of ["Keep it", "Drop it", "Start now"])
    expect(await dialog.locator("label", { hasText: text }).evaluate(isInView), text).toBe(true);
  await dialog.getByText("Keep it").click();
  await button(dialog, "Backfill on next run").click();
  await gone(dialog);
  expect((await project.run()).kept.files).toBe(1);
  expect(await project.rows()).toHaveLength(22);
});

test("a leftover is purged from its notice, once the transfer's name is typed", async () => {
  const project = await createProject({ to: "local" });
  await project.put({ "a.csv": "id\n1\n" });
  await project.run();
  project.set({ target: "moved/" });
  await project.run();
  expect(Object.keys(await project.files())).toEqual(["a.csv"]);

  const page = await visit(await serve(project), "/");
  const dialog = page.getByRole("dialog");
  await textOf(noticeOf(page, "Left over")).not.toMatch(COMMAND_OR_FLAG);
  await button(noticeOf(page, "Left over"), "Purge").click();
  expect(await button(dialog, "Purge").isDisabled()).toBe(true);
  await dialog.getByRole("textbox").fill("sales");
  await button(dialog, "Purge").click();
  await gone(noticeOf(page, "Left over"));
  expect([await project.files(), await project.share.read("moved/")]).toEqual([{}, { "a.csv": "id\n1\n" }]);
});

test("a retired entity's exposure offers no prune, and reinstates it", async () => {
  const project = await createProject({ to: "local" });
  await project.put({ "a.csv": "id\n1\n", "b.csv": "id\n2\n" });
  await project.run();
  await project.engine().retire({ transfers: ["sales"] });
  project.set({ globs: ["*.csv", "!b.csv"] });
  expect((await project.status()).exposed.steps).toEqual([{ action: "shell", words: "run" }]);

  project.set({ globs: ["a.csv"] });
  const page = await visit(await serve(project), "/transfers/sales");
  const notice = noticeOf(page, "Consumers can read excluded data");
  await button(notice, "Reinstate").waitFor();
  expect(await notice.locator(".button").allInnerTexts()).toEqual(["Purge", "Reinstate"]);
  await button(notice, "Reinstate").click();
  await button(page.getByRole("dialog"), "Reinstate").click();
  await button(notice, "Prune").click();
  await button(page.getByRole("dialog"), "Remove it").click();
  await gone(notice);
  expect(Object.keys(await project.files())).toEqual(["a.csv"]);
});

test("a paused first build is resumed from its notice, and a failed range is retried from its own", async () => {
  const project = await createDailyProject();
  for (const number of [1, 2]) await project.fill(number, 1);
  let pausing: Promise<unknown> | undefined;
  const connectors = intercepting(async (name, call) => {
    if (name === "stat") pausing ??= project.records().then(([{ id }]) => project.manage("pause", id));
    await pausing;
    return call();
  }, "source");
  await project.attempt("backfill", {}, { connectors });
  const served = await serve(project);
  const page = await visit(served, "/transfers/sales");
  const standing = async () => (await served.api("GET", "/transfers/sales")).body.standing.code;
  await button(page, "Resume the backfill").click();
  await expect.poll(standing, { timeout: 30_000, interval: 300 }).toBe("live");
  expect(await project.amounts()).toBe("10:1 20:1");

  await project.corrupt(2);
  await project.tryRange(1, 2);
  await project.fill(2, 5);
  await button(noticeOf(page, "The last run failed"), "Retry the backfill").click();
  await button(page.getByRole("dialog"), "Retry the backfill").click();
  await expect.poll(standing, { timeout: 30_000, interval: 300 }).toBe("live");
  expect(await project.amounts()).toBe("10:1 20:5");
});
