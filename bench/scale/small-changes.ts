import assert from "node:assert/strict";
import { readdirSync, statSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { openFreshet } from "../../src/index.js";
import { digestOf, readCsv } from "../contests/tables.js";
import { CSV_SET, csvFiles } from "../data.js";
import { type Lab, oneTransfer } from "../lab.js";
import { deltaShare } from "../table-shares.js";
import { type Finding, megabytes, type Trial } from "../trial.js";
import { type ChangingSource, growthOf } from "./growth.js";

const SYNCS_IN_A_DAY = 96;
const HEADER = "id,order_id,region,amount,ordered_on,updated_at,note,is_deleted";
const GOLDEN_RATIO = 0.618034;

/** A new file with one updated row. PostgreSQL indexes its table in the first round, which the median leaves out. */
export const ONE_ROW: Trial = {
  name: "one-row",
  run: (lab) => growthOf(lab, "One changed row", (files) => updatedFiles(lab, files)),
};

/** What a sync every quarter of an hour adds to a Delta table's folder, which keeps replaced files for a week. */
export const DELTA_DAY: Trial = {
  name: "delta-day",
  async run(lab: Lab): Promise<Finding[]> {
    const [home, source] = [await lab.newFolder(), await updatedFiles(lab, 1_000_000 / CSV_SET.rowsEach)];
    const lake = join(home, "lake");
    const share = deltaShare(lab, lake);
    await lab.run((await lab.project(home, oneTransfer(source.settings, share.settings, source.entity)))("run"));
    const table = bytesIn(lake);
    const engine = openFreshet({ config: join(home, "freshet.yaml") });
    for (let sync = 0; sync < SYNCS_IN_A_DAY; sync++) {
      await source.change(sync);
      assert.equal((await engine.run()).runs[0]?.status, "succeeded");
    }
    assert.equal(await share.digest(), await source.digest());
    return [
      megabytes("A Delta table of a million rows", table),
      { what: "What 96 one-row syncs add, over that", value: bytesIn(lake) / table - 1, unit: "x", limit: 10 },
    ];
  },
};

/** CSV files that are merged by `id`. The changes are spread evenly over the keys. */
async function updatedFiles(lab: Lab, files: number): Promise<ChangingSource> {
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

function bytesIn(folder: string): number {
  const found = readdirSync(folder, { recursive: true, encoding: "utf8" }).map((name) => statSync(join(folder, name)));
  return found.reduce((sum, one) => sum + (one.isFile() ? one.size : 0), 0);
}
