import { Argument, Command, InvalidArgumentError } from "commander";
import { type Contest, hold } from "./contest.js";
import { FILE_CONTESTS } from "./contests/files.js";
import { RECONCILE_CONTESTS, RECONCILE_TRAFFIC } from "./contests/reconcile.js";
import { STATUS } from "./contests/startup.js";
import { TABLE_CONTESTS } from "./contests/tables.js";
import { Lab } from "./lab.js";
import { CONTEST_HEADING, contestRow, findingRow, machine, TRIAL_HEADING } from "./report.js";
import { CHANGE_LOG } from "./scale/change-log.js";
import { CROWD } from "./scale/crowd.js";
import { FIFTY_CUSTOMERS, MANY_SYNCS } from "./scale/customers.js";
import { MIRROR_TRIALS } from "./scale/mirrors.js";
import { DELTA_DAY, MANY_SLICES, ONE_ROW, ONE_SLICE } from "./scale/small-changes.js";
import { TENFOLD } from "./scale/tenfold.js";
import { WORKER_TRIALS } from "./scale/workers.js";
import type { Trial } from "./trial.js";

const CONTESTS: readonly Contest[] = [...FILE_CONTESTS, ...TABLE_CONTESTS, ...RECONCILE_CONTESTS, STATUS];
const TRIALS: readonly Trial[] = [
  ...MIRROR_TRIALS,
  TENFOLD,
  CROWD,
  FIFTY_CUSTOMERS,
  MANY_SYNCS,
  ONE_ROW,
  DELTA_DAY,
  ONE_SLICE,
  MANY_SLICES,
  RECONCILE_TRAFFIC,
  CHANGE_LOG,
  ...WORKER_TRIALS,
];
const ROUNDS = 5;

const choices = [...[...CONTESTS, ...TRIALS].map(({ name }) => name), "scale"];
const program = new Command("npm run bench --")
  .description("Times Freshet beside its peers. The data goes in TMPDIR.")
  .addArgument(new Argument("[names...]", "default: every contest; `scale` is every trial at scale").choices(choices))
  .option("--rounds <count>", `of each contest (default: ${ROUNDS})`, roundsOf)
  .parse();
const { args: names } = program;
const { rounds } = program.opts<{ rounds?: number }>();
const contests = CONTESTS.filter(({ name }) => names.length === 0 || names.includes(name));
const trials = TRIALS.filter(({ name }) => names.includes("scale") || names.includes(name));

const interruption = new AbortController();
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => interruption.abort());

console.log(machine());
try {
  if (contests.length > 0) console.log(CONTEST_HEADING);
  for (const contest of contests) {
    console.log(contestRow(contest, await inLab((lab) => hold(contest, lab, rounds ?? contest.rounds ?? ROUNDS))));
  }
  if (trials.length > 0) console.log(TRIAL_HEADING);
  for (const trial of trials) console.log((await inLab(trial.run)).map(findingRow).join("\n"));
} catch (error) {
  console.error(interruption.signal.aborted ? "Interrupted." : error);
  process.exitCode = 1;
}

/** Each has servers and data of its own, so that none is slowed by what another left. */
async function inLab<Result>(work: (lab: Lab) => Promise<Result>): Promise<Result> {
  const lab = await Lab.open(interruption.signal);
  return work(lab).finally(() => lab.close());
}

function roundsOf(text: string): number {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Expected a whole number, from 1.");
}
