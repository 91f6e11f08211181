import { acceptsLoss, plainCircumstances } from "../../../domain/consent.js";
import type { Definition } from "../../../domain/definition.js";
import { describeExtent, NO_WORK, NOTHING } from "../../../domain/plan.js";
import { LOADED_COLUMN } from "../../../domain/schema.js";
import type { Slice } from "../../../domain/slices.js";
import type { Column } from "../../../domain/type-model.js";
import { extentOf, extreme } from "../../../workbench/rows/measures.js";
import { eachPart, everything, keysOf } from "../../../workbench/rows/revision.js";
import { matchOf, type Rows, where, within } from "../../../workbench/rows/rows.js";
import { byColumn, inSlices, sumsBySlice } from "../../../workbench/rows/slice-rows.js";
import { compared } from "../../../workbench/sql/conditions.js";
import { identifier, literal } from "../../../workbench/sql/sql.js";
import type { RowShadow, SliceRows, TableRun, TableUpdate } from "../../pipeline/rows.js";
import {
  EXPIRED,
  type LeftAlone,
  type SliceEstimate,
  type SlicePlan,
  type SliceReader,
  type SliceSource,
  type StagedSlice,
} from "../../pipeline/slices.js";
import { fitToColumns } from "../../schema/fit-columns.js";
import { heldAround, heldSlices, rowsBySlice, sliceColumn } from "../../schema/slice-columns.js";
import { type Replacement, rowSliceReader, type SliceRowReader } from "../rows/slice-reader.js";
import { sliceColumnName } from "./position.js";
import { checkSettings } from "./settings-check.js";
import type { SourceTable, TableSourceContext } from "./source-table.js";

interface TableSliceWork {
  /** The column that gives the slices, as the source has it. */
  readonly column: Column;
  /** How many rows the share and the source have in each slice. */
  readonly held: ReadonlyMap<Slice, number>;
  readonly offered: ReadonlyMap<Slice, number>;
  /** The source's earliest slice. Those before it have expired. */
  readonly first: Slice | undefined;
}

/** The slices of a table or a view. Each is one snapshot of the rows between two values of a column. */
export function tableSlices(context: TableSourceContext): SliceSource<TableUpdate, RowShadow, TableSliceWork> {
  const { job, source } = context;
  const columnFor = async (definition: Definition): Promise<Column> =>
    sliceColumn(sliceColumnName(job, definition), await source.columns(definition));
  const rowsInSource = async (definition: Definition, column: Column): Promise<Map<Slice, number>> =>
    job.slicing.count(await source.histogram(definition, column), column);
  return {
    held: (live) => heldSlices(context, live, sliceColumnName(job, live.definition)),
    offered: async ({ definition }) => new Set((await rowsInSource(definition, await columnFor(definition))).keys()),

    async plan({ live, fingerprint }, { definition }): Promise<SlicePlan<TableSliceWork>> {
      await checkSettings(job, source, definition);
      const column = await columnFor(definition);
      const held = await rowsBySlice(context, live, column.name);
      const offered = await rowsInSource(definition, column);
      const isView = definition.view && !definition.view.isTable;
      return {
        circumstances: plainCircumstances(fingerprint),
        blockers: [],
        warnings: isView ? ["The source is a view, so these slices will be rebuilt from today's values."] : [],
        work: { column, held, offered, first: [...offered.keys()].sort()[0] },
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
      const reader = rowSliceReader(run, shadow, tableReader(run, source, work));
      async function update(staged: readonly StagedSlice[]): Promise<TableUpdate> {
        // A first backfill commits an empty table before its slices, and the view must still be the same for that too.
        if (!attempt.snapshot.live) await source.confirm();
        return reader.update(staged);
      }
      return { ...reader, update };
    },
  };
}

function tableReader(run: TableRun, source: SourceTable, { column, held }: TableSliceWork): SliceRowReader {
  const { job, attempt } = run;
  const { slicing } = job;
  const { definition } = attempt.spec;
  const { pool } = attempt.executor;
  const { name } = column;
  const keepsHistory = definition.pattern !== "overwrite";
  const dropsExpired = !keepsHistory || acceptsLoss(job.transfer.backfill.onExpired, attempt.consent);
  return {
    async read(sliceJob, slice): Promise<SliceRows | LeftAlone> {
      const own = await source.reopen(sliceJob);
      const rows = await own.read(definition, slicing.start(slice, column), {
        below: slicing.end(slice, column),
        pool,
      });
      const bench = await sliceJob.bench();
      const lowest = await extreme(bench, rows, "min", column);
      const facts = { parts: [rows], signature: "", files: 0, bytes: 0, before: held.get(slice) ?? 0 };
      if (!held.has(slice)) return lowest === undefined ? { status: "empty" } : facts;

      // The source may have expired more since the plan, so after each read, ask whether its oldest row is in this
      // slice.
      const floor = await own.lowest(definition, column, pool);
      const start = slicing.start(slice, column);
      const isWhole =
        floor !== undefined &&
        (await bench.count(`(SELECT ${literal(floor)} AS ${identifier(name)}) WHERE ${compared(start, "<=")}`)) > 0;
      if (isWhole) return facts;
      return lowest === undefined ? EXPIRED : { ...facts, lowest, before: 0 };
    },

    async outdated(staged, shadow): Promise<Slice[]> {
      const current = job.generation("live");
      if (!current) return [];
      const bench = await job.bench();
      const since = new Date(Math.min(...staged.map(({ staging }) => staging.stamp ?? 0)));
      const from = { column: LOADED_COLUMN, value: `${since.toISOString().slice(0, 23).replace("T", " ")}+00` };
      const synced = everything(await run.table.held(current, current.columns, { from }));
      const keys = keysOf(definition, current.columns);
      const overtaken = keys.length > 0 ? [within(await shadow.rows(staged), await matchOf(bench, synced, keys))] : [];
      const touched = new Set<Slice | null>();
      for (const rows of [synced, ...overtaken]) {
        const sums = await sumsBySlice(bench, rows, byColumn(slicing, sliceColumn(name, rows.columns)));
        for (const slice of sums.keys()) touched.add(slice);
      }
      return staged.map(({ slice }) => slice).filter((slice) => touched.has(slice));
    },

    async replacement(current, staged, { columns }): Promise<Replacement> {
      const own = sliceColumn(name, columns);
      const slices = staged.map(({ slice }) => slice);
      const around = await heldAround(run, current, columns, { name, slices });
      const inside = eachPart(around, (part) => where(part, inSlices(slicing, own, slices)));
      const edges = staged.flatMap(({ slice, staging: { lowest } }) =>
        lowest === undefined
          ? []
          : `${inSlices(slicing, own, [slice])} AND ${compared({ column: own, value: lowest }, "<")}`,
      );
      const isExpired = ["false", ...edges].join(" OR ");
      const expired = await extentOf(await job.bench(), where(inside.rows, isExpired), own, job.transfer.timezone);
      if (expired.rows > 0 && keepsHistory) {
        const fate = dropsExpired ? "are dropped" : "are kept. --accept-loss drops them";
        run.attempt.warn(`The source has expired ${describeExtent(expired)}, which ${fate}.`);
      }
      return {
        held: inside.rows,
        stale: dropsExpired ? inside : eachPart(inside, (part) => where(part, `NOT (${isExpired})`)),
        label: byColumn(slicing, own),
        explained: { loss: dropsExpired ? expired : NOTHING, excluded: NOTHING },
        async others(keys): Promise<Rows> {
          return fitToColumns(run, [within(await source.read(definition, undefined, { pool }), keys)], columns);
        },
      };
    },
  };
}
