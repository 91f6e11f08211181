import { randomBytes } from "node:crypto";
import { describe, expect, test } from "vitest";
import { hasPostgres } from "../support/postgres/database.js";
import { postgresPlace } from "../support/postgres/kinds.js";
import { createProject } from "../support/project.js";
import { standInDatabase } from "../support/snowflake/database.js";
import { filesIn, textOfFiles } from "../support/stored-text.js";

const MERGE = { pattern: "merge", primaryKeys: ["id"] };
const erase = async (project, email: string) =>
  (await project.engine().erase({}, { where: { email: [email] } })).erasures[0];

describe.skipIf(!hasPostgres)("an erasure in PostgreSQL", () => {
  test("leaves the value in no data file if the role owns the database, and otherwise names the statistics", async () => {
    const { admin, writer, settings } = await postgresPlace();
    const [ann, bob] = [randomBytes(12).toString("hex"), randomBytes(12).toString("hex")];
    const project = await createProject(MERGE);
    project.edit((config) => Object.assign(config.shares, { acme: settings }));
    await project.put({ "1.csv": `id,email\n1,${ann}\n2,${bob}\n3,cat\n4,dan\n5,eve\n` });
    await project.run();
    const filesWith = async (value: string) => {
      await admin.query("CHECKPOINT");
      const found = await admin.query(
        `SELECT coalesce(pg_filenode_relation(0, substring(name FROM '^\\d+')::oid)::text, name) AS name
         FROM pg_database, pg_ls_dir('base/' || oid) AS name WHERE datname = current_database()
         AND position('${value}'::bytea IN pg_read_binary_file('base/' || oid || '/' || name, 0, 100000000, true)) > 0`,
      );
      return found.map(({ name }) => name).sort();
    };
    expect(await filesWith(ann)).toEqual(["acme.orders", "pg_statistic"]);
    expect((await erase(project, bob)).unreached.join()).toMatch(/doesn't own the database.*VACUUM FULL pg_statistic/);
    expect(await filesWith(bob)).toEqual(["pg_statistic"]);

    await admin.query(`ALTER DATABASE ${admin.name} OWNER TO ${writer.role}`);
    const reader = await admin.connect();
    await reader.query("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    expect((await erase(project, "cat")).unreached.join()).toContain("an older transaction");
    await reader.query("ROLLBACK; BEGIN; LOCK pg_statistic IN ACCESS SHARE MODE");
    expect((await erase(project, "dan")).unreached.join()).toContain("kept pg_statistic locked");
    await reader.end();
    expect((await erase(project, ann)).unreached.join()).not.toContain("statistic");
    expect([await filesWith(ann), await filesWith(bob)]).toEqual([[], []]);
  });
});

test("an erasure in Snowflake leaves the value in no table, stage or statement", async () => {
  const database = await standInDatabase();
  const { account, statements } = database.standIn;
  const project = await createProject({ to: database, ...MERGE });
  await project.put({ "1.csv": "id,email\n1,ann@x\n2,bob@x\n3,cat@x\n" });
  await project.run();
  await project.backfill();
  await project.put({ "2.csv": "id,email\n4,ann@x\n" });
  await project.run();
  const holders = async (value: string) => {
    const connection = await account.duckdb.connect();
    const read = async (sql: string) => (await connection.runAndReadAll(sql)).getRowsJson();
    const found: string[] = [];
    for (const path of await read("SELECT database_name, schema_name, table_name FROM duckdb_tables()")) {
      const table = path.map((part) => `"${part}"`).join(".");
      if (JSON.stringify(await read(`FROM ${table}`)).includes(value)) found.push(table);
    }
    connection.closeSync();
    if ((await textOfFiles(filesIn(account.folder, ""))).includes(value)) found.push("a stage");
    if (statements.some((sql) => sql.includes(value))) found.push("a statement");
    return found;
  };
  expect(await holders("ann@x")).toContainEqual(expect.stringContaining("ORDERS"));
  await erase(project, "ann@x");
  expect([await holders("ann@x"), await holders("bob@x")]).toEqual([[], [expect.stringContaining("ORDERS")]]);
  expect(account.undroppable).toEqual([]);
  await erase(project, "nobody@x");
  expect(await project.rows()).toEqual(["2,bob@x", "3,cat@x"]);
  const live = [...account.objects.values()].find(({ path }) => path.at(-1) === "ORDERS");
  expect(live.parameters.has("DATA_RETENTION_TIME_IN_DAYS")).toBe(false);
});
