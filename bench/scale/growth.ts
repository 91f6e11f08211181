import assert from "node:assert/strict";
import { CSV_SET } from "../data.js";
import { type Lab, oneTransfer } from "../lab.js";
import { type Command, type Measurement, median } from "../measure.js";
import { type BenchShare, newShare, type ShareName, TABLE_SHARES } from "../table-shares.js";
import { type Finding, seconds } from "../trial.js";
import type { ChangingSource } from "./changing-sources.js";

const ROUNDS = 5;
const MOST_TIMES = 1.5;

interface Project {
  readonly name: ShareName;
  readonly size: number;
  readonly source: ChangingSource;
  readonly share: BenchShare;
  freshet(...args: string[]): Command;
}

/** Times a small change to a tenth of the CSV set and to all of it, in turns, on each kind of table share. */
export async function growthOf(
  lab: Lab,
  work: string,
  sourceOf: (files: number) => Promise<ChangingSource>,
): Promise<Finding[]> {
  const sources = [await sourceOf(CSV_SET.files / 10), await sourceOf(CSV_SET.files)];
  const projects: Project[] = [];
  for (const [size, source] of sources.entries()) {
    for (const name of TABLE_SHARES) {
      const share = await newShare(lab, name);
      const freshet = await lab.project(
        await lab.newFolder(),
        oneTransfer(source.settings, share.settings, source.entity),
      );
      await lab.run(freshet("run"));
      projects.push({ name, size, source, share, freshet });
    }
  }
  await lab.run((await lab.database()).psql("VACUUM", "CHECKPOINT"));
  const costs: { name: ShareName; size: number; cost: Measurement }[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    for (const source of sources) {
      const args = await source.change(round);
      for (const { name, size, freshet } of projects.filter((one) => one.source === source))
        costs.push({ name, size, cost: await lab.measure(freshet(...args)) });
    }
  }
  for (const source of sources) {
    const due = await source.digest();
    for (const { share } of projects.filter((one) => one.source === source)) assert.equal(await share.digest(), due);
  }
  return TABLE_SHARES.flatMap((name): Finding[] => {
    const usual = (size: number, what: "seconds" | "cpuSeconds"): number =>
      median(costs.filter((one) => one.name === name && one.size === size).map(({ cost }) => cost[what]));
    const ratio = (what: "seconds" | "cpuSeconds"): number => usual(1, what) / usual(0, what);
    return [
      seconds(`${work}, to ${name}: 500,000 rows`, usual(0, "seconds")),
      { what: `${work}, to ${name}: 5 million, over that`, value: ratio("seconds"), unit: "x", limit: MOST_TIMES },
      { what: `${work}, to ${name}: the same in Freshet's CPU time`, value: ratio("cpuSeconds"), unit: "x" },
    ];
  });
}
