import assert from "node:assert/strict";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { openFreshet } from "../../src/index.js";
import { CSV_SET } from "../data.js";
import { type Lab, oneTransfer } from "../lab.js";
import { median } from "../measure.js";
import { deltaShare, newShare } from "../table-shares.js";
import { type Finding, megabytes, type Trial } from "../trial.js";
import { correctedTable, dailyFiles, dailyTable, updatedFiles } from "./changing-sources.js";
import { growthOf } from "./growth.js";

const SYNCS_IN_A_DAY = 96;
const ROUNDS = 3;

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
      ["files by column", dailyFiles, { column: "ordered_on" }],
      ["PostgreSQL", dailyTable, { column: "ordered_on" }],
    ] as const;
    const findings: Finding[] = [];
    for (const [kind, sourceOf, partition] of kinds) {
      const ratios: number[] = [];
      for (let round = 0; round < ROUNDS; round++) {
        const [source, share] = [await sourceOf(lab, partition), await newShare(lab, "DuckDB")];
        const freshet = await lab.project(
          await lab.newFolder(),
          oneTransfer(source.settings, share.settings, source.entity),
        );
        const load = await lab.measure(freshet("run"));
        const range = await lab.measure(freshet(...(await source.change(round))));
        assert.equal(await share.digest(), await source.digest());
        ratios.push(range.seconds / load.seconds);
      }
      const what = `200 one-row slices from ${kind}, over their first load`;
      findings.push({ what, value: median(ratios), unit: "x", limit: 2 });
    }
    return findings;
  },
};

function bytesIn(folder: string): number {
  const found = readdirSync(folder, { recursive: true, encoding: "utf8" }).map((name) => statSync(join(folder, name)));
  return found.reduce((sum, one) => sum + (one.isFile() ? one.size : 0), 0);
}
