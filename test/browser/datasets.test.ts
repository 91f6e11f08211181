import { afterAll, expect } from "vitest";
import { createDatasetProject, ORDERS_YAML } from "../support/dataset-project.js";
import { serve } from "../support/served.js";
import { button, closeBrowser, link, test, textOf, visit } from "./browser.js";

afterAll(closeBrowser);

test("one edit of a dataset shows each customer that it affects, and one action backfills them", async () => {
  const project = await createDatasetProject();
  const served = await serve(project);
  const page = await visit(served, "/");
  const dialog = page.getByRole("dialog");
  const region = (name) => page.getByRole("region", { name, exact: true });
  await link(page, "Datasets").click();
  await textOf(page.getByRole("table", { name: "Datasets" })).toMatch(
    /orders\s+4 customers.*archived\s+Uses orders\s+1 customer.*unused\s+No one/s,
  );
  await link(page, "orders").click();
  await textOf(page.getByRole("table", { name: "Customers" })).toMatch(
    /acme\s+acme\s+Live.*initech\s+Through the dataset archived/s,
  );

  await link(page, "Edit").click();
  await page.getByLabel("YAML").fill(ORDERS_YAML.replace("open, paid", 'open, void, "<img src=x onerror=alert(1)>"'));
  await textOf(region("Wider access")).toMatch(/3 customers.*"void".*<img src=x.*acme\s+initech\s+hooli/s);
  await textOf(region("Withdrawn by the next run")).toContain('"paid"');
  await textOf(region("Backfill recommended")).toMatch(/2 customers.*acme\s+initech$/s);
  await textOf(region("Unaffected by a setting")).toMatch(/"where\.status"\.\s+globex$/);

  await button(page, "Save and backfill all").click();
  await textOf(dialog).toMatch(/Recommended \(2\).*expired data of "initech"\?.*Choose to keep or drop/s);
  await dialog.getByLabel("All (4)").check();
  await dialog.getByLabel("Start now").check();
  await dialog.getByLabel("Keep it").check();
  await textOf(dialog).toMatch(
    /Expired, and kept\s+1 file.*of 1 customer.*Left out as things are: 1 customer.*hooli\s+Blocked/s,
  );
  // What one customer's plan asks for isn't given to another that asks for something else.
  const sent = [];
  page.on("request", (one) => one.method() === "POST" && sent.push(one.postDataJSON()));
  await dialog.getByLabel("Adopt and replace").check();
  await button(dialog, "Start 4 customers").waitFor();
  await textOf(dialog).toMatch(/expired data of "initech"\?.*For "hooli"\./s);
  expect(
    sent.map(({ entities, keepExpired, adopt }) => [entities.map((one) => one.transfer), keepExpired, adopt]),
  ).toEqual([
    [["initech"], true, undefined],
    [["hooli"], undefined, true],
  ]);
  await dialog.getByLabel("Adopt and replace").uncheck();
  await button(dialog, "Start 3 customers").click();
  await textOf(dialog.getByRole("table", { name: "Results" })).toMatch(
    /hooli\s+Blocked.*acme\s+Starting\s+globex\s+Starting\s+initech\s+Starting/s,
  );

  const backfills = async () => (await served.api("GET", "/backfills?status=succeeded")).body.backfills.length;
  await expect.poll(backfills, { timeout: 30_000 }).toBe(6);
  const shares = [];
  for (const customer of ["acme", "globex", "initech", "hooli"]) shares.push(await project.rowsOf(customer));
  expect(shares).toEqual([["1,open", "2,void"], ["3"], ["5,open", "6,open"], ["theirs"]]);
});

test("a limited token sees and flags only its own customers, and can't edit", async () => {
  const project = await createDatasetProject();
  const served = await serve(project);
  const { token } = (await project.cli("token", "add", "own", "--role", "admin", "--transfer", "acme", "--json")).json;
  const page = await visit(served, "/datasets/orders", { token });
  const dialog = page.getByRole("dialog");
  await button(page, "Backfill all").click();
  await button(dialog, "Flag 1 customer").click();
  await textOf(dialog.getByRole("table", { name: "Results" })).toMatch(/acme\s+Backfills on next run/);
  expect(await page.locator("body").innerText()).not.toMatch(/globex|initech|hooli|Edit|YAML/);
  const { runs } = await project.engine().run({ transfers: ["acme", "globex"] });
  expect(runs.map(({ kind }) => kind)).toEqual(["backfill", "sync"]);
  expect(await project.rowsOf("acme")).toEqual(["1,open"]);
  await page.goto(`${served.url}/datasets/orders/edit`);
  await textOf(page.getByRole("main")).toContain("Only an admin of all transfers");
});
