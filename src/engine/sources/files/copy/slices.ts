import type { Staging } from "../../../../../state/slices.js";
import type { SpillMap } from "../../../../../state/spill-map.js";
import { consentFor } from "../../../../domain/run-spec.js";
import type { Slice } from "../../../../domain/slices.js";
import type { SourceFile } from "../../../../domain/source-file.js";
import type { Job } from "../../../entity/job.js";
import type { DeliveredFiles, FileShadow, FileUpdate } from "../../../pipeline/files.js";
import { loadsIn, type SliceWorklist } from "../../../pipeline/slice-worklist.js";
import { fateOf, type LeftAlone, type SlicePlan, type SliceSource, type Stagings } from "../../../pipeline/slices.js";
import { slicesOfFiles, slicesWithin } from "../file-slices.js";
import { diffSlices } from "../slice-diff.js";
import { changedSlices, estimateFiles, excludedAndGoneIn, requireReady, signatureOf } from "../slice-estimates.js";
import type { SourceFolder } from "../source-folder.js";
import { checkCollisions } from "./collisions.js";

export interface CopySliceWork {
  readonly files: SliceWorklist;
  readonly collisions: SpillMap<SourceFile>;
}

/** Slices of files that are copied: each file is in one, by a date in its path or by when it first arrived. */
export function copySlices(
  job: Job,
  source: SourceFolder,
  delivered: DeliveredFiles,
): SliceSource<FileUpdate, FileShadow, CopySliceWork> {
  async function stage(work: SliceWorklist, shadow: FileShadow, slice: Slice): Promise<Staging | LeftAlone> {
    const { leftAlone, files, bytes } = estimateFiles(work, slice);
    if (leftAlone) return leftAlone;
    requireReady(job, work, slice);
    await shadow.add(slice, loadsIn(work, slice), { files, bytes });
    return { signature: await signatureOf(work, slice), files, bytes, rows: 0 };
  }

  return {
    ...slicesOfFiles(job, source),

    async plan(snapshot, spec, range): Promise<SlicePlan<CopySliceWork>> {
      const plan = await diffSlices(job, source, snapshot, spec, slicesWithin(job, range));
      const consent = consentFor(spec, plan.circumstances);
      const { collisions, blockers } = await checkCollisions(
        job,
        delivered,
        snapshot.live,
        [plan.work.all.loads],
        consent,
      );
      return { ...plan, blockers, work: { files: plan.work, collisions } };
    },

    estimate: ({ files }, slice) => estimateFiles(files, slice),
    excludedAndGone: ({ files }, slices) => excludedAndGoneIn(job, source, files, slices),

    reader: ({ files: work, collisions }, shadow) => ({
      readsTogether: false,
      async stage(slices): Promise<Stagings> {
        const stagings = new Map<Slice, Staging | LeftAlone>();
        for (const slice of slices) stagings.set(slice, await stage(work, shadow, slice));
        return stagings;
      },
      outdated: (staged) => changedSlices(work, staged),
      async update(staged): Promise<FileUpdate> {
        const deleted = fateOf(
          staged.map(({ slice }) => estimateFiles(work, slice)),
          "deleted",
        ).files;
        return { kind: "slices", work, collisions, shadow: shadow.generation, staged, deleted };
      },
    }),
  };
}
