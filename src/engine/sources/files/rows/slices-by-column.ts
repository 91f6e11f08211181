import { FILE } from "../../../../domain/added-columns.js";
import type { Entry, Span } from "../../../../domain/contents.js";
import { FreshetError } from "../../../../domain/errors.js";
import type { Generation } from "../../../../domain/generation.js";
import { isSameFile } from "../../../../domain/ledger.js";
import { extend, NO_WORK } from "../../../../domain/plan.js";
import { columnNamed } from "../../../../domain/schema.js";
import type { Slice, SliceRange } from "../../../../domain/slices.js";
import { type Rows, where, within } from "../../../../workbench/rows/rows.js";
import { byColumn, byConditions, inSlices, SLICE, spansOf } from "../../../../workbench/rows/slice-rows.js";
import { shown } from "../../../../workbench/rows/winners.js";
import { inSpans } from "../../../../workbench/sql/conditions.js";
import { entryRows, rewrittenBySlice } from "../../../archive/entry-rows.js";
import type { Workspace } from "../../../entity/job-parts.js";
import type {
  RowShadow,
  RowSourceContext,
  ShadowAgainstLive,
  SliceRows,
  SlicesRead,
  TableContext,
  TableRun,
  TableUpdate,
} from "../../../pipeline/rows.js";
import {
  droppedIn,
  loadsIn,
  type MissingExtents,
  missingIn,
  NONE_MISSING,
  type SliceWorklist,
} from "../../../pipeline/slice-worklist.js";
import {
  explainedBy,
  type LeftAlone,
  type SliceEstimate,
  type SlicePlan,
  type SliceReader,
  type SliceSource,
  type StagedSlice,
} from "../../../pipeline/slices.js";
import type { MissingCause } from "../../../pipeline/worklist.js";
import { rowsOfFiles, winnersIn } from "../../../schema/file-rows.js";
import { heldAround, heldSlices, momentNamed, rowsBySlice, sliceColumn } from "../../../schema/slice-columns.js";
import { type Replacement, replacingSpans, rowSliceReader, type SliceRowReader } from "../../rows/slice-reader.js";
import { countUndelivered } from "../file-slices.js";
import { diffSlices } from "../slice-diff.js";
import { decideSlice, estimateFiles, requireReady, signatureOf } from "../slice-estimates.js";
import type { SourceFolder } from "../source-folder.js";
import { changedRecords } from "./column-records.js";
import { type FileOutcome, type ParsedFiles, parsedRows } from "./read.js";
import { countUnarchived, losersFromSource, readLoads } from "./reread.js";
import { refuseRespelling } from "./spelling-check.js";
import { withWholeGroups } from "./whole-groups.js";

/** Any file may have rows of any slice, so the listing is compared as one slice of this name. */
const ALL = "all";

interface ColumnWork {
  readonly files: SliceWorklist;
  readonly range: SliceRange;
  /** How many rows the table has in each slice of the range. */
  readonly held: ReadonlyMap<Slice, number>;
  /** What the table has in each slice from files that can't be read again. */
  readonly missing: ReadonlyMap<Slice, MissingExtents>;
}

/** The rows that the table has of one slice from one file. */
interface SliceFileRows {
  readonly slice: Slice;
  readonly key: string;
  readonly rows: number;
}

interface AllRowsRead extends ParsedFiles {
  readonly rows: Rows;
  readonly signature: string;
  /** The slices of the range that the rows are in. Undefined where the column is no date or timestamp. */
  readonly slices: ReadonlySet<Slice> | undefined;
  /** What the table has from the files that can't be read. */
  readonly unread: readonly SliceFileRows[];
  /** A file that can't be read and that the table has nothing from, if there is one. */
  readonly unreadNewFile: FileOutcome | undefined;
}

/** Slices by the value of the column `name`. */
export function slicesByColumn(
  context: RowSourceContext,
  source: SourceFolder,
  name: string,
): SliceSource<TableUpdate, RowShadow, ColumnWork> {
  const { job } = context;
  return {
    held: (live) => heldSlices(context, live, name),
    // A delivered file has no rows of a gap, so only a file that is yet to be read can.
    offered: async (live) => ((await countUndelivered(job, source, live)) > 0 ? undefined : new Set()),

    async plan(snapshot, spec, range): Promise<SlicePlan<ColumnWork>> {
      const { live } = snapshot;
      const held = await rowsBySlice(context, live, name, range);
      const plan = await diffSlices(job, source, snapshot, spec, () => ALL);
      const missing = await missingBySlice(context, live, name, plan.work);
      const { files, bytes } = estimateFiles(plan.work, ALL);
      return { ...plan, warnings: [], overhead: { files, bytes }, work: { files: plan.work, range, held, missing } };
    },

    // Whether a slice has expired as a whole, or waits for a decision, shows only once the files have been read.
    estimate: (work, slice) => ({ ...estimateOf(work, slice), leftAlone: undefined }),
    countUnarchived: (work, _slices, spec, live) => countUnarchived(job, spec, loadsIn(work.files, ALL), live),

    reader(work, shadow, attempt): SliceReader<TableUpdate> {
      const run = { ...context, attempt, forecast: NO_WORK };
      return rowSliceReader(run, shadow, columnReader(run, source, work, name));
    },
  };
}

