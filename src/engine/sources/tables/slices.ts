import { advice, option, reworded } from "../../../domain/advice.js";
import { acceptsLoss, plainCircumstances } from "../../../domain/consent.js";
import type { ContentsChange, Span } from "../../../domain/contents.js";
import type { Definition } from "../../../domain/definition.js";
import type { Generation } from "../../../domain/generation.js";
import { describeExtent, NO_WORK, NOTHING } from "../../../domain/plan.js";
import type { Slice, SliceRange } from "../../../domain/slices.js";
import type { Column } from "../../../domain/type-model.js";
import { extentOf } from "../../../workbench/rows/measures.js";
import { commonColumns, valuesLacking } from "../../../workbench/rows/pairing.js";
import { matchOf, type Rows, under, valueRow, where, within } from "../../../workbench/rows/rows.js";
import {
  byColumn,
  byConditions,
  countsBySlice,
  inSlices,
  spansOf,
  sumsBySlice,
} from "../../../workbench/rows/slice-rows.js";
import { keysOf, ownColumns, shown } from "../../../workbench/rows/winners.js";
import { compared, inSpans, matching } from "../../../workbench/sql/conditions.js";
import { entryRows, keepingOnly } from "../../archive/entry-rows.js";
import type { RowShadow, SliceRows, SlicesRead, TableUpdate } from "../../pipeline/rows.js";
import {
  EXPIRED,
  type LeftAlone,
  type SliceEstimate,
  type SlicePlan,
  type SliceReader,
  type SliceSource,
  type StagedSlice,
} from "../../pipeline/slices.js";
import { requireFit } from "../../schema/fit-columns.js";
import { heldAround, heldSlices, rowsBySlice, sliceColumn } from "../../schema/slice-columns.js";
import { type Replacement, replacingSpans, rowSliceReader, type SliceRowReader } from "../rows/slice-reader.js";
import { withLosers } from "./expired-rows.js";
import type { Held } from "./missing-rows.js";
import { revisingPeers } from "./peers.js";
import { sliceColumnName } from "./position.js";
import { RangeHistory } from "./range-history.js";
import { checkSettings } from "./settings-check.js";
import type { SourceRun, TableSourceContext } from "./source-table.js";
import type { EntryOrigin } from "./table-read.js";

interface TableSliceWork {
  /** The column that gives the slices, as the source has it. */
  readonly column: Column;
  /** How many rows the share and the source have in each slice of the range. */
  readonly held: ReadonlyMap<Slice, number>;
  readonly offered: ReadonlyMap<Slice, number>;
  /** The source's earliest slice, as far as the range needs it. Those before it have expired. */
  readonly first: Slice | undefined;
}

/** The slices of a table or a view. Each is one snapshot of the rows between two values of a column. */
export function tableSlices(context: TableSourceContext): SliceSource<TableUpdate, RowShadow, TableSliceWork> {
  const { job, source } = context;
  const columnFor = async (definition: Definition): Promise<Column> =>
    sliceColumn(sliceColumnName(job, definition), await source.columns(definition));
  const rowsInSource = async (
    definition: Definition,
    column: Column,
    range?: SliceRange,
  ): Promise<Map<Slice, number>> =>
    job.slicing.count(await source.histogram(definition, column, range && job.slicing.span(range, column)), column);
  return {
    held: (live) => heldSlices(context, live, sliceColumnName(job, live.definition)),
    offered: async ({ definition }, range) =>
      new Set((await rowsInSource(definition, await columnFor(definition), range)).keys()),

    async plan({ live, fingerprint }, { definition }, range): Promise<SlicePlan<TableSliceWork>> {
      await checkSettings(job, source, definition);
      const column = await columnFor(definition);
      const held = await rowsBySlice(context, live, column.name, range);
      const offered = await rowsInSource(definition, column, range);
      // Only a slice that the source has nothing before may have expired, and the range alone may not show that.
      const isInDoubt = held.size > 0 && !offered.has(earliest(new Map([...held, ...offered])) ?? "");
      const first = earliest(isInDoubt ? await rowsInSource(definition, column) : offered);
      const isView = definition.view && !definition.view.isTable;
      return {
        circumstances: plainCircumstances(fingerprint),
        blockers: [],
        warnings: isView ? ["The source is a view, so these slices will be rebuilt from today's values."] : [],
        work: { column, held, offered, first },
      };
    },

    estimate({ held, offered, first }, slice): SliceEstimate {
      const loaded = held.has(slice);
      const sizes = { loaded, files: 0, bytes: 0, rows: offered.get(slice) ?? 0 };
      if (offered.has(slice)) return sizes;
      if (!loaded) return { ...sizes, leftAlone: { status: "empty" } };
      return first === undefined || slice < first ? { ...sizes, leftAlone: EXPIRED } : sizes;
    },

    reader(work, shadow, attempt): SliceReader<TableUpdate> {
      const run = { ...context, attempt, forecast: NO_WORK };
      const reader = rowSliceReader(run, shadow, tableReader(run, work));
      async function update(staged: readonly StagedSlice[]): Promise<TableUpdate> {
        // A first backfill commits an empty table before its slices, and the view must still be the same for that too.
        if (!attempt.snapshot.live) await source.confirm();
        return reader.update(staged);
      }
      return { ...reader, update };
    },
  };
}

