import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { explain } from "../../src/domain/errors.js";
import { Workbench } from "../../src/workbench/session/workbench.js";
import { literal } from "../../src/workbench/sql/sql.js";
import { scratchFolder } from "../support/stores.js";

test.for([
  "CREATE TEMP TABLE left_behind AS SELECT 1; SET preserve_insertion_order = false",
  "ATTACH {} AS other; CREATE TABLE other.left_behind AS SELECT 1",
  "SET memory_limit = '20MB'; CREATE TEMP TABLE left_behind AS SELECT md5(range::VARCHAR) FROM range(1000000)",
])("a workbench inherits nothing from one that ran: %s", async (sql) => {
  const home = scratchFolder();
  const first = await Workbench.open(home);
  await first.run(sql.replace("{}", literal(join(home, "other.duckdb"))));
  await first.close();
  expect(existsSync(first.folder)).toBe(false);

  const second = await Workbench.open(home);
  const [found] = await second.query(
    `SELECT (SELECT count(*) FROM duckdb_tables()) AS tables, current_setting('preserve_insertion_order') AS ordered,
            current_setting('temp_directory') AS spill`,
  );
  await second.close();
  expect(found).toEqual({ tables: 0n, ordered: true, spill: join(second.folder, "spill") });
});

test("a workbench spills under its memory limit, which the next one doesn't inherit", async () => {
  const limitOf = async (bench) => (await bench.query("SELECT current_setting('memory_limit') AS bytes"))[0].bytes;
  const home = scratchFolder();
  const limited = await Workbench.open(home, { memoryLimit: 32 * 2 ** 20 });
  await limited.run("CREATE TEMP TABLE large AS SELECT md5(range::VARCHAR) FROM range(1000000)");
  expect(await limitOf(limited)).toBe("32.0 MiB");
  expect(readdirSync(join(limited.folder, "spill"))).not.toEqual([]);
  await limited.close();

  await (await Workbench.open(home, { memoryLimit: 32 * 2 ** 20 })).close();
  const next = await Workbench.open(home);
  expect(await limitOf(next)).toMatch(/GiB$/);
  await next.close();
});

test("work that can't spill names the memory limit", async () => {
  const bench = await Workbench.open(scratchFolder(), { memoryLimit: 32 * 2 ** 20 });
  const error = await bench.run("SELECT list(md5(range::VARCHAR)) FROM range(3000000)").catch((thrown) => thrown);
  await bench.close();
  expect(explain(error, "Loading").message).toMatch(/^Loading: DuckDB ran out of memory .*Raise `memoryLimit`/);
});
