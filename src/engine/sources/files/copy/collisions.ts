import type { Ledger } from "../../../../../state/ledger.js";
import type { SpillMap } from "../../../../../state/spill-map.js";
import { advice, offering, reworded } from "../../../../domain/advice.js";
import type { Consent } from "../../../../domain/consent.js";
import type { Generation } from "../../../../domain/generation.js";
import { counted, listed } from "../../../../domain/phrases.js";
import type { Blocker } from "../../../../domain/plan.js";
import type { SourceFile } from "../../../../domain/source-file.js";
import { inParallel } from "../../../connections/parallel.js";
import type { EntityConfig, EntityRecords, Workspace } from "../../../entity/job-parts.js";
import type { DeliveredFiles } from "../../../pipeline/files.js";

/** One request for a single file takes about as long as listing this many. */
const LISTED_PER_STAT = 50;

const FEW = 10;

/** Finds the files that a plan would replace and that the ledger doesn't know. They block the plan unless it may adopt them. */
export async function checkCollisions(
  job: EntityRecords & Workspace,
  delivered: DeliveredFiles,
  live: Generation | undefined,
  planned: readonly SpillMap<{ readonly key: string }>[],
  { adopt }: Consent,
): Promise<{ readonly collisions: SpillMap<SourceFile>; readonly blockers: Blocker[] }> {
  const collisions = await findCollisions(job, delivered, live && job.state.ledger(live.id), planned);
  const blocker = adopt ? undefined : await collisionBlocker(job, collisions);
  return { collisions, blockers: blocker ? [blocker] : [] };
}

/** The files in the share that a plan would replace, although the ledger doesn't know them. */
async function findCollisions(
  job: Workspace,
  delivered: DeliveredFiles,
  ledger: Ledger | undefined,
  planned: readonly SpillMap<{ readonly key: string }>[],
): Promise<SpillMap<SourceFile>> {
  const found = job.spillMap<SourceFile>();
  if (planned.every(({ size }) => size === 0)) return found;
  const isNew = (key: string): boolean => ledger?.get(key) === undefined;
  const most = Math.max(FEW, (ledger?.count() ?? 0) / LISTED_PER_STAT);
  const keys = await firstKeys(planned, isNew, most + 1);

  if (keys.length <= most) {
    const files = await inParallel(keys, job.transfer.concurrency, (key) => delivered.stat(key));
    for (const file of files) if (file) found.add(file);
    return found;
  }
  for await (const page of delivered.list()) {
    for (const file of page) if (isNew(file.key) && planned.some((files) => files.has(file.key))) found.add(file);
  }
  return found;
}

/** Blocks a run that would replace files which this state didn't write. */
async function collisionBlocker(job: EntityConfig, collisions: SpillMap<SourceFile>): Promise<Blocker | undefined> {
  if (collisions.size === 0) return undefined;
  const names = listed(await firstKeys([collisions], () => true, FEW), collisions.size);
  const problem = `${job.place} has ${counted(collisions.size, "file")} that this state didn't write and would replace: ${names}.`;
  return {
    code: "foreignData",
    ...advice`${problem} ${offering("Choose another target", job.step({ action: "edit", setting: "target" }))}, or ${reworded(advice`run again with ${{ action: "amend", adopt: true }}`, "adopt them")}.`,
  };
}

/**
 * Warns of other files in a target when it is first built. They may be from an earlier share whose mark has been lost.
 */
export async function foreignFileWarnings(
  job: EntityConfig,
  delivered: DeliveredFiles,
  loads: SpillMap<SourceFile>,
): Promise<string[]> {
  const sample: string[] = [];
  let count = 0;
  for await (const page of delivered.list()) {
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
