import { type LedgerRecord, recordOf } from "../../../../domain/ledger.js";
import type { EntitySnapshot, RunSpec } from "../../../../domain/run-spec.js";
import type { SliceRange } from "../../../../domain/slices.js";
import { eachPart } from "../../../../workbench/rows/revision.js";
import { within } from "../../../../workbench/rows/rows.js";
import type { Job } from "../../../entity/job.js";
import { explainedBy } from "../../../pipeline/slices.js";
import { fitted } from "../../../targets/tables/slice-shadow.js";
import type { SliceOrigin } from "../../rows/slices.js";
import { slicesWithin } from "../file-slices.js";
import { SliceSurvey } from "../slice-diff.js";
import type { FileSource } from "../source-folder.js";
import { fileLabeller, partly, readLoads, rowsOfFiles, unchangedFiles } from "./slice-files.js";
import { refuseRespelling } from "./spelling-check.js";

/** Slices that are whole files: by a date in the path, or by the modification time at first delivery. */
export async function slicesByFile(
  { job, source }: { readonly job: Job; readonly source: FileSource },
  occasion: { readonly snapshot: EntitySnapshot; readonly spec: RunSpec },
  range: SliceRange,
): Promise<SliceOrigin> {
  const survey = await SliceSurvey.take({ job, source }, occasion, slicesWithin(job, range));
  return {
    circumstances: survey.circumstances,
    blockers: [],
    warnings: survey.warnings,
    remember: survey.remember,
    estimate: (slice) => survey.estimate(slice),
    excludedAndGone: (slices) => survey.excludedAndGone(source, slices),
    outdated: (_run, staged) => survey.changedSince(staged),

    async read(run, slice, columns) {
      const { leftAlone } = survey.estimate(slice);
      if (leftAlone) return leftAlone;
      survey.requireReady(slice);
      const { parts, files, spellings, bytes } = await readLoads(run, survey.loads(slice), columns);
      const { live } = occasion.snapshot;
      if (live) await refuseRespelling(run, live, spellings);
      const read = [...files].map(({ key, rows, skipped }) => [key, rows, skipped] as const);
      const skipped = read.filter(([, , why]) => why !== null);
      const staying = skipped.reduce((sum, [key]) => sum + (survey.work.loads.get(key)?.before?.rows ?? 0), 0);
      const signature = await survey.signature(slice);
      return {
        parts,
        read,
        signature,
        files: read.length - skipped.length,
        bytes,
        before: survey.rowsBefore(slice) - staying,
      };
    },

    async replacement(run, live, staged, { columns }) {
      const ledger = job.state.ledger(live.id);
      const records = job.spillMap<LedgerRecord>();
      const [inSlices, replaced] = [job.spillMap<{ key: string }>(), job.spillMap<{ key: string }>()];
      for (const { slice, staging } of staged) {
        for (const [key, rows, skipped] of staging.read ?? []) {
          const load = survey.work.loads.get(key);
          if (!load) continue;
          // As in a sync, a file that is skipped leaves the rows of its last good version.
          const record = {
            ...recordOf(load, load.slice),
            rows: skipped === null ? rows : (load.before?.rows ?? 0),
            skipped,
          };
          records.add(staging.trimmed && skipped === null ? partly(record, live.definition) : record);
          inSlices.add({ key });
          if (skipped === null) replaced.add({ key });
        }
        for await (const page of survey.departures(slice))
          for (const { record } of page) inSlices.add({ key: record.key });
        for await (const page of survey.leaving(slice)) {
          for (const record of page) {
            records.add({ ...record, pending: "remove" });
            replaced.add({ key: record.key });
          }
        }
      }

      const held = await run.table.held(live, columns, { match: await rowsOfFiles(job, inSlices.pages()) });
      const stale = await rowsOfFiles(job, replaced.pages());
      return {
        held: held.rows,
        stale: eachPart(held, (part) => within(part, stale)),
        label: await fileLabeller(job, columns, ledger, records),
        records,
        newlySelected: survey.work.newlySelected,
        explained: explainedBy(staged.map(({ slice }) => survey.estimate(slice))),
        async others() {
          const files = unchangedFiles(job, source, live, ({ key }) => !replaced.has(key));
          return fitted(run, (await readLoads(run, files, columns, true)).parts, columns);
        },
      };
    },
  };
}
