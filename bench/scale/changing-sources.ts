import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { DAY } from "../../src/domain/duration.js";
import { copyIn, digestOf, readCsv } from "../contests/tables.js";
import { CSV_SET, csvFiles, ORDER_COLUMNS } from "../data.js";
import type { Lab } from "../lab.js";
import { digestIn } from "../table-shares.js";

const HEADER = "id,order_id,region,amount,ordered_on,updated_at,note,is_deleted";
const GOLDEN_RATIO = 0.618034;

const DAYS = Array.from({ length: 200 }, (_, at) => new Date(Date.UTC(2025, 0) + at * DAY).toISOString().slice(0, 10));

/** A source of orders, and the same small change for any size of it. */
export interface ChangingSource {
  readonly settings: object;
  readonly entity: object;
  /** Changes the source, and gives the arguments of the command that delivers the change. */
  change(round: number): Promise<string[]>;
  /** `digestOf` the rows that a share should have. */
  digest(): Promise<string>;
}

/** CSV files that are merged by `id`. The changes are spread evenly over the keys. */
export async function updatedFiles(lab: Lab, files: number): Promise<ChangingSource> {
  const path = await csvFiles(lab, { ...CSV_SET, files });
  const winners = `(FROM ${readCsv(path)} QUALIFY row_number() OVER (PARTITION BY id ORDER BY updated_at DESC) = 1)`;
  return {
    settings: { type: "local", path },
    entity: { primaryKeys: ["id"], cursor: "updated_at" },
    async change(round): Promise<string[]> {
      const id = Math.floor((((round + 1) * GOLDEN_RATIO) % 1) * files * CSV_SET.rowsEach);
      const row = `${id},${id},EU,1.25,2026-01-01,2026-01-01 00:00:00,changed,false`;
      await writeFile(join(path, `update-${round}.csv`), `${HEADER}\n${row}\n`);
      return ["run"];
    },
    digest: () => digestOf(lab, winners),
  };
}

/** A PostgreSQL table with an index on `updated_at`. Each change corrects the 3,600 rows of one hour. */
export async function correctedTable(lab: Lab, files: number): Promise<ChangingSource> {
  const database = await lab.database({ cluster_name: lab.newName() });
  await lab.run(copyIn(database, "orders", await csvFiles(lab, { ...CSV_SET, files })));
  await lab.run(database.psql("CREATE INDEX ON orders (updated_at)", "VACUUM ANALYZE", "CHECKPOINT"));
  return {
    settings: { type: "postgres", url: database.url },
    entity: { primaryKeys: ["id"], cursor: "updated_at", partition: { column: "updated_at", by: "hour" } },
    async change(round): Promise<string[]> {
      const hour = `2025-01-03T0${round}`;
      const within = `updated_at BETWEEN '${hour}:00:00' AND '${hour}:59:59'`;
      await lab.run(database.psql(`UPDATE orders SET amount = amount + 1 WHERE ${within}`));
      return ["backfill", "bench", "--from", hour, "--to", hour];
    },
    digest: () => digestIn(lab, database, "orders"),
  };
}

/** One order for each of `DAYS`, as CSV. */
function dailyOrders(amount: number): string[] {
  return DAYS.map((day, id) => `${id},${id},EU,${amount}.25,${day},${day} 00:00:00,daily,false`);
}

/** A source of `dailyOrders`, which `fill` writes. Each change corrects them all. */
async function dailySource(
  { settings, digest }: Pick<ChangingSource, "settings" | "digest">,
  partition: object,
  fill: (orders: readonly string[]) => Promise<unknown>,
): Promise<ChangingSource> {
  await fill(dailyOrders(1));
  return {
    settings,
    entity: { primaryKeys: ["id"], partition },
    async change(round): Promise<string[]> {
      await fill(dailyOrders(20 + round));
      return ["backfill", "bench", "--from", `${DAYS[0]}`, "--to", `${DAYS.at(-1)}`];
    },
    digest,
  };
}

export async function dailyFiles(lab: Lab, partition: object): Promise<ChangingSource> {
  const path = await lab.newFolder();
  const digest = (): Promise<string> => digestOf(lab, readCsv(join(path, "*")));
  return dailySource({ settings: { type: "local", path }, digest }, partition, async (orders) => {
    for (const [at, order] of orders.entries()) {
      const folder = join(path, `dt=${DAYS[at]}`);
      await mkdir(folder, { recursive: true });
      await writeFile(join(folder, "orders.csv"), `${HEADER}\n${order}\n`);
    }
  });
}

export async function dailyTable(lab: Lab, partition: object): Promise<ChangingSource> {
  const database = await lab.database();
  await lab.run(database.psql(`CREATE TABLE IF NOT EXISTS orders (${ORDER_COLUMNS})`));
  const digest = (): Promise<string> => digestIn(lab, database, "orders");
  return dailySource({ settings: { type: "postgres", url: database.url }, digest }, partition, (orders) => {
    const rows = orders.map((order) => `('${order.replaceAll(",", "', '")}')`);
    return lab.run(database.psql("DELETE FROM orders", `INSERT INTO orders VALUES ${rows.join(", ")}`));
  });
}