/** Estimates one slice. `offered` is whether the files have rows of it, which is assumed until they have been read. */
function estimateOf({ files, held, missing }: ColumnWork, slice: Slice, offered: boolean = true): SliceEstimate {
  const loaded = held.has(slice);
  const decided = decideSlice(files, missing.get(slice) ?? NONE_MISSING, { offered, loaded });
  return { ...decided, loaded, files: 0, bytes: 0, rows: held.get(slice) ?? 0 };
}

/** Reads every file once, when the first slice is asked for. Each slice then takes its own rows. */
function columnReader(run: TableRun, source: SourceFolder, work: ColumnWork, name: string): SliceRowReader {
  const { job } = run;
  const { slicing } = job;
  const { live } = run.attempt.snapshot;
  let reading: Promise<AllRowsRead> | undefined;

  function readAll(): Promise<AllRowsRead> {
    reading ??= (async (): Promise<AllRowsRead> => {
      requireReady(job, work.files, ALL);
      const read = await readLoads(run, loadsIn(work.files, ALL), {
        existing: live?.columns,
        live,
        skipBadFiles: true,
      });
      if (live) await refuseRespelling(run, live, read.spellings);
      const bad = [...read.files].filter(({ skipped }) => skipped !== null);
      const unread = await rowsBySliceAndFile(run, live, name, bad);
      const unreadNewFile = bad.find(({ key }) => !unread.some((one) => one.key === key));
      const rows = await parsedRows(run, read);
      return {
        ...read,
        rows,
        slices: await slicesOf(job, rows, name, work.range),
        unread,
        unreadNewFile,
        signature: await signatureOf(work.files, ALL),
      };
    })();
    return reading;
  }

  /**
   * SQL for the rows in some slices. Without the column there are none. If the column is no date or timestamp,
   * all rows count, so that the slices fail.
   */
  function conditionFor({ columns }: Rows, slices: readonly Slice[]): string {
    const own = columnNamed(columns, name);
    if (!own || own.type.kind === "unknown") return "false";
    return momentNamed(name, columns) ? inSlices(slicing, own, slices) : "true";
  }

  /** Undefined for a slice that is to be read. It fails if a file that can't be read may have rows of the slice. */
  function whyLeftAlone(all: AllRowsRead, slice: Slice, isOffered: boolean): LeftAlone | undefined {
    const { leftAlone } = estimateOf(work, slice, isOffered);
    const unread = all.unread.find((one) => one.slice === slice);
    // While a new file can't be read, no slice is known to be empty.
    const bad = unread ? all.files.get(unread.key) : leftAlone?.status === "empty" ? all.unreadNewFile : undefined;
    if (bad?.skipped && job.route.reading.onBadFile !== "skip")
      throw new FreshetError("badFile", bad.skipped, "", { alertText: bad.alertText });
    return leftAlone;
  }

  async function replacement(staged: readonly StagedSlice[], against: ShadowAgainstLive): Promise<Replacement> {
    const { live: current, columns } = against;
    const read = await readAll();
    const column = sliceColumn(name, columns);
    const slices = staged.map(({ slice }) => slice);
    const isInside = inSlices(slicing, column, slices);
    const replaced = [...read.files].filter(({ skipped }) => skipped === null).map(({ key }) => key);
    for await (const page of droppedIn(work.files, ALL)) replaced.push(...page.map(({ key }) => key));
    const stale = await run.table.entries(current, replaced);
    const spansFor = (some: readonly Slice[]): Span[] => spansOf(slicing, column, some);
    const isOutside = `NOT ${conditionFor(read.rows, slices)}`;
    const outside = where(read.rows, isOutside);
    const isChanged = ({ file }: Entry): boolean => {
      const load = work.files.all.loads.get(file ?? "");
      return !load?.before || !isSameFile(load.before, load);
    };
    const changed = { columns, isInside, read: read.entries.filter(isChanged), outside, stale };
    return {
      change: await withWholeGroups(run, await replacingSpans(job, against, { stale, column, spansFor }), changed),
      held: where(await heldAround(run, current, columns, { name, slices }), isInside),
      scope: (rows) => where(rows, isInside),
      records: await changedRecords(run, current, work.files.all, {
        fresh: await entryRows(job, [...against.bySlice.values()].flat(), columns),
        stale: await entryRows(job, stale, columns),
        async ofFiles(keys) {
          const own = (entries: readonly Entry[]): Entry[] => entries.filter(({ file }) => keys.has(file));
          const offered = await parsedRows(run, { ...read, entries: own(read.entries) });
          return { stale: await entryRows(job, own(stale), columns), outside: where(offered, isOutside) };
        },
        isInside,
        trimmed: staged.some(({ staging }) => staging.trimmed),
      }),
      label: byColumn(slicing, column),
      newlySelected: work.files.all.newlySelected,
      explained: explainedBy(slices.map((slice) => estimateOf(work, slice))),
      others: (search) => losersFromSource(run, { ...search, source }, () => true, `NOT ${isInside}`),
    };
  }

  return {
    replacement,

    async outdated(staged): Promise<Slice[]> {
      const { signature } = await readAll();
      return staged.filter(({ staging }) => staging.signature !== signature).map(({ slice }) => slice);
    },

    async read(own, slices): Promise<SlicesRead> {
      const all = await readAll();
      const isOffered = (slice: Slice): boolean => all.slices?.has(slice) ?? all.hasRows;
      const leftAlone = new Map(slices.map((slice) => [slice, whyLeftAlone(all, slice, isOffered(slice))]));
      // Slices without rows open no workbench, since a long range may have thousands.
      const offered = slices.filter((slice) => isOffered(slice) && !leftAlone.get(slice));
      const label = byConditions(new Map(offered.map((slice) => [slice, conditionFor(all.rows, [slice])])));
      const rows = where(all.rows, conditionFor(all.rows, offered));
      const made = offered.length > 0 ? await rewrittenBySlice(own, all.entries, rows, label) : undefined;
      const rowsOf = (slice: Slice): SliceRows => {
        const unread = all.unread.filter((one) => one.slice === slice);
        const others = [...unread, ...Object.values(work.missing.get(slice) ?? NONE_MISSING)];
        const before = others.reduce((rest, { rows }) => rest - rows, work.held.get(slice) ?? 0);
        const entries = made?.get(slice) ?? [];
        return { entries, signature: all.signature, files: entries.length, bytes: 0, before };
      };
      return {
        columns: made ? all.columns : [],
        bySlice: new Map(slices.map((slice) => [slice, leftAlone.get(slice) ?? rowsOf(slice)])),
      };
    },
  };
}

