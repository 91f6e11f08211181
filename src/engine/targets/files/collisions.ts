import type { Ledger } from "../../../../state/ledger.js";
import type { SpillMap } from "../../../../state/spill-map.js";
import type { Generation } from "../../../domain/generation.js";
import { recordOf } from "../../../domain/ledger.js";
import { counted, listed } from "../../../domain/phrases.js";
import type { Blocker } from "../../../domain/plan.js";
import type { SourceFile } from "../../../domain/source-file.js";
import { inParallel } from "../../connections/parallel.js";
import type { Job } from "../../entity/job.js";
import type { ShareFolder } from "./share-folder.js";

/** A listing takes about as long as asking for one in this many of its files. */
const LISTED_PER_STAT = 50;
const FEW = 10;

/** The files in the share that a plan would replace, although the ledger doesn't know them. */
export async function findCollisions(
  job: Job,
  folder: ShareFolder,
  ledger: Ledger | undefined,
  planned: readonly SpillMap<{ readonly key: string }>[],
): Promise<SpillMap<SourceFile>> {
  const found = job.spillMap<SourceFile>();
  if (planned.every(({ size }) => size === 0)) return found;
  const isNew = (key: string): boolean => ledger?.get(key) === undefined;
  const most = Math.max(FEW, (ledger?.count() ?? 0) / LISTED_PER_STAT);
  const keys = await firstKeys(planned, isNew, most + 1);

  if (keys.length <= most) {
    const files = await inParallel(keys, job.transfer.concurrency, (key) => folder.stat(key));
    for (const file of files) if (file) found.add(file);
    return found;
  }
  for await (const page of folder.list()) {
    for (const file of page) if (isNew(file.key) && planned.some((files) => files.has(file.key))) found.add(file);
  }
  return found;
}

export async function collisionBlocker(job: Job, collisions: SpillMap<SourceFile>): Promise<Blocker | undefined> {
  if (collisions.size === 0) return undefined;
  const names = listed(await firstKeys([collisions], () => true, FEW), collisions.size);
  const problem = `${job.place} has ${counted(collisions.size, "file")} that this state didn't write and would replace: ${names}.`;
  return { code: "foreignData", message: `${problem} Choose another target, or run again with --adopt.` };
}

/** Takes them into the ledger, so that they are saved and replaced like any delivered file. */
export async function adoptCollisions(
  job: Job,
  live: Generation,
  collisions: SpillMap<SourceFile>,
  wanted: (file: SourceFile) => boolean = () => true,
): Promise<void> {
  const ledger = job.state.ledger(live.id);
  let count = 0;
  for await (const page of collisions.pages()) {
    const files = page.filter(wanted);
    ledger.put(files.map((file) => recordOf(file, job.slicing.arrival(file.modified))));
    count += files.length;
  }
  if (count > 0) job.record({ event: "share.adopted", message: `Adopted ${counted(count, "file")}.` });
}

/** Said when a target is first built, since the files may be from an earlier share whose mark has been lost. */
export async function bystanderWarnings(job: Job, folder: ShareFolder, loads: SpillMap<SourceFile>): Promise<string[]> {
  const sample: string[] = [];
  let count = 0;
  for await (const page of folder.list()) {
    const others = page.filter(({ key }) => !loads.has(key));
    sample.push(...others.slice(0, FEW - sample.length).map(({ key }) => key));
    count += others.length;
  }
  const problem = `${job.place} has ${counted(count, "file")} that this state didn't write: ${listed(sample, count)}.`;
  return count === 0 ? [] : [`${problem} Consumers can read them, and no run will remove them.`];
}

async function firstKeys(
  maps: readonly SpillMap<{ readonly key: string }>[],
  wanted: (key: string) => boolean,
  enough: number,
): Promise<string[]> {
  const keys: string[] = [];
  for (const map of maps) {
    for await (const page of map.pages()) {
      keys.push(...page.map(({ key }) => key).filter(wanted));
      if (keys.length >= enough) return keys;
    }
  }
  return keys;
}
