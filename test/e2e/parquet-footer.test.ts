import { expect, test } from "vitest";
import { literal } from "../../src/workbench/sql/sql.js";
import { createProject } from "../support/project.js";
import { createTableProject } from "../support/table-project.js";
import { useReader } from "../unit/read/reader.js";

const { query } = useReader();

/** For each Parquet file of the share: the version of Spark that its footer names, or null. */
async function sparkVersions(project) {
  const files = literal(project.path("share/orders/**/*.parquet"));
  const found = await query(`SELECT decode(value) AS version FROM glob(${files})
    LEFT JOIN parquet_kv_metadata(${files}) ON file = file_name AND key = 'org.apache.spark.version'`);
  return found.map(({ version }) => version);
}

test("a Delta table's files tell Spark their calendar, also rewritten ones and change files", async () => {
  const project = await createProject({ to: "delta", primaryKeys: ["id"] });
  await project.put({ "1.csv": "id,day\n1,0001-01-01\n2,1582-10-10\n" });
  await project.run();
  await project.put({ "2.csv": "id,day\n2,1000-01-01\n" });
  await project.run();
  expect(await sparkVersions(project)).toEqual(Array(4).fill("3.3.0"));
});

test("so do an unload's parts", async () => {
  const project = await createTableProject({ to: "local" });
  await project.insert([1, 1, "a"]);
  await project.run();
  expect(await sparkVersions(project)).toEqual(["3.3.0"]);
});
