import { type LedgerRecord, recordOf } from "../../../../domain/ledger.js";
import { NO_WORK } from "../../../../domain/plan.js";
import { eachPart } from "../../../../workbench/rows/revision.js";
import { within } from "../../../../workbench/rows/rows.js";
import type { RowShadow, RowSourceContext, SliceRows, TableRun, TableUpdate } from "../../../pipeline/rows.js";
import { droppedIn, loadsIn, missingIn, type SliceWorklist } from "../../../pipeline/slice-worklist.js";
import { explainedBy, type LeftAlone, type SliceReader, type SliceSource } from "../../../pipeline/slices.js";
import { rowsOfFiles } from "../../../schema/file-rows.js";
import { fitToColumns } from "../../../schema/fit-columns.js";
import { type Replacement, rowSliceReader, type SliceRowReader } from "../../rows/slice-reader.js";
import { slicesOfFiles, slicesWithin } from "../file-slices.js";
import { diffSlices } from "../slice-diff.js";
import { changedSlices, estimateFiles, excludedAndGoneIn, requireReady, signatureOf } from "../slice-estimates.js";
import type { SourceFolder } from "../source-folder.js";
import { asPartlyDelivered, fileLabeller, readLoads, unchangedFiles } from "./reread.js";
import { refuseRespelling } from "./spelling-check.js";

/** Slices that are whole files: by a date in the path, or by the modification time at first delivery. */
export function slicesByFile(
  context: RowSourceContext,
  source: SourceFolder,
): SliceSource<TableUpdate, RowShadow, SliceWorklist> {
  const { job } = context;
  return {
    ...slicesOfFiles(job, source),
    plan: (snapshot, spec, range) => diffSlices(job, source, snapshot, spec, slicesWithin(job, range)),
    estimate: estimateFiles,
    excludedAndGone: (work, slices) => excludedAndGoneIn(job, source, work, slices),
    reader(work, shadow, attempt): SliceReader<TableUpdate> {
      const run = { ...context, attempt, forecast: NO_WORK };
      return rowSliceReader(run, shadow, fileReader(run, source, work));
    },
  };
}

function fileReader(run: TableRun, source: SourceFolder, work: SliceWorklist): SliceRowReader {
  const { job } = run;
  return {
    outdated: (staged) => changedSlices(work, staged),

    async read(own, slice, columns): Promise<SliceRows | LeftAlone> {
      const { leftAlone } = estimateFiles(work, slice);
      if (leftAlone) return leftAlone;
      requireReady(job, work, slice);
      const { parts, files, spellings, bytes } = await readLoads({ ...run, job: own }, loadsIn(work, slice), columns);
      const { live } = run.attempt.snapshot;
      if (live) await refuseRespelling({ ...run, job: own }, live, spellings);
      const read = [...files].map(({ key, rows, skipped }) => [key, rows, skipped] as const);
      const skipped = read.filter(([, , why]) => why !== null);
      const staying = skipped.reduce((sum, [key]) => sum + (work.all.loads.get(key)?.before?.rows ?? 0), 0);
      const before = (work.totals.get(slice)?.rows ?? 0) - staying;
      return {
        parts,
        read,
        signature: await signatureOf(work, slice),
        files: read.length - skipped.length,
        bytes,
        before,
      };
    },

    async replacement(live, staged, { columns }): Promise<Replacement> {
      const ledger = job.state.ledger(live.id);
      const records = job.spillMap<LedgerRecord>();
      const [inSlices, replaced] = [job.spillMap<{ key: string }>(), job.spillMap<{ key: string }>()];
      for (const { slice, staging } of staged) {
        for (const [key, rows, skipped] of staging.read ?? []) {
          const load = work.all.loads.get(key);
          if (!load) continue;
          // As in a sync, a file that is skipped leaves the rows of its last good version.
          const record = {
            ...recordOf(load, load.slice),
            rows: skipped === null ? rows : (load.before?.rows ?? 0),
            skipped,
          };
          records.add(staging.trimmed && skipped === null ? asPartlyDelivered(record, live.definition) : record);
          inSlices.add({ key });
          if (skipped === null) replaced.add({ key });
        }
        for await (const page of missingIn(work, slice))
          for (const { record } of page) inSlices.add({ key: record.key });
        for await (const page of droppedIn(work, slice)) {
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
        newlySelected: work.all.newlySelected,
        explained: explainedBy(staged.map(({ slice }) => estimateFiles(work, slice))),
        async others() {
          const files = unchangedFiles(job, source, live, ({ key }) => !replaced.has(key));
          return fitToColumns(run, (await readLoads(run, files, columns, true)).parts, columns);
        },
      };
    },
  };
}
