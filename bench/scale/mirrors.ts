import { join } from "node:path";
import { inFolder, newBucket } from "../contests/files.js";
import { MB } from "../data.js";
import { type Lab, oneTransfer, remove } from "../lab.js";
import { type Finding, megabytes, type Trial } from "../trial.js";

const MOST_MEGABYTES = 400;

export const MIRROR_TRIALS: readonly Trial[] = [
  { name: "million", run: millionFiles },
  { name: "huge", run: hugeObject },
];

async function millionFiles(lab: Lab): Promise<Finding[]> {
  const [source, share] = [await inFolder(lab, 1_000_000, 64), await newBucket(lab)];
  const freshet = await lab.project(await lab.newFolder(), oneTransfer(source.settings, share.settings));
  const first = await lab.measure(freshet("run"));
  const again = await lab.measure(freshet("run"));
  await lab.run((await lab.buckets()).rclone("check", source.path, `${share.path}/orders`));
  return [
    megabytes("A million files, folder to bucket: peak memory", first.peakBytes, MOST_MEGABYTES),
    megabytes("The same, with nothing changed", again.peakBytes, MOST_MEGABYTES),
  ];
}

async function hugeObject(lab: Lab): Promise<Finding[]> {
  const { rclone } = await lab.buckets();
  const [source, bucket, folder] = [await inFolder(lab, 1, 5120 * MB), await newBucket(lab), await lab.newFolder()];
  const upload = await lab.project(await lab.newFolder(), oneTransfer(source.settings, bucket.settings));
  const download = await lab.project(folder, oneTransfer(bucket.settings, { type: "local", path: "share" }));
  const up = await lab.measure(upload("run"));
  const down = await lab.measure(download("run"));
  await lab.run(rclone("check", source.path, join(folder, "share/orders/orders")));
  await lab.run(rclone("delete", bucket.path));
  await remove(folder);
  return [
    megabytes("One 5 GB file, folder to bucket: peak memory", up.peakBytes, MOST_MEGABYTES),
    megabytes("The same, bucket to folder", down.peakBytes, MOST_MEGABYTES),
  ];
}
