import assert from "node:assert/strict";
import type { Run } from "../../src/index.js";
import type { Contest, Round } from "../contest.js";
import { KB, MB, randomFiles } from "../data.js";
import { type Lab, oneTransfer } from "../lab.js";

const peer = "tuned rclone";

/** Files, as Freshet's config and as rclone name them. */
export interface Files {
  readonly settings: object;
  readonly path: string;
}

export const FILE_CONTESTS: readonly Contest[] = [
  {
    name: "upload",
    work: "10,000 files of 4 KB, folder to bucket",
    peer,
    target: 0.85,
    setUp: async (lab) => mirror(lab, await inFolder(lab, 10_000, 4 * KB)),
  },
  {
    name: "copy",
    work: "The same, bucket to bucket",
    peer,
    target: 0.5,
    setUp: async (lab) => mirror(lab, await inBucket(lab, 10_000, 4 * KB)),
  },
  {
    name: "unchanged",
    work: "Nothing changed, 100,000 objects",
    peer,
    target: 0.8,
    setUp: (lab) => lab.once("unchanged", () => unchanged(lab)),
  },
  {
    name: "large",
    work: "4 files of 512 MB, folder to bucket",
    peer,
    target: 1,
    setUp: async (lab) => mirror(lab, await inFolder(lab, 4, 512 * MB)),
  },
];

export async function inFolder(lab: Lab, count: number, size: number): Promise<Files> {
  const path = await randomFiles(lab, count, size);
  return { settings: { type: "local", path }, path };
}

export function inBucket(lab: Lab, count: number, size: number): Promise<Files> {
  return lab.once(`${count} objects of ${size}`, async () => {
    const bucket = await newBucket(lab);
    await lab.run((await lab.buckets()).rclone("copy", await randomFiles(lab, count, size), bucket.path));
    return bucket;
  });
}

export async function newBucket(lab: Lab): Promise<Files> {
  const { access, rclone } = await lab.buckets();
  const bucket = lab.newName();
  await lab.run([...rclone("mkdir", `minio:${bucket}`), "--s3-no-check-bucket=false"]);
  return { settings: { type: "s3", ...access, bucket, prefix: "files/" }, path: `minio:${bucket}/files` };
}

async function mirror(lab: Lab, source: Files): Promise<Round> {
  const { rclone } = await lab.buckets();
  const [ours, theirs] = [await newBucket(lab), await newBucket(lab)];
  const freshet = await lab.project(await lab.newFolder(), oneTransfer(source.settings, ours.settings));
  return {
    freshet: freshet("run"),
    // To the same keys, since MinIO works harder for each folder in a key.
    peer: rclone("sync", source.path, `${theirs.path}/orders`),
    async check(): Promise<void> {
      await lab.run(rclone("check", "--download", ours.path, theirs.path));
    },
    async tearDown(): Promise<void> {
      for (const { path } of [ours, theirs]) await lab.run(rclone("delete", "--min-size=1M", path));
    },
  };
}

/** Both find the same copy up to date. */
async function unchanged(lab: Lab): Promise<Round> {
  const { rclone } = await lab.buckets();
  const [source, share] = [await inBucket(lab, 100_000, 64), await newBucket(lab)];
  const freshet = await lab.project(await lab.newFolder(), oneTransfer(source.settings, share.settings));
  await lab.run(freshet("run"));
  await lab.run(rclone("check", source.path, `${share.path}/orders`));
  return {
    freshet: freshet("run", "--json"),
    // With these, it fails if it finds anything to transfer or delete.
    peer: rclone("sync", source.path, `${share.path}/orders`, "--immutable", "--max-delete=0", "--max-transfer=1B"),
    async check(output: string): Promise<void> {
      const [run] = (JSON.parse(output) as { runs: Run[] }).runs;
      assert.deepEqual([run?.kind, run?.files.loaded, run?.files.removed], ["sync", 0, 0]);
    },
  };
}
