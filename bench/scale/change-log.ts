import assert from "node:assert/strict";
import { join } from "node:path";
import { changes } from "../contests/reconcile.js";
import { copyIn, digestOf } from "../contests/tables.js";
import { CSV_SET, csvFiles } from "../data.js";
import { type Lab, oneTransfer } from "../lab.js";
import { type Command, type Measurement, median } from "../measure.js";
import { digestIn } from "../table-shares.js";
import { type Finding, seconds, type Trial } from "../trial.js";

const ROUNDS = 5;
const SHARES = ["DuckDB", "PostgreSQL"] as const;
const MOST_TIMES = 1.5;

type ShareName = (typeof SHARES)[number];

/** A table on a server of its own, and for each kind of share a project that follows its log. */
interface FollowedTable {
  readonly syncs: Readonly<Record<ShareName, Command>>;
  change(round: number): Promise<unknown>;
  /** Throws unless each share equals the table. */
  check(): Promise<void>;
}

/** The same 10,000 scattered changes by `changes: log`, on a tenth of the CSV set and on all of it. */
export const CHANGE_LOG: Trial = {
  name: "change-log",
  async run(lab: Lab): Promise<Finding[]> {
    const tables = [await followedTable(lab, CSV_SET.files / 10), await followedTable(lab, CSV_SET.files)];
    const costs: { share: ShareName; size: number; cost: Measurement }[] = [];
    for (let round = 0; round < ROUNDS; round++) {
      for (const [size, table] of tables.entries()) {
        await table.change(round);
        for (const share of SHARES) costs.push({ share, size, cost: await lab.measure(table.syncs[share]) });
      }
    }
    for (const table of tables) await table.check();
    return SHARES.flatMap((share): Finding[] => {
      const usual = (size: number, what: "seconds" | "cpuSeconds"): number =>
        median(costs.filter((one) => one.share === share && one.size === size).map(({ cost }) => cost[what]));
      const work = `10,000 scattered changes by log, to ${share}`;
      return [
        seconds(`${work}: 500,000 rows`, usual(0, "seconds")),
        seconds(`${work}: 5 million rows`, usual(1, "seconds")),
        {
          what: `${work}: one over the other`,
          value: usual(1, "seconds") / usual(0, "seconds"),
          unit: "x",
          limit: MOST_TIMES,
        },
        seconds(`${work}: Freshet's CPU time on 500,000 rows`, usual(0, "cpuSeconds")),
        seconds(`${work}: Freshet's CPU time on 5 million rows`, usual(1, "cpuSeconds")),
      ];
    });
  },
};

async function followedTable(lab: Lab, files: number): Promise<FollowedTable> {
  const source = await lab.database({ wal_level: "logical", cluster_name: lab.newName() });
  const [customer, schema] = [await lab.database(), lab.newName()];
  await lab.run(copyIn(source, "orders", await csvFiles(lab, { ...CSV_SET, files })));
  await lab.run(source.psql("ALTER TABLE orders ADD PRIMARY KEY (id)", "VACUUM ANALYZE", "CHECKPOINT"));
  const path = join(await lab.newFolder(), "share.duckdb");
  const follow = async (share: object): Promise<Command> => {
    const entity = { primaryKeys: ["id"], cursor: "updated_at", changes: "log" };
    const config = oneTransfer({ type: "postgres", url: source.url }, share, entity);
    const sync = (await lab.project(await lab.newFolder(), config))("run");
    await lab.run(sync);
    return sync;
  };
  const syncs = {
    DuckDB: await follow({ type: "duckdb", path }),
    PostgreSQL: await follow({ type: "postgres", url: customer.url, schema }),
  };
  await lab.run(customer.psql(`ALTER TABLE ${schema}.orders ADD PRIMARY KEY (id)`, "VACUUM ANALYZE", "CHECKPOINT"));
  return {
    syncs,
    change: (round) => lab.run(source.psql(...changes(round))),
    async check(): Promise<void> {
      const due = await digestIn(lab, source, "orders");
      assert.deepEqual(
        [await digestOf(lab, "orders", path), await digestIn(lab, customer, `${schema}.orders`)],
        [due, due],
      );
    },
  };
}
