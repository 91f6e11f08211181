import assert from "node:assert/strict";
import { linkSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { literal } from "../../src/workbench/sql/sql.js";
import type { Contest, Round } from "../contest.js";
import { CSV_SET, csvFiles, ORDER_COLUMNS, ordersSql, writeCsv } from "../data.js";
import { type Database, type Lab, oneTransfer, remove } from "../lab.js";
import type { Command } from "../measure.js";

const CREATE_TABLE = "one `CREATE TABLE AS` over `read_csv`";
export const MERGE = { primaryKeys: ["order_id"], cursor: "updated_at", deleteFlags: ["is_deleted"] };
export const WINNERS = `QUALIFY row_number() OVER (PARTITION BY order_id ORDER BY updated_at DESC) = 1 AND NOT is_deleted`;
const VALUES = "id, order_id, region, CAST(amount AS DECIMAL(18, 2)), ordered_on, updated_at, note, is_deleted";

export const TABLE_CONTESTS: readonly Contest[] = [
  {
    name: "append",
    work: "CSV set to DuckDB, `append`",
    peer: CREATE_TABLE,
    target: 1.6,
    setUp: async (lab) => toDuckdb(lab, await csvFiles(lab, CSV_SET)),
  },
  {
    name: "merge",
    work: "CSV set to DuckDB, `merge` with deletes",
    peer: "the same with a window to pick winners",
    target: 1.6,
    setUp: async (lab) => toDuckdb(lab, await csvFiles(lab, CSV_SET), MERGE, WINNERS),
  },
  {
    name: "nine-customers",
    work: "The same for nine customers, a ninth each",
    peer: "nine such loads, each with a filter",
    target: 0.6,
    setUp: toNineCustomers,
  },
  {
    name: "key-change",
    work: "A key change, rebuilt from the archive",
    peer: "Freshet's own first load",
    target: 0.7,
    setUp: keyChange,
  },
  { name: "postgres-in", work: "CSV set to PostgreSQL", peer: "psql `\\copy`", target: 1.5, setUp: toPostgres },
  {
    name: "postgres-out",
    work: "PostgreSQL view of 5 million rows to Parquet",
    peer: "psql `\\copy` out",
    target: 1.5,
    setUp: fromPostgres,
  },
  {
    name: "increment",
    work: "10,000 changed rows merged into 5 million",
    peer: "Freshet's own full load",
    target: 0.15,
    setUp: increment,
  },
  {
    name: "small-files",
    work: "5,000 CSV files of 100 rows to DuckDB",
    peer: CREATE_TABLE,
    target: 2,
    setUp: async (lab) => toDuckdb(lab, await csvFiles(lab, { files: 5000, rowsEach: 100 })),
  },
];

export function readCsv(folder: string): string {
  return `read_csv(${literal(join(folder, "*.csv"))})`;
}

/** The same for the same orders in any order. */
export async function digestOf(lab: Lab, from: string, database = ":memory:"): Promise<string> {
  return lab.run(lab.duckdb(database, `SELECT count(*), sum(hash(${VALUES})) FROM ${from}`));
}

/** As `digestOf`, for a table in the lab's PostgreSQL. */
export async function postgresDigestOf(lab: Lab, table: string): Promise<string> {
  const { psql } = await lab.database();
  return lab.run(psql(`SELECT count(*), sum(hash_record_extended(ROW(${VALUES}), 0)) FROM ${table}`));
}

async function toDuckdb(lab: Lab, source: string, entity: object = {}, clause = ""): Promise<Round> {
  const folder = await lab.newFolder();
  const [ours, theirs] = [join(folder, "share.duckdb"), join(folder, "peer.duckdb")];
  const config = oneTransfer({ type: "local", path: source }, { type: "duckdb", path: ours }, entity);
  return {
    freshet: (await lab.project(folder, config))("run"),
    peer: lab.duckdb(theirs, `CREATE TABLE orders AS FROM ${readCsv(source)} ${clause}`),
    check: async () => assert.equal(await digestOf(lab, "orders", ours), await digestOf(lab, "orders", theirs)),
    tearDown: () => remove(folder),
  };
}

/** Each customer has a file of its own. The peer makes all nine in one process. */
async function toNineCustomers(lab: Lab): Promise<Round> {
  const names = Array.from({ length: 9 }, (_, at) => `c${at}`);
  const [source, folder] = [await csvFiles(lab, { ...CSV_SET, customers: names.length }), await lab.newFolder()];
  const ours = (name: string): string => join(folder, `${name}.duckdb`);
  const theirs = (name: string): string => join(folder, `peer-${name}.duckdb`);
  const each = (value: (name: string) => object): object =>
    Object.fromEntries(names.map((name) => [name, value(name)]));
  const freshet = await lab.project(folder, {
    sources: { source: { type: "local", path: source } },
    shares: each((name) => ({ type: "duckdb", path: ours(name) })),
    transfers: each((share) => ({
      source: "source",
      share,
      entities: { orders: { ...structuredClone(MERGE), where: { customer: share } } },
    })),
  });
  const loads = names.map(
    (name) => `ATTACH ${literal(theirs(name))} AS ${name};
      CREATE TABLE ${name}.orders AS FROM ${readCsv(source)} WHERE customer = '${name}' ${WINNERS}; DETACH ${name}`,
  );
  return {
    freshet: freshet("run"),
    peer: lab.duckdb(":memory:", loads.join("; ")),
    async check(): Promise<void> {
      for (const name of names)
        assert.equal(await digestOf(lab, "orders", ours(name)), await digestOf(lab, "orders", theirs(name)));
    },
    tearDown: () => remove(folder),
  };
}

/** The first load is that of `merge`. The key then gains a column. */
async function keyChange(lab: Lab): Promise<Round> {
  const [source, folder] = [await csvFiles(lab, CSV_SET), await lab.newFolder()];
  const share = join(folder, "share.duckdb");
  const configure = (entity: object): ReturnType<Lab["project"]> =>
    lab.project(folder, oneTransfer({ type: "local", path: source }, { type: "duckdb", path: share }, entity));
  const freshet = await configure(MERGE);
  const winners = `(FROM ${readCsv(source)} ${WINNERS.replace("BY order_id", "BY order_id, region")})`;
  return {
    peer: freshet("run"),
    afterPeer: () => configure({ ...MERGE, primaryKeys: ["order_id", "region"] }),
    freshet: freshet("backfill", "bench", "--full"),
    check: async () => assert.equal(await digestOf(lab, "orders", share), await digestOf(lab, winners)),
    tearDown: () => remove(folder),
  };
}

/** The changed rows are spread evenly over the table. */
async function increment(lab: Lab): Promise<Round> {
  const [folder, set] = [await lab.newFolder(), await csvFiles(lab, CSV_SET)];
  const [source, share] = [join(folder, "source"), join(folder, "share.duckdb")];
  mkdirSync(source);
  for (const name of readdirSync(set)) linkSync(join(set, name), join(source, name));
  const entity = { primaryKeys: ["id"], cursor: "updated_at" };
  const freshet = await lab.project(
    folder,
    oneTransfer({ type: "local", path: source }, { type: "duckdb", path: share }, entity),
  );
  const winners = `(FROM ${readCsv(source)} QUALIFY row_number() OVER (PARTITION BY id ORDER BY updated_at DESC) = 1)`;
  return {
    peer: freshet("run"),
    afterPeer: () => writeCsv(lab, ordersSql("range(0, 5000000, 500)", 100), join(source, "changes.csv")),
    freshet: freshet("run"),
    check: async () => assert.equal(await digestOf(lab, "orders", share), await digestOf(lab, winners)),
    tearDown: () => remove(folder),
  };
}

/** One transaction, as Freshet's load is. */
export function copyIn({ psql }: Database, table: string, folder: string): Command {
  const copies = readdirSync(folder).map((name) => `\\copy ${table} FROM ${literal(join(folder, name))} CSV HEADER`);
  return psql("BEGIN", `CREATE TABLE ${table} (${ORDER_COLUMNS})`, ...copies, "COMMIT");
}

async function toPostgres(lab: Lab): Promise<Round> {
  const [database, source, folder] = [await lab.database(), await csvFiles(lab, CSV_SET), await lab.newFolder()];
  const schema = lab.newName();
  await lab.run(database.psql(`CREATE SCHEMA ${schema}`, "CHECKPOINT"));
  const config = oneTransfer({ type: "local", path: source }, { type: "postgres", url: database.url, schema });
  const digest = (table: string): Promise<string> => postgresDigestOf(lab, `${schema}.${table}`);
  return {
    freshet: (await lab.project(folder, config))("run"),
    peer: copyIn(database, `${schema}.peer`, source),
    check: async () => assert.equal(await digest("orders"), await digest("peer")),
    tearDown: () => lab.run(database.psql(`DROP SCHEMA ${schema} CASCADE`)),
  };
}

async function fromPostgres(lab: Lab): Promise<Round> {
  const [database, folder] = [await lab.database(), await lab.newFolder()];
  await lab.once("view", async () => {
    await lab.run(copyIn(database, "all_orders", await csvFiles(lab, CSV_SET)));
    await lab.run(database.psql("CREATE VIEW orders AS TABLE all_orders", "VACUUM ANALYZE all_orders", "CHECKPOINT"));
  });
  const config = oneTransfer({ type: "postgres", url: database.url }, { type: "local", path: join(folder, "share") });
  const parts = `read_parquet(${literal(join(folder, "share/orders/*/*.parquet"))})`;
  return {
    freshet: (await lab.project(folder, config))("run"),
    peer: database.psql(`\\copy (TABLE orders) TO ${literal(join(folder, "peer.csv"))} CSV HEADER`),
    check: async () => assert.equal(await digestOf(lab, parts), await digestOf(lab, readCsv(folder))),
    tearDown: () => remove(folder),
  };
}