async function slicesOf(job: Workspace, part: Rows, name: string, range: SliceRange): Promise<Set<Slice> | undefined> {
  const own = columnNamed(part.columns, name);
  if (!own || own.type.kind === "unknown") return new Set();
  if (!momentNamed(name, part.columns)) return undefined;
  const { from } = byColumn(job.slicing, own)(where(part, inSpans([job.slicing.span(range, own)])));
  const found = await (await job.bench()).query<{ slice: Slice }>(`SELECT DISTINCT ${SLICE} AS slice FROM ${from}`);
  return new Set(found.map(({ slice }) => slice));
}

async function missingBySlice(
  context: TableContext,
  live: Generation | undefined,
  name: string,
  work: SliceWorklist,
): Promise<Map<Slice, MissingExtents>> {
  const causes = new Map<string, MissingCause>();
  for await (const page of missingIn(work, ALL)) for (const { record, cause } of page) causes.set(record.key, cause);
  const missing = new Map<Slice, MissingExtents>();
  for (const { slice, key, rows } of await rowsBySliceAndFile(
    context,
    live,
    name,
    [...causes.keys()].map((one) => ({ key: one })),
  )) {
    const [known, cause] = [missing.get(slice) ?? NONE_MISSING, causes.get(key) ?? "expired"];
    missing.set(slice, { ...known, [cause]: extend(known[cause], slice, rows) });
  }
  return missing;
}

async function rowsBySliceAndFile(
  context: TableContext,
  live: Generation | undefined,
  name: string,
  files: readonly { readonly key: string }[],
): Promise<SliceFileRows[]> {
  if (!live || files.length === 0) return [];
  const { job } = context;
  const rows = within(shown(await winnersIn(context, live), live.definition), await rowsOfFiles(job, [files]));
  const { from } = byColumn(job.slicing, sliceColumn(name, live.columns))(rows);
  return (await job.bench()).query<SliceFileRows>(
    `SELECT ${SLICE} AS slice, ${FILE} AS key, CAST(count(*) AS DOUBLE) AS "rows"
     FROM ${from} WHERE ${SLICE} IS NOT NULL GROUP BY 1, 2`,
  );
}
