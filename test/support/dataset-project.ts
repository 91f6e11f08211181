import { readFileSync, writeFileSync } from "node:fs";
import { expect } from "vitest";
import { queryFile } from "./duckdb-file.js";
import { createProject, daysAgo } from "./project.js";

export const ORDERS_YAML = `# What every customer gets.
location: orders/
select: [id, status]
where: { status: [open, paid] }
`;

const CONFIG = `sources:
  landing: { type: local, path: ./landing, ttl: 10d }
shares:
${["acme", "globex", "initech", "hooli"].map((name) => `  ${name}: { type: duckdb, path: ./${name}.duckdb }`).join("\n")}
datasets:
  orders:
${ORDERS_YAML.replace(/^(?=.)/gm, "    ")}  archived: { use: orders, location: archive/ } # Stays as it is.
  unused: { location: other/ }
defaults:
  source: landing
  where: { tenant: [] }
  entities:
    orders: { use: orders }
transfers:
  acme: { share: acme, where: { tenant: acme } }
  globex:
    share: globex
    where: { tenant: globex }
    entities: { orders: { select: [id], where: { status: open } } }
  initech:
    share: initech
    where: { tenant: initech }
    entities: { orders: { use: archived } }
  hooli: { share: hooli, where: { tenant: hooli } }
`;

const csv = (...rows) => `id,tenant,status,amount\n${rows.join("\n")}\n`;

/**
 * Four customers of the dataset `orders`. `globex` overrides its columns and its filter. `initech` gets it through
 * `archived`, and has a file that has since expired. `hooli` has never run, and its share has someone else's table.
 */
export async function createDatasetProject() {
  const project = await createProject();
  writeFileSync(project.path("freshet.yaml"), CONFIG);
  await project.put({ "1.csv": csv("1,acme,open,10", "2,acme,void,20", "3,globex,open,30", "4,hooli,open,40") });
  await project.source.put("archive/old.csv", csv("5,initech,open,50"), daysAgo(30));
  await project.source.put("archive/new.csv", csv("6,initech,open,60"));
  const { runs } = await project.engine().run({ transfers: ["acme", "globex", "initech"] });
  expect(runs.map(({ status }) => status)).toEqual(["succeeded", "succeeded", "succeeded"]);
  await project.source.remove("archive/old.csv");
  await queryFile(project.path("hooli.duckdb"), "CREATE TABLE orders AS SELECT 'theirs' AS note", "READ_WRITE");
  return Object.assign(project, {
    text: () => readFileSync(project.path("freshet.yaml"), "utf8"),
    /** A customer's rows without the added columns, each as `a,b,c`, sorted. */
    async rowsOf(customer, table = "orders") {
      const rows = await queryFile(project.path(`${customer}.duckdb`), `FROM ${table}`);
      const own = (row) =>
        Object.entries(row).flatMap(([name, value]) => (name.startsWith("_freshet_") ? [] : [value]));
      return rows.map((row) => own(row).join(",")).sort();
    },
  });
}
