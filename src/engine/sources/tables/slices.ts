import { acceptsLoss, plainCircumstances } from "../../../domain/consent.js";
import { describeExtent, NOTHING } from "../../../domain/plan.js";
import { consentFor, type EntitySnapshot, type RunSpec } from "../../../domain/run-spec.js";
import { LOADED_COLUMN } from "../../../domain/schema.js";
import type { Slice } from "../../../domain/slices.js";
import { extentOf, extreme } from "../../../workbench/rows/measures.js";
import { eachPart, everything, keysOf } from "../../../workbench/rows/revision.js";
import { matchOf, type Rows, where, within } from "../../../workbench/rows/rows.js";
import { byColumn, inSlices, sumsBySlice } from "../../../workbench/rows/slice-rows.js";
import { compared } from "../../../workbench/sql/conditions.js";
import { identifier, literal } from "../../../workbench/sql/sql.js";
import type { Job } from "../../entity/job.js";
import { EXPIRED, type SliceEstimate } from "../../pipeline/slices.js";
import { heldAround, rowsBySlice, sliceColumn } from "../../table-rules/slice-columns.js";
import type { ShareTable } from "../../targets/tables/share-table.js";
import { fitted } from "../../targets/tables/slice-shadow.js";
import type { SliceOrigin } from "../rows/slices.js";
import { sliceColumnName } from "./position.js";
import { checkSettings } from "./settings-check.js";
import type { SourceTable } from "./source-table.js";

/** The slices of a table or a view. Each is one snapshot of the rows between two values of a column. */
export async function tableSlices(
  { job, source, table }: { readonly job: Job; readonly source: SourceTable; readonly table: ShareTable },
  { live, fingerprint }: EntitySnapshot,
  spec: RunSpec,
): Promise<SliceOrigin> {
  const { definition } = spec;
  const { slicing } = job;
  await checkSettings(job, source, definition);
  const column = sliceColumn(sliceColumnName(job, definition), await source.columns(definition));
  const { name } = column;
  const held = live
    ? await rowsBySlice({ job, table }, live, sliceColumn(name, live.columns))
    : new Map<Slice, number>();
  const offered = slicing.count(await source.histogram(definition, column), column);
  const [first] = [...offered.keys()].sort();
  const circumstances = plainCircumstances(fingerprint);
  const keepsHistory = definition.pattern !== "overwrite";
  const dropsExpired = !keepsHistory || acceptsLoss(job.transfer.backfill.onExpired, consentFor(spec, circumstances));

  function estimate(slice: Slice): SliceEstimate {
    const loaded = held.has(slice);
    const isExpired = first === undefined || slice < first;
    const leftAlone = offered.has(slice)
      ? undefined
      : !loaded
        ? ({ status: "empty" } as const)
        : isExpired
          ? EXPIRED
          : undefined;
    return { loaded, leftAlone, files: 0, bytes: 0, rows: offered.get(slice) ?? 0 };
  }

  return {
    circumstances,
    blockers: [],
    warnings:
      definition.view && !definition.view.isTable
        ? ["The source is a view, so these slices will be rebuilt from today's values."]
        : [],
    estimate,

    async read(run, slice) {
      const own = await source.reopen(run.job);
      const rows = await own.read(definition, slicing.start(slice, column), { below: slicing.end(slice, column) });
      const bench = await run.job.bench();
      const lowest = await extreme(bench, rows, "min", column);
      const facts = { parts: [rows], signature: "", files: 0, bytes: 0, before: held.get(slice) ?? 0 };
      if (!held.has(slice)) return lowest === undefined ? { status: "empty" } : facts;

      // The source may have expired more since the plan, so it is asked after each snapshot whether that is its edge.
      const floor = await own.lowest(definition, column);
      const start = slicing.start(slice, column);
      const isWhole =
        floor !== undefined &&
        (await bench.count(`(SELECT ${literal(floor)} AS ${identifier(name)}) WHERE ${compared(start, "<=")}`)) > 0;
      if (isWhole) return facts;
      return lowest === undefined ? EXPIRED : { ...facts, lowest, before: 0 };
    },

    async outdated(run, staged, shadowRows) {
      const current = job.generation("live");
      if (!current) return [];
      const bench = await job.bench();
      const since = new Date(Math.min(...staged.map(({ staging }) => staging.stamp ?? 0)));
      const from = { column: LOADED_COLUMN, value: `${since.toISOString().slice(0, 23).replace("T", " ")}+00` };
      const synced = everything(await run.table.held(current, current.columns, { from }));
      const keys = keysOf(definition, current.columns);
      const overtaken = keys.length > 0 ? [within(await shadowRows(), await matchOf(bench, synced, keys))] : [];
      const touched = new Set<Slice | null>();
      for (const rows of [synced, ...overtaken]) {
        const sums = await sumsBySlice(bench, rows, byColumn(slicing, sliceColumn(name, rows.columns)));
        for (const slice of sums.keys()) touched.add(slice);
      }
      return staged.map(({ slice }) => slice).filter((slice) => touched.has(slice));
    },

    async replacement(run, current, staged, { columns }) {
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
          return fitted(run, [within(await source.read(definition), keys)], columns);
        },
      };
    },
  };
}
