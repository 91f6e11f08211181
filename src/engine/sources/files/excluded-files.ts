import type { SpillMap } from "../../../../state/spill-map.js";
import type { Definition } from "../../../domain/definition.js";
import { type Extent, join, NOTHING } from "../../../domain/plan.js";
import { relocation } from "../../../domain/relocation.js";
import type { SourceFile } from "../../../domain/source-file.js";
import { inParallel } from "../../connections/parallel.js";
import type { EntityConfig, Monitoring, Workspace } from "../../entity/job-parts.js";
import type { ExcludedFile } from "../../pipeline/worklist.js";
import type { SourceFolder } from "./source-folder.js";

/**
 * Counts the excluded data whose files the source no longer has, or has archived. A run's own listing leaves excluded
 * files out, so this lists the folder that holds them all. Undefined if they lie outside the source, or it can't be
 * listed there.
 */
export async function countExcludedAndGone(
  job: Workspace & Monitoring,
  source: SourceFolder,
  baseline: Definition,
  excluded: SpillMap<ExcludedFile>,
): Promise<Extent | undefined> {
  const inStore = storeKeys(job, baseline);
  let prefix: string | undefined;
  for (const { key } of excluded) {
    const stored = inStore(key);
    if (stored === undefined) return undefined;
    prefix = commonFolder(prefix ?? stored, stored);
  }
  if (prefix === undefined) return NOTHING;

  const present = job.spillMap<SourceFile>();
  let gone = NOTHING;
  try {
    for await (const page of source.store.list(prefix)) for (const file of page) present.add(file);
    for await (const page of excluded.pages()) {
      await inParallel(page, job.transfer.concurrency, async ({ key, extent }) => {
        const file = present.get(inStore(key) ?? "");
        const isGone = !file || (await source.isArchived(file));
        if (isGone) gone = join(gone, extent);
      });
    }
  } catch {
    job.signal.throwIfAborted();
    return undefined;
  }
  return gone;
}

/** Gives the key that the source's store has for a delivered file, if the store still reaches that far. */
function storeKeys({ route }: EntityConfig, baseline: Definition): (key: string) => string | undefined {
  const { source, location, definition } = route;
  const toCurrent = relocation(baseline.sourceLocation, definition.sourceLocation);
  const toRoot = relocation(baseline.sourceLocation, source.locate("").place);
  return (key) => (toCurrent.moved ? location + key : toRoot.rekey(key));
}

function commonFolder(a: string, b: string): string {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return a.slice(0, a.slice(0, length).lastIndexOf("/") + 1);
}