function earliest(counts: ReadonlyMap<Slice, number>): Slice | undefined {
  return [...counts.keys()].sort()[0];
}

function tableReader(run: SourceRun, { column, held }: TableSliceWork): SliceRowReader {
  const { job, source, attempt } = run;
  const { slicing } = job;
  const { definition } = attempt.spec;
  const { pool } = attempt.executor;
  const { name } = column;
  const { live } = attempt.snapshot;
  const origin = (): EntryOrigin => ({ loadedAt: job.now(), addedBy: attempt.id });
  const keepsHistory = definition.pattern !== "overwrite";
  const dropsExpired = !keepsHistory || acceptsLoss(job.transfer.backfill.onExpired, attempt.consent);
  const history = new RangeHistory(run);
  const heldBy = async (generation: Generation): Promise<Held> => ({
    ...generation,
    entries: await run.table.entries(generation),
  });
  return {
    async read(sliceJob, slices): Promise<SlicesRead> {
      const own = await source.reopen(sliceJob);
      const span = slicing.span({ from: slices[0] ?? "", to: slices.at(-1) ?? "" }, column);
      const read = await own.readNeeded(definition, { live, ...span, pool, peers: revisingPeers(attempt.spec) });
      const bench = await sliceJob.bench();
      const label = byConditions(new Map(slices.map((slice) => [slice, inSlices(slicing, column, [slice])])));
      const counts = await countsBySlice(bench, label(read.own));
      const isEmpty = (slice: Slice): boolean => !held.has(slice) && !counts.has(slice);
      const archived = slices.every(isEmpty) ? undefined : await read.archiveSlices(label, origin());
      const current = sliceJob.generation("live");

      async function rowsOf(slice: Slice): Promise<SliceRows | LeftAlone> {
        if (isEmpty(slice)) return { status: "empty" };
        const [count, entries] = [counts.get(slice) ?? 0, archived?.get(slice) ?? []];
        const facts = { entries, signature: "", files: 0, bytes: 0, before: held.get(slice) ?? 0 };
        if (!current || count >= facts.before) return facts;

        // The source may have expired more since the plan. Those rows are no shrinkage, and an expired slice stays as it is.
        const lowest = valueRow(column, await own.lowestAfter(read, definition, column, pool));
        if (count === 0 && (await bench.count(where(lowest, compared(slicing.end(slice, column), "<")).from)) === 0)
          return EXPIRED;
        const expired = await history.expiredIn(sliceJob, await heldBy(current), {
          slices: [slice],
          column,
          read: where(read.own, inSlices(slicing, column, [slice])),
        });
        const before = facts.before - (await bench.count(shown(expired, current.definition).from));
        return count === 0 && before <= 0 && !dropsExpired ? EXPIRED : { ...facts, before: Math.max(0, before) };
      }

      const bySlice = new Map<Slice, SliceRows | LeftAlone>();
      for (const slice of slices) bySlice.set(slice, await rowsOf(slice));
      return { columns: read.own.columns, bySlice };
    },

    async outdated(staged, shadow): Promise<Slice[]> {
      const current = job.generation("live");
      if (!current) return [];
      const bench = await job.bench();
      const since = Math.min(...staged.map(({ staging }) => staging.stamp ?? 0));
      const recent = (await run.table.entries(current)).filter(({ loadedAt }) => (loadedAt ?? 0) >= since);
      const synced = await entryRows(job, recent, current.columns);
      const keys = keysOf(definition, current.columns);
      const { columns, bySlice } = shadow.rows(staged);
      const read = await entryRows(job, [...bySlice.values()].flat(), columns);
      const overtaken = keys.length > 0 ? [within(read, await matchOf(bench, synced, keys))] : [];
      const touched = new Set<Slice | null>();
      for (const rows of [synced, ...overtaken]) {
        const sums = await sumsBySlice(bench, rows, byColumn(slicing, sliceColumn(name, rows.columns)));
        for (const slice of sums.keys()) touched.add(slice);
      }
      return staged.map(({ slice }) => slice).filter((slice) => touched.has(slice));
    },

    async replacement(staged, against): Promise<Replacement> {
      const { live: current, columns } = against;
      const own = sliceColumn(name, columns);
      const slices = staged.map(({ slice }) => slice);
      const inside = where(await heldAround(run, current, columns, { name, slices }), inSlices(slicing, own, slices));
      const stale = await heldBy(current);
      const bench = await job.bench();
      const read = await entryRows(job, [...against.bySlice.values()].flat(), columns);
      const lacked = valuesLacking(inside, read, [...new Set([...keysOf(definition, columns), own])], "once");
      const gone =
        (await bench.count(lacked.from)) > 0
          ? await history.expiredIn(job, stale, { slices, column: own, read: under(read, ownColumns(columns)) })
          : undefined;
      const expired = gone
        ? await extentOf(bench, shown(gone, current.definition), own, job.transfer.timezone)
        : NOTHING;
      if (expired.rows > 0 && keepsHistory) {
        const fate = dropsExpired
          ? "are dropped"
          : reworded(advice`are kept. ${option("acceptLoss")} drops them`, "are kept unless you choose to drop them");
        run.attempt.warn(advice`The source has expired ${describeExtent(expired)}, which ${fate}.`);
      }
      const spansFor = (some: readonly Slice[]): Span[] => spansOf(slicing, own, some);
      const isReplaced = inSpans(spansFor(slices));
      const staying = gone && !dropsExpired ? where(await withLosers(job, stale, gone), isReplaced) : undefined;
      return {
        change: await replacingSpans(job, against, { stale: stale.entries, column: own, spansFor, staying }),
        held: inside,
        scope: (rows) => where(rows, isReplaced),
        label: byColumn(slicing, own),
        explained: {
          loss: dropsExpired ? expired : NOTHING,
          kept: dropsExpired ? NOTHING : expired,
          excluded: NOTHING,
        },
        // The archive's other rows of such a key are old versions, so the source is asked for the key.
        async others({ keys, entries }): Promise<ContentsChange> {
          const read = await source.readNeeded(definition, { live, pool });
          const found = (rows: Rows): Rows => where(within(rows, keys), `NOT ${isReplaced}`);
          await requireFit(run, found(read.own), columns);
          const all = await entryRows(job, entries, columns);
          const isOld = `NOT ${isReplaced} AND ${matching("own", keys)}`;
          const rest = await keepingOnly(job, entries, {
            ...all,
            from: `(FROM ${all.from} AS own WHERE NOT (${isOld}))`,
          });
          return {
            ...rest,
            add: [
              ...rest.add,
              ...(await read.archive(found(read.all), origin(), commonColumns(columns, read.own.columns))),
            ],
          };
        },
      };
    },
  };
}
