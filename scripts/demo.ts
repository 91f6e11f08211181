import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { DuckDBInstance } from "@duckdb/node-api";
import { table } from "../src/cli/views/text.js";
import { DAY } from "../src/domain/duration.js";

const BIN = fileURLToPath(new URL("../bin/freshet.js", import.meta.url));
const HOME = fileURLToPath(new URL("../../.demo", import.meta.url));
const ITEMS = ["kettle", "teapot", "mug", "strainer", "tray"];
const DAYS = 30;
const TTL_DAYS = 10;

const dayOf = (age: number): Date => new Date(Date.now() - age * DAY);
const nameOf = (age: number): string => join(HOME, "landing/orders", `${dayOf(age).toISOString().slice(0, 10)}.csv`);

/** The shop's two regions each number their orders from 1, so `id` alone is the wrong key. */
function writeDay(age: number, extra: { readonly name: string; readonly value: string }): void {
  const at = dayOf(age).toISOString().slice(0, 10);
  const ids = [1, 2].map((place) => (DAYS - 1 - age) * 2 + place);
  const rows = ids.flatMap((id) =>
    ["EU", "US"].map((region, n) => [
      id,
      region,
      ITEMS[(id + n) % ITEMS.length],
      `${9 + ((id * 7 + n) % 30)}.50`,
      at,
      extra.value,
    ]),
  );
  writeFileSync(nameOf(age), [`id,region,item,amount,ordered_on,${extra.name}`, ...rows, ""].join("\n"));
  utimesSync(nameOf(age), dayOf(age), dayOf(age));
}

function writeConfig(primaryKeys: string, version: number): void {
  const config = `sources:
  landing: { type: local, path: ./landing, ttl: ${TTL_DAYS}d }
shares:
  acme: { type: duckdb, path: ./acme.duckdb }
transfers:
  sales:
    source: landing
    share: acme
    schedule: "0 6 * * *"
    entities:
      orders:
        location: orders/
        partition: { path: YYYY-MM-DD }
        primaryKeys: [${primaryKeys}] # each region numbers its own orders
        version: "${version}"
`;
  writeFileSync(join(HOME, "freshet.yaml"), config);
}

function say(text: string): void {
  console.log(`\n== ${text}`);
}

function freshet(command: string, expectedExit = 0): void {
  console.log(`\n$ freshet ${command}`);
  const args = [BIN, ...command.split(" "), "--log-level", "silent"];
  const { status } = spawnSync(process.execPath, args, { cwd: HOME, stdio: "inherit" });
  if (status !== 0) console.log(`(exit ${status})`);
  if (status !== expectedExit) throw new Error(`The demo expected exit ${expectedExit}`);
}

/** Reads the share as the customer would, and stops the demo if it isn't what the story says. */
async function showTable(expectedRows: number): Promise<void> {
  const instance = await DuckDBInstance.create(join(HOME, "acme.duckdb"), { access_mode: "READ_ONLY" });
  const connection = await instance.connect();
  const own = "COLUMNS(lambda name: NOT starts_with(name, '_freshet_'))";
  const sample = await connection.runAndReadAll(`SELECT ${own} FROM orders ORDER BY id DESC, region LIMIT 4`);
  const totals = await connection.runAndReadAll("SELECT count(*), count(DISTINCT ordered_on) FROM orders");
  connection.closeSync();
  instance.closeSync();
  const [rows, days] = totals.getRows().flat().map(Number);
  const lines = table(
    sample.columnNames(),
    sample.getRows().map((row) => row.map(String)),
  );
  console.log(`\nThe customer's table has ${rows} rows over ${days} days. The latest:\n  ${lines.join("\n  ")}`);
  if (rows !== expectedRows) throw new Error(`The demo expected ${expectedRows} rows`);
}

rmSync(HOME, { recursive: true, force: true });
mkdirSync(join(HOME, "landing/orders"), { recursive: true });

say(`A shop drops ${DAYS} daily files of orders, and shares them as a table with the key [id].`);
for (let age = 0; age < DAYS; age++) writeDay(age, { name: "fax", value: "none" });
writeConfig("id", 1);
freshet("run");
await showTable(60);

say("Each region numbers its own orders, so half of them are missing. The key becomes [id, region].");
writeConfig("id, region", 1);
freshet("status");
freshet("backfill sales --next-run");
freshet("run");
await showTable(120);

say(
  `The source keeps files for ${TTL_DAYS} days, and expires the oldest 20. The rest are exported again with a new column.`,
);
for (let age = 0; age < DAYS; age++) {
  if (age < TTL_DAYS) writeDay(age, { name: "channel", value: "web" });
  else rmSync(nameOf(age));
}
writeConfig("id, region", 2);
freshet("backfill sales --full --dry-run", 4);

say("Without a decision, nothing changes. Accepting the loss leaves 10 days.");
freshet("backfill sales --full", 4);
freshet("backfill sales --full --accept-loss");
await showTable(40);

say("A rollback brings the 30 days back.");
freshet("rollback sales");
await showTable(120);

say("Keeping the expired days gives all 30, in the new schema.");
freshet("backfill sales --full --keep-expired");
await showTable(120);
freshet("status --check");

const { values } = parseArgs({ options: { serve: { type: "boolean" }, port: { type: "string" } } });
if (values.serve) {
  say(
    "The key gains [item], and a backfill is recommended again. Open the link to decide on it. Ctrl-C stops the service.",
  );
  freshet("rollback sales");
  writeConfig("id, region, item", 1);
  const port = values.port === undefined ? [] : ["--port", values.port];
  const service = spawn(process.execPath, [BIN, "serve", ...port], { cwd: HOME, stdio: "inherit" });
  // A terminal sends Ctrl-C to the service itself, which would take a second one for an order to quit at once.
  process.on("SIGINT", () => process.stdin.isTTY || service.kill("SIGINT"));
  process.on("SIGTERM", () => service.kill("SIGTERM"));
  [process.exitCode] = await once(service, "exit");
} else {
  say("The files are in .demo/. Carry on with: npx freshet history --config .demo/freshet.yaml");
}
