import assert from "node:assert/strict";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { newBucket } from "../contests/files.js";
import { digestOf, MERGE, readCsv, WINNERS } from "../contests/tables.js";
import { CSV_SET, csvFiles } from "../data.js";
import { type Lab, oneTransfer, remove } from "../lab.js";
import { type Finding, megabytes, seconds, type Trial } from "../trial.js";

const PATTERNS = { append: { entity: {}, clause: "" }, merge: { entity: MERGE, clause: WINNERS } } as const;
const MOST_TIMES = 12;
/** One unit of a backfill. */
const MOST_SPOOL_MEGABYTES = 270;
const SAMPLE_EVERY = 250;

type Pattern = keyof typeof PATTERNS;

/** The most that the state folder held at once, in bytes. */
interface Disk {
  downloads: number;
  spill: number;
}

/** Ten times the CSV set beside the set itself, from a bucket to DuckDB, under a 2 GB `memoryLimit`. */
export const TENFOLD: Trial = {
  name: "tenfold",
  async run(lab: Lab): Promise<Finding[]> {
    const findings: Finding[] = [];
    // Making the large set disturbs the machine, so it is done before anything is timed.
    for (const sets of [10, 1]) await sourceOf(lab, sets);
    for (const pattern of ["append", "merge"] as const) {
      const once = await load(lab, pattern, 1);
      const large = await load(lab, pattern, 10);
      const work = `Ten times the CSV set, \`${pattern}\``;
      findings.push(
        { what: `${work}: time over the set's`, value: large.seconds / once.seconds, unit: "x", limit: MOST_TIMES },
        seconds(`${work}: time`, large.seconds),
        megabytes(`${work}: peak memory`, large.peakBytes),
        megabytes(`${work}: spilled to disk`, large.spill),
        megabytes(`${work}: downloads on disk at once`, large.downloads, MOST_SPOOL_MEGABYTES),
      );
    }
    return findings;
  },
};

async function load(lab: Lab, pattern: Pattern, sets: number): Promise<Disk & { seconds: number; peakBytes: number }> {
  const { files, settings } = await sourceOf(lab, sets);
  const { entity, clause } = PATTERNS[pattern];
  const folder = await lab.newFolder();
  const share = { type: "duckdb", path: join(folder, "share.duckdb") };
  const freshet = await lab.project(folder, { ...oneTransfer(settings, share, entity), memoryLimit: "2GB" });

  const disk: Disk = { downloads: 0, spill: 0 };
  const sampling = setInterval(() => sample(join(folder, ".freshet"), disk), SAMPLE_EVERY);
  const cost = await lab.measure(freshet("run")).finally(() => clearInterval(sampling));
  assert.ok(disk.downloads > 0, "No download was seen, so the spool wasn't measured.");
  assert.equal(await digestOf(lab, "orders", share.path), await digestOf(lab, `(FROM ${readCsv(files)} ${clause})`));
  await remove(folder);
  return { ...cost, ...disk };
}

function sourceOf(lab: Lab, sets: number): Promise<{ readonly files: string; readonly settings: object }> {
  return lab.once(`${sets} CSV sets in a bucket`, async () => {
    const files = await csvFiles(lab, { ...CSV_SET, files: sets * CSV_SET.files });
    const { path, settings } = await newBucket(lab);
    await lab.run((await lab.buckets()).rclone("copy", files, path));
    return { files, settings };
  });
}

function sample(folder: string, most: Disk): void {
  try {
    const names = readdirSync(folder, { recursive: true, encoding: "utf8" });
    const bytesOf = (pattern: RegExp): number =>
      names.filter((name) => pattern.test(name)).reduce((sum, name) => sum + statSync(join(folder, name)).size, 0);
    most.downloads = Math.max(most.downloads, bytesOf(/\.download$/));
    most.spill = Math.max(most.spill, bytesOf(/\/spill\//));
  } catch {
    // A file went while it was being counted. The next sample comes soon.
  }
}
