import { isDeepStrictEqual } from "node:util";
import { type ContentsChange, type Entry, entriesByFile } from "../../../../domain/contents.js";
import { filtersRows } from "../../../../domain/entitlement.js";
import { type LedgerRecord, recordOf } from "../../../../domain/ledger.js";
import { NO_WORK } from "../../../../domain/plan.js";
import type { Slice } from "../../../../domain/slices.js";
import type { Column } from "../../../../domain/type-model.js";
import type { Match } from "../../../../ports/table-share.js";
import { ADMITTED } from "../../../../workbench/rows/archived-rows.js";
import { matchOf, where, within } from "../../../../workbench/rows/rows.js";
import { entryRows } from "../../../archive/entry-rows.js";
import type { Workspace } from "../../../entity/job-parts.js";
import type {
  RowShadow,
  RowSourceContext,
  SliceRows,
  SlicesRead,
  TableRun,
  TableUpdate,
} from "../../../pipeline/rows.js";
import { droppedIn, loadsIn, missingIn, type SliceWorklist } from "../../../pipeline/slice-worklist.js";
import { explainedBy, type LeftAlone, type SliceReader, type SliceSource } from "../../../pipeline/slices.js";
import type { Load } from "../../../pipeline/worklist.js";
import { rowsOfFiles } from "../../../schema/file-rows.js";
import { type Replacement, rowSliceReader, type SliceRowReader } from "../../rows/slice-reader.js";
import { slicesOfFiles, slicesWithin } from "../file-slices.js";
import { diffSlices } from "../slice-diff.js";
import { changedSlices, estimateFiles, excludedAndGoneIn, requireReady, signatureOf } from "../slice-estimates.js";
import type { SourceFolder } from "../source-folder.js";
import { asPartlyDelivered, countUnarchived, fileLabeller, losersFromSource, readLoads } from "./reread.js";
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
    countUnarchived(work, slices, spec, live): Promise<number | undefined> {
      async function* loads(): AsyncIterable<Load[]> {
        for (const slice of slices) yield* loadsIn(work, slice);
      }
      return countUnarchived(job, spec, loads(), live);
    },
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

    async read(own, slices, columns): Promise<SlicesRead> {
      const bySlice = new Map<Slice, SliceRows | LeftAlone>();
      const keys = new Map<Slice, string[]>();
      for (const slice of slices) {
        const { leftAlone } = estimateFiles(work, slice);
        if (leftAlone) bySlice.set(slice, leftAlone);
        else keys.set(slice, []);
      }
      if (keys.size === 0) return { columns: [], bySlice };
      async function* loads(): AsyncIterable<Load[]> {
        for (const [slice, ofSlice] of keys) {
          requireReady(job, work, slice);
          for await (const page of loadsIn(work, slice)) {
            ofSlice.push(...page.map(({ key }) => key));
            yield page;
          }
        }
      }
      const { live } = run.attempt.snapshot;
      const parsed = await readLoads({ ...run, job: own }, loads(), { existing: columns, live });
      if (live) await refuseRespelling({ ...run, job: own }, live, parsed.spellings);
      const entries = entriesByFile(parsed.entries);
      for (const [slice, ofSlice] of keys) {
        const outcomes = ofSlice.flatMap((key) => parsed.files.get(key) ?? []);
        const skipped = outcomes.filter((file) => file.skipped !== null);
        const staying = skipped.reduce((sum, { key }) => sum + (work.all.loads.get(key)?.before?.rows ?? 0), 0);
        bySlice.set(slice, {
          entries: ofSlice.flatMap((key) => entries.get(key) ?? []),
          read: outcomes.map(({ key, rows, skipped }) => [key, rows, skipped] as const),
          signature: await signatureOf(work, slice),
          files: outcomes.length - skipped.length,
          bytes: work.totals.get(slice)?.bytes ?? 0,
          before: (work.totals.get(slice)?.rows ?? 0) - staying,
        });
      }
      return { columns: parsed.columns, bySlice };
    },

    async replacement(staged, { live, columns, bySlice }): Promise<Replacement> {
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

      const match = await rowsOfFiles(job, inSlices.pages());
      const remove = await run.table.entries(
        live,
        [...replaced].map(({ key }) => key),
      );
      const add = [...bySlice.values()].flat();
      const entries = await run.table.entries(
        live,
        [...inSlices].map(({ key }) => key),
      );
      const ownFiles = await withoutOthersFiles(job, match, [...entries, ...add], columns);
      return {
        change: withoutRepeats({ add, remove }),
        entries,
        held: await run.table.inShare(live, columns, { match: ownFiles }),
        scope: (rows) => within(rows, match),
        label: await fileLabeller(job, columns, ledger, records),
        records,
        newlySelected: work.all.newlySelected,
        explained: explainedBy(staged.map(({ slice }) => estimateFiles(work, slice))),
        others: (search) => losersFromSource(run, { ...search, source }, ({ key }) => !replaced.has(key)),
      };
    },
  };
}

/** A match for some files, less those whose entries have only rows that `where` excludes. */
async function withoutOthersFiles(
  job: Workspace,
  match: Match,
  entries: readonly Entry[],
  columns: readonly Column[],
): Promise<Match> {
  if (!entries.some(({ terms }) => filtersRows(terms))) return match;
  const own = where(await entryRows(job, entries, columns), ADMITTED);
  return matchOf(await job.bench(), within(own, match), match.columns);
}

/** Leaves out of a change the files that it would replace with the same chunk, under the same terms. */
function withoutRepeats({ add, remove }: ContentsChange): ContentsChange {
  const before = entriesByFile(remove);
  const isRepeat = ({ file, chunk, terms }: Entry): boolean =>
    before.get(file)?.every((old) => old.chunk === chunk && isDeepStrictEqual(old.terms, terms)) === true;
  const repeats = new Set(add.filter(isRepeat).map(({ file }) => file));
  const isNew = ({ file }: Entry): boolean => !repeats.has(file);
  return { add: add.filter(isNew), remove: remove.filter(isNew) };
}
