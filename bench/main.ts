import { availableParallelism, cpus, totalmem } from "node:os";
import { parseArgs } from "node:util";
import { type Contest, type Cost, hold } from "./contest.js";
import { FILE_CONTESTS } from "./contests/files.js";
import { STATUS } from "./contests/startup.js";
import { TABLE_CONTESTS } from "./contests/tables.js";
import { Lab } from "./lab.js";
import { median } from "./measure.js";

const CONTESTS: readonly Contest[] = [...FILE_CONTESTS, ...TABLE_CONTESTS, STATUS];

const { values, positionals } = parseArgs({ options: { rounds: { type: "string" } }, allowPositionals: true });
const chosen = CONTESTS.filter(({ name }) => positionals.length === 0 || positionals.includes(name));
const row = (...cells: string[]): void => console.log(`| ${cells.join(" | ")} |`);
const cost = ({ seconds, peakBytes }: Cost): string => `${seconds.toPrecision(3)} s, ${Math.round(peakBytes / 1e6)} MB`;

console.log(`${availableParallelism()} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB`);
const lab = await Lab.open();
try {
  for (const contest of chosen) {
    const { ratios, freshet, peer } = await hold(contest, lab, Number(values.rounds ?? contest.rounds ?? 5));
    row(
      contest.work,
      median(ratios).toFixed(2),
      ratios
        .slice(0, 5)
        .map((r) => r.toFixed(2))
        .join(" "),
      `${contest.target}`,
      cost(freshet),
      cost(peer),
    );
  }
} finally {
  await lab.close();
}
