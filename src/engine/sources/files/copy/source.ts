import type { SpillMap } from "../../../../../state/spill-map.js";
import { consentFor, type RunSpec } from "../../../../domain/run-spec.js";
import type { Shrinkage } from "../../../../domain/shrink.js";
import type { SourceFile } from "../../../../domain/source-file.js";
import type { Job } from "../../../entity/job.js";
import type { DeliveredFiles, FileShadow, FileUpdate } from "../../../pipeline/files.js";
import type { Source } from "../../../pipeline/source.js";
import type { SourcePlan } from "../../../pipeline/source-plan.js";
import type { Worklist } from "../../../pipeline/worklist.js";
import { withRepair } from "../../../plan/least-repair.js";
import { done, type Stoppable } from "../../../tasks/stop.js";
import { countCompared } from "../compared-files.js";
import { lostByUndoing } from "../file-slices.js";
import { type FileWork, planFiles } from "../plan.js";
import type { SourceFolder } from "../source-folder.js";
import { auditFiles } from "./audit.js";
import { checkCollisions, foreignFileWarnings } from "./collisions.js";
import { type CopySliceWork, copySlices } from "./slices.js";
import { undoFiles } from "./undo.js";

interface CopyWork {
  readonly files: Worklist;
  /** Files in the share that the ledger doesn't know, and that the run would replace. */
  readonly collisions: SpillMap<SourceFile>;
}

/** A folder whose files are delivered as they are, byte for byte. */
export function fileCopySource(
  job: Job,
  source: SourceFolder,
  delivered: DeliveredFiles,
): Source<FileUpdate, FileShadow, CopyWork, CopySliceWork> {
  return {
    ...source.common(),

    async plan(snapshot, spec): Promise<SourcePlan<CopyWork>> {
      const plan = await planFiles(job, source, delivered.generations(snapshot), snapshot, spec);
      const { files } = plan.work;
      const { live, untracked } = snapshot;
      const written = untracked ? [] : [files.loads, files.restores, files.carried];
      const consent = consentFor(spec, plan.circumstances);
      const { collisions, blockers } = await checkCollisions(job, delivered, live, written, consent);
      const others = live || untracked ? [] : await foreignFileWarnings(job, delivered, files.loads);

      const forecast = {
        ...(await withRepair(plan.forecast, snapshot, spec)),
        blockers: [...plan.forecast.blockers, ...blockers],
        warnings: [...plan.forecast.warnings, ...others],
      };
      return { ...plan, forecast, sizes: sizesOf(plan, spec), work: { files, collisions } };
    },

    /** The bytes go straight into the share, so the target reads them as it copies. */
    async read({ forecast, work: { files, collisions } }, { spec }): Promise<Stoppable<FileUpdate>> {
      return done({ kind: spec.kind === "sync" ? "sync" : "rebuild", source, work: files, forecast, collisions });
    },

    slices: copySlices(job, source, delivered),
    audit: (live, spec) => auditFiles(job, source, delivered, live, spec),
    auditReads: (live, range) => countCompared(job, source, live, range),
    lostByUndoing: (live, displaced) => lostByUndoing(job, source, live, displaced),
    undo: (step) => undoFiles(job, step),
  };
}

/** A plan's change in the number of files, for the shrink guard. A sync that removes none has nothing to guard. */
function sizesOf({ forecast, work: { files, held } }: SourcePlan<FileWork>, { kind }: RunSpec): Shrinkage[] {
  const removed = files.extents.deleted.files + files.extents.reloadable.files;
  if (kind === "sync" && removed === 0) return [];
  // Until the loss is decided, the expired files may yet stay.
  const undecided = forecast.blockers.length > 0 ? forecast.loss.files : 0;
  const after =
    kind === "sync"
      ? held.files + files.arrivals - files.removals.size
      : forecast.files.toLoad + files.carried.size + undecided;
  return [{ unit: "file", before: held.files, after, removed }];
}
