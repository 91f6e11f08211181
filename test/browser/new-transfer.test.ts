import { appendFileSync, readFileSync } from "node:fs";
import { afterAll, expect } from "vitest";
import { hasOpenssl } from "../support/certificate.js";
import { POSTGRES } from "../support/postgres/kinds.js";
import { createProject } from "../support/project.js";
import { serve } from "../support/served.js";
import { startTlsProxy } from "../support/tls-proxy.js";
import { button, closeBrowser, link, test, textOf, visit } from "./browser.js";

afterAll(closeBrowser);

const MARKUP = "<img src=x onerror=alert(1)>";
const field = (within, name) => within.getByLabel(name, { exact: true });

async function runNow(page, served, transfer) {
  await button(page, "Run now").click();
  const last = async () => (await served.api("GET", `/transfers/${transfer}/runs`)).body.runs[0]?.status;
  await expect.poll(last, { timeout: 30_000 }).toBe("succeeded");
}

test("behind a TLS proxy, an admin adds a transfer from a folder, and runs it", async ({ skip }) => {
  skip(!hasOpenssl);
  const project = await createProject();
  const proxy = await startTlsProxy();
  project.edit((config) => Object.assign(config, { publicUrl: proxy.url }));
  const config = () => readFileSync(project.path("freshet.yaml"), "utf8");
  await project.source.put("people/1.csv", `id,version,team,"${MARKUP}"\n1,2,a: b,x\n1,1,a: b,y\n2,1,other,z\n`);
  await project.source.put("people/notes.txt", "Not data\n");
  const served = await serve(project);
  proxy.target = served.url;
  expect(served.signIn).toBe(`${proxy.url}/#token=${served.token}`);

  // The test fails if the page asks anything of another origin than the proxy's.
  const page = await visit({ ...served, url: proxy.url }, "/", { ignoreHTTPSErrors: true, expects: /400|409/ });
  const review = page.getByRole("region", { name: "Review" });
  await link(page, "New transfer").click();
  await field(page, "Name").fill("sales");
  await field(page, "Source").selectOption({ label: "landing (local)" });
  await field(page, "Share").selectOption({ label: "acme (duckdb)" });
  await field(page, "Folder").fill("../");
  await textOf(page.getByRole("region", { name: "What to read" })).toContain("can't contain . or ..");
  await field(page, "Folder").fill("");
  await button(page, "people/").click();
  await field(page, "Globs").fill("*.csv");
  await textOf(page.getByRole("table", { name: "Columns found" })).toContain(MARKUP);
  await field(page.getByRole("group", { name: "Keys" }), "id").check();
  await field(page, "Cursor").selectOption("version");
  await page.getByLabel("Share every column").uncheck();
  await field(page.getByRole("group", { name: "Columns to share" }), MARKUP).uncheck();
  await button(page, "Add a filter").click();
  await field(page, "Column").selectOption("team");
  await field(page, "Values").fill("a: b");
  await textOf(review).toContain('There is already a transfer "sales"');
  await field(page, "Name").fill("staff");

  await page.reload();
  await textOf(review).toMatch(/Only when asked.*people\s+merge.*the rows where "team" is "a: b"/s);
  const yaml = `source: landing
share: acme
entities:
  people:
    location: people/
    globs: ["*.csv"]
    primaryKeys: [id]
    cursor: version
    select: [id, version, team]
    where:
      team: ["a: b"]
`;
  expect(await field(page, "YAML").inputValue()).toBe(yaml);
  await field(page, "YAML").fill(`${yaml}concurrency: 0\n`);
  await textOf(review).toMatch(/1 problem to fix.*Line 12/s);
  expect(await field(page, "Cursor").isDisabled()).toBe(true);
  await field(page, "YAML").fill(`# For HR.\n${yaml}`);
  await button(page, "Add the transfer").click({ trial: true });

  appendFileSync(project.path("freshet.yaml"), "# Someone else's edit.\n");
  const before = config();
  await button(page, "Add the transfer").click();
  await textOf(review).toContain("The config has changed since");
  expect(config()).toBe(before);
  await button(page, "Add the transfer").click();
  await page.waitForURL(`${proxy.url}/transfers/staff`);
  const added = `  staff:\n${`# For HR.\n${yaml}`.replace(/^(?=.)/gm, "    ")}`;
  expect(config()).toBe(before.replace("publicUrl:", `${added}publicUrl:`));
  await runNow(page, served, "staff");
  expect(await project.rows("people")).toEqual(["1,2,a: b"]);

  await page.goto(`${proxy.url}/new-transfer`);
  expect(await field(page, "Name").inputValue()).toBe("");
});

test("an admin adds a transfer from a view, with a schedule, and sees none of the source's settings", async () => {
  const project = await createProject({ from: POSTGRES.available ? POSTGRES.name : "duckdb", to: "local" });
  await project.source.execute(`CREATE TABLE orders (id BIGINT, amount BIGINT); INSERT INTO orders VALUES (1, 5), (2, 50);
    CREATE VIEW priced AS SELECT id, amount FROM orders`);
  const served = await serve(project);
  const { sources } = (await served.api("GET", "/config/options")).body;
  expect(sources).toEqual([{ name: "landing", type: project.config.sources.landing.type, holds: "tables" }]);
  const page = await visit(served, "/new-transfer");
  await field(page, "Name").fill("large");
  await field(page, "Source").selectOption("landing");
  await field(page, "Share").selectOption("acme");
  await field(page, "Schedule").fill("0 0 29 2 *");
  await page.getByRole("button", { name: /\.priced$/ }).click();
  await textOf(page.getByRole("table", { name: "Columns found" })).toMatch(/id\s+BIGINT\s+amount\s+BIGINT/);
  await field(page, "Deliver as").selectOption("csv");
  await button(page, "Add a filter").click();
  await field(page, "Column").selectOption("amount");
  await field(page, "Test").selectOption("from");
  await field(page, "Value").fill("10");
  await button(page, "Add the transfer").click();
  await page.waitForURL(`${served.url}/transfers/large`);
  await runNow(page, served, "large");
  const files = Object.entries(await project.share.read("priced/")).filter(([key]) => key.endsWith(".csv"));
  expect(
    files.map(([, body]) =>
      body
        .trimEnd()
        .split(/\r?\n/)
        .map((line) => line.split(",", 2).join()),
    ),
  ).toEqual([["id,amount", "2,50"]]);
  expect((await served.api("GET", "/activity")).body.transfers[1].schedule.cron).toBe("0 0 29 2 *");

  const { stdout } = await project.cli("inspect", "priced", "--source", "landing");
  expect(stdout).toMatch(/^COLUMN +TYPE\nid +BIGINT\namount +BIGINT\n$/);
});
