import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { type Files, inBucket, newBucket } from "../contests/files.js";
import { CSV_SET, csvFiles, KB } from "../data.js";
import type { Lab } from "../lab.js";
import { type Command, type Measurement, median } from "../measure.js";
import { type Finding, seconds, type Trial } from "../trial.js";

const ROUNDS = 3;
const SMALL_FILES = 10_000;
const LIMITED = { files: 2048, requests: 25 } as const;
/** Backfills of one file to a unit, whose difference is the cost of the further units. */
const UNITS = { few: 16, many: 512 } as const;

export const WORKER_TRIALS: readonly Trial[] = [
  { name: "overhead", run: overhead },
  { name: "speed-up", run: speedUp },
  { name: "coordinator", run: coordinatorCost },
];

interface Backfill {
  readonly source: Files;
  readonly to: "bucket" | "duckdb";
  /** How many processes. With none, the local pool does it. */
  readonly workers: number;
  readonly maxInFlight?: number;
  readonly rateLimit?: object;
}

/** The time, and for a table a digest of its rows. A bucket is checked against the source. */
async function backfill(lab: Lab, settings: Backfill): Promise<Measurement & { readonly digest: string }> {
  const { source, to, workers, maxInFlight, rateLimit } = settings;
  const [folder, bucket] = [await lab.newFolder(), await newBucket(lab)];
  const temporal = { type: "temporal", address: await lab.temporal(), taskQueue: lab.newName(), maxInFlight };
  const freshet = await lab.project(folder, {
    sources: { source: source.settings },
    shares: { share: to === "bucket" ? bucket.settings : { type: "duckdb", path: "share.duckdb" } },
    transfers: { bench: { source: "source", share: "share", rateLimit, entities: { orders: {} } } },
    ...(workers > 0 && { workers: { ...temporal, scratch: (await newBucket(lab)).settings } }),
  });
  const measured = await withWorkers(lab, freshet("worker"), workers, () => lab.measure(freshet("run")));
  if (to === "bucket") {
    await lab.run((await lab.buckets()).rclone("check", source.path, `${bucket.path}/orders`));
    return { ...measured, digest: "" };
  }
  const digest = "SELECT count(*), sum(hash(t))::VARCHAR FROM (SELECT * EXCLUDE (_freshet_loaded_at) FROM orders) t";
  return { ...measured, digest: await lab.run(lab.duckdb(join(folder, "share.duckdb"), digest)) };
}

async function withWorkers<Result>(
  lab: Lab,
  [program, ...args]: Command,
  count: number,
  work: () => Promise<Result>,
): Promise<Result> {
  const children = Array.from({ length: count }, () =>
    spawn(program, args, { env: lab.environment, stdio: ["ignore", "pipe", "ignore"] }),
  );
  const exits = children.map((child) => once(child, "exit"));
  try {
    const ready = Promise.all(children.map(({ stdout }) => once(stdout, "data")));
    await Promise.race([ready, ...exits.map((exit) => exit.then(() => assert.fail("A worker has ended.")))]);
    return await work();
  } finally {
    for (const child of children) child.kill();
    await Promise.all(exits);
  }
}

/** The median times of two ways to do one backfill, which take turns. */
async function compare(lab: Lab, one: Backfill, other: Backfill): Promise<{ ratio: number; times: [number, number] }> {
  const rounds: [number, number][] = [];
  for (let round = 0; round < ROUNDS; round++) {
    const [first, second] = [await backfill(lab, one), await backfill(lab, other)];
    assert.equal(first.digest, second.digest);
    rounds.push([first.seconds, second.seconds]);
  }
  const times: [number, number] = [median(rounds.map(([a]) => a)), median(rounds.map(([, b]) => b))];
  return { ratio: median(rounds.map(([a, b]) => a / b)), times };
}

async function overhead(lab: Lab): Promise<Finding[]> {
  const works = [
    { what: "10,000 files of 4 KB, bucket to bucket", source: await inBucket(lab, SMALL_FILES, 4 * KB), to: "bucket" },
    { what: "The CSV set, bucket to DuckDB", source: await csvBucket(lab, CSV_SET), to: "duckdb" },
  ] as const;
  const findings: Finding[] = [];
  for (const { what, ...work } of works) {
    const { ratio, times } = await compare(lab, { ...work, workers: 1 }, { ...work, workers: 0 });
    findings.push(seconds(`${what}: the local pool`, times[1]), {
      what: "One worker's time over that",
      value: ratio,
      unit: "x",
    });
  }
  return findings;
}

async function speedUp(lab: Lab): Promise<Finding[]> {
  const { files, requests } = LIMITED;
  const work = { source: await inBucket(lab, files, 4 * KB), to: "bucket", rateLimit: { requests } } as const;
  const { ratio, times } = await compare(lab, { ...work, workers: 1 }, { ...work, workers: 3 });
  return [
    seconds(
      `${files.toLocaleString("en")} files at ${requests} requests a second for each worker: one worker`,
      times[0],
    ),
    { what: "Three workers' speed over that", value: ratio, unit: "x", least: 2.4 },
  ];
}

/** Each is a difference between two backfills, so that starting up doesn't count. */
async function coordinatorCost(lab: Lab): Promise<Finding[]> {
  async function extraCpu(to: Backfill["to"], maxInFlight: number, less: Files, more: Files): Promise<number> {
    const cpuOf = async (source: Files): Promise<number> =>
      (await backfill(lab, { source, to, workers: 1, maxInFlight })).cpuSeconds;
    const differences: number[] = [];
    for (let round = 0; round < ROUNDS; round++) differences.push((await cpuOf(more)) - (await cpuOf(less)));
    return median(differences) * 1000;
  }
  const { few, many } = UNITS;
  const tiny = (files: number): Promise<Files> => csvBucket(lab, { files, rowsEach: 1 });
  const [fewFiles, manyFiles] = [await tiny(few), await tiny(many)];
  const perUnit = async (to: Backfill["to"]): Promise<number> =>
    (await extraCpu(to, many / 4, fewFiles, manyFiles)) / (many - few);
  // Both of these are 64 units.
  const [base, sixteenfold] = [await inBucket(lab, 1024, 4 * KB), await inBucket(lab, 16_384, 4 * KB)];
  const perFile = (await extraCpu("bucket", 16, base, sixteenfold)) / (16_384 - 1024);
  const sameUnits = await csvBucket(lab, { files: CSV_SET.files, rowsEach: 1 });
  const millions = (CSV_SET.files * CSV_SET.rowsEach) / 1e6;
  const perMillion = (await extraCpu("duckdb", 16, sameUnits, await csvBucket(lab, CSV_SET))) / millions;
  return [
    { what: "The coordinator's CPU for each unit that copies", value: await perUnit("bucket"), unit: "ms" },
    { what: "And for each file in it", value: perFile, unit: "ms" },
    { what: "The coordinator's CPU for each unit that reads", value: await perUnit("duckdb"), unit: "ms" },
    { what: "And for each million rows, into DuckDB", value: perMillion, unit: "ms" },
  ];
}

function csvBucket(lab: Lab, set: { readonly files: number; readonly rowsEach: number }): Promise<Files> {
  return lab.once(`${set.files} CSV objects of ${set.rowsEach}`, async () => {
    const bucket = await newBucket(lab);
    await lab.run((await lab.buckets()).rclone("copy", await csvFiles(lab, set), bucket.path));
    return bucket;
  });
}
