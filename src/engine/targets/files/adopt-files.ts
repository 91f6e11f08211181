import type { SpillMap } from "../../../../state/spill-map.js";
import type { Generation } from "../../../domain/generation.js";
import { recordOf } from "../../../domain/ledger.js";
import { counted } from "../../../domain/phrases.js";
import type { SourceFile } from "../../../domain/source-file.js";
import type { EntityRecords } from "../../entity/job-parts.js";

/** Adds to the ledger the untracked files that a run will replace, so that they are saved like any delivered file. */
export async function adoptCollisions(
  job: EntityRecords,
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
