import assert from "node:assert/strict";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { DAY } from "../../src/domain/duration.js";
import { copyIn } from "../contests/tables.js";
import { CSV_SET, csvFiles } from "../data.js";
import { type Lab, oneTransfer } from "../lab.js";
import { median } from "../measure.js";
import { digestIn } from "../table-shares.js";
import type { Finding, Trial } from "../trial.js";
import { type ChangingSource, growthOf } from "./growth.js";

const ROUNDS = 3;
const DAYS = Array.from({ length: 200 }, (_, at) => new Date(Date.UTC(2025, 0) + at * DAY).toISOString().slice(0, 10));

/** A backfill of one corrected hour, which has 3,600 rows, from a PostgreSQL table with an index on that column. */
export const ONE_SLICE: Trial = {
  name: "one-slice",
  run: (lab) => growthOf(lab, "A backfill of one hour", (files) => correctedTable(lab, files)),
};

/** A backfill of 200 days of one corrected row each, beside the first load of those rows. */
export const MANY_SLICES: Trial = {
  name: "slices",
  async run(lab: Lab): Promise<Finding[]> {
    const kinds = [
      ["files by path", dailyFiles, { path: "dt=YYYY-MM-DD" }],
      ["files by column", dailyFiles, { column: "day" }],
      ["PostgreSQL", dailyTable, { column: "day" }],
    ] as const;
    const findings: Finding[] = [];
    for (const [kind, sourceOf, partition] of kinds) {
      const ratios: number[] = [];
      for (let round = 0; round < ROUNDS; round++) {
        const [home, source] = [await lab.newFolder(), await sourceOf(lab)];
        const path = join(home, "share.duckdb");
        const config = oneTransfer(source.settings, { type: "duckdb", path }, { primaryKeys: ["id"], partition });
        const freshet = await lab.project(home, config);
        await source.fill(1);
        const load = await lab.measure(freshet("run"));
        await source.fill(20);
        const range = await lab.measure(freshet("backfill", "bench", "--from", `${DAYS[0]}`, "--to", `${DAYS.at(-1)}`));
        const [totals] = JSON.parse(await lab.run(lab.duckdb(path, "SELECT count(*), sum(amount) FROM orders")));
        assert.deepEqual(totals.map(Number), [DAYS.length, 20 * DAYS.length]);
        ratios.push(range.seconds / load.seconds);
      }
      const what = `200 one-row slices from ${kind}, over their first load`;
      findings.push({ what, value: median(ratios), unit: "x", limit: 2 });
    }
    return findings;
  },
};

/** A source with one row for each of `DAYS`. */
interface DailySource {
  readonly settings: object;
  fill(amount: number): Promise<unknown>;
}

async function dailyFiles(lab: Lab): Promise<DailySource> {
  const path = await lab.newFolder();
  return {
    settings: { type: "local", path },
    async fill(amount): Promise<void> {
      for (const [id, day] of DAYS.entries()) {
        await mkdir(join(path, `dt=${day}`), { recursive: true });
        await writeFile(join(path, `dt=${day}`, "orders.csv"), `id,day,amount\n${id},${day},${amount}\n`);
      }
    },
  };
}

async function dailyTable(lab: Lab): Promise<DailySource> {
  const { url, psql } = await lab.database();
  await lab.run(psql("CREATE TABLE IF NOT EXISTS orders (id bigint, day date, amount bigint)"));
  const rows = (amount: number): string => DAYS.map((day, id) => `(${id}, '${day}', ${amount})`).join(", ");
  return {
    settings: { type: "postgres", url },
    fill: (amount) => lab.run(psql("DELETE FROM orders", `INSERT INTO orders VALUES ${rows(amount)}`)),
  };
}

async function correctedTable(lab: Lab, files: number): Promise<ChangingSource> {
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
