import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, onTestFinished, test } from "vitest";
import { startFaultProxy } from "../support/fault-proxy.js";
import { hasMinio } from "../support/minio.js";
import { hasPostgres } from "../support/postgres/database.js";
import { createProject } from "../support/project.js";
import { sampleCases } from "../support/sample.js";

const ROOT = fileURLToPath(new URL("../../../shared/public-files", import.meta.url));
const bytesOf = (key) => readFileSync(join(ROOT, key));
const publicKeys = () => readdirSync(ROOT, { recursive: true }).filter((key) => statSync(join(ROOT, key)).isFile());

/** Runs the built command twice, and checks that the second run reads no file. */
async function deliver(to, entities) {
  const project = await createProject({ from: "s3", to });
  const proxy = await startFaultProxy(project.source.settings.endpoint);
  onTestFinished(() => proxy.close());
  for (const key of publicKeys()) await project.source.put(key, bytesOf(key));
  project.edit((config) => {
    config.sources.landing.endpoint = proxy.endpoint;
    config.transfers.sales.entities = entities;
  });
  const first = await project.cli("run");
  expect(first.code, first.stdout).toBe(0);
  proxy.reset();
  expect((await project.cli("run")).code).toBe(0);
  expect(proxy.requests.filter(({ url }) => !/list-type|lifecycle/.test(url))).toEqual([]);
  return project;
}

describe.skipIf(!hasMinio || !existsSync(ROOT))("public files (skipped without ../shared/public-files)", () => {
  test("go from bucket to bucket byte for byte", async () => {
    const { share } = await deliver("s3", { all: {} });
    expect(await share.bucket.keys("share/")).toHaveLength(publicKeys().length);
    for (const key of publicKeys()) {
      expect((await share.bucket.get(`share/all/${key}`)).equals(bytesOf(key)), key).toBe(true);
    }
  });

  test.each(sampleCases(["duckdb", ...(hasPostgres ? ["postgres"] : [])], 1))(
    "go from a bucket to %s with their known answers",
    async (to) => {
      const tableOf = (key) => key.split("/").at(-1).split(".")[0];
      const data = publicKeys().filter((key) => /\.(csv|parquet)$|penguins\.json/.test(key));
      const project = await deliver(to, Object.fromEntries(data.map((key) => [tableOf(key), { globs: [key] }])));
      const one = async (value, from) =>
        (await project.share.query(`SELECT CAST(${value} AS VARCHAR) AS v FROM ${from}`))[0].v;

      for (const key of data.filter((name) => name.startsWith("csv-spectrum"))) {
        const answer = JSON.parse(bytesOf(`csv-spectrum/json/${tableOf(key)}.json`));
        const columns = Object.keys(answer[0]).map((name) => `CAST("${name}" AS VARCHAR) AS "${name}"`);
        expect(
          await project.share.query(`SELECT ${columns} FROM "${tableOf(key)}" ORDER BY _freshet_row`),
          key,
        ).toEqual(answer);
      }
      const counts = { alltypes_plain: 8, int32_decimal: 24, nested_lists: 3, nulls: 8, datapage_v2: 5, penguins: 344 };
      for (const [table, rows] of Object.entries(counts)) {
        expect(await one("count(*)", `"${table}"`), table).toBe(String(rows));
      }
      expect(await one("timestamp_col", "alltypes_plain WHERE id = 4")).toBe("2009-03-01 00:00:00");
      for (const table of ["byte_array_decimal", "int32_decimal"]) {
        expect(await one("sum(value)", table)).toBe("300.00");
      }
      const lists = await one("a", "nested_lists WHERE _freshet_row = 1");
      expect(lists.replace(/[" ]/g, "").toLowerCase()).toBe("[[[a,b],[c]],[null,[d]]]");
      expect(await one("a", "datapage_v2 WHERE b = 4")).toBe(null);
      expect(await project.rows("delta_encoding_optional_column")).toEqual(
        await project.rows("delta_encoding_optional_column_expect"),
      );
      expect(await one('sum("Body Mass (g)")', "penguins")).toBe("1437000");
      expect(await one("count(*)", 'penguins WHERE "Sex" IS NULL')).toBe("10");
    },
  );
});
