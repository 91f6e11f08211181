import { type ContentsChange, type Entry, type Span, withSequences } from "../../../domain/contents.js";
import { type Forecast, NO_WORK } from "../../../domain/plan.js";
import type { Slice } from "../../../domain/slices.js";
import type { Column } from "../../../domain/type-model.js";
import { ADMITTED, PROVENANCE, ROW_IDENTITY, SETTLED } from "../../../workbench/rows/archived-rows.js";
import { without } from "../../../workbench/rows/pairing.js";
import { withoutLoadTime } from "../../../workbench/rows/revision.js";
import { both, type Rows, under, where } from "../../../workbench/rows/rows.js";
import { byColumn, sumsBySlice } from "../../../workbench/rows/slice-rows.js";
import { inSpans } from "../../../workbench/sql/conditions.js";
import { cuttingOut, entryRows, rewritten } from "../../archive/entry-rows.js";
import type { Job } from "../../entity/job.js";
import type { Workspace } from "../../entity/job-parts.js";
import type {
  RowShadow,
  ShadowAgainstLive,
  ShadowRows,
  SlicesRead,
  TableRevision,
  TableRun,
  TableUpdate,
} from "../../pipeline/rows.js";
import { type SliceReader, type StagedSlice, stagedCounts } from "../../pipeline/slices.js";
import { type Revisal, revise } from "./revise.js";

/** How one kind of source reads the rows of slices, and which of the table's rows they replace. */
export interface SliceRowReader {
  /** `slices` are in time order, and `job` is their own. `columns` are the table's, if there is one yet. */
  read(job: Job, slices: readonly Slice[], columns: readonly Column[]): Promise<SlicesRead>;
  outdated(staged: readonly StagedSlice[], shadow: RowShadow): Promise<Slice[]>;
  replacement(staged: readonly StagedSlice[], against: ShadowAgainstLive): Promise<Replacement>;
}

/** Which live rows some staged slices replace. */
export interface Replacement
  extends Omit<Revisal, "definition" | "live" | "columns">,
    Pick<TableRevision, "records" | "newlySelected" | "label"> {
  /** Rows that go with consent or by an edit, and so don't count as shrinkage, and expired ones that stay. */
  readonly explained?: Pick<Forecast, "loss" | "excluded"> & Partial<Pick<Forecast, "kept">>;
}

/** Reads slices of rows into a shadow, and works out which of the live rows they replace. */
export function rowSliceReader(run: TableRun, shadow: RowShadow, reader: SliceRowReader): SliceReader<TableUpdate> {
  const { job, attempt } = run;
  return {
    readsTogether: true,
    stage: (slices) => shadow.add((own, columns) => reader.read(own, slices, columns)),
    outdated: (staged) => reader.outdated(staged, shadow),

    async update(staged): Promise<TableUpdate> {
      const counts = stagedCounts(staged);
      const against = await shadow.against(staged);
      if (!against) return { kind: "none", counts };
      const { live, columns } = against;
      const { explained, records, newlySelected, label, ...part } = await reader.replacement(staged, against);
      const revision = await revise(run, { definition: attempt.spec.definition, live, columns, ...part });
      const sums = await sumsBySlice(await job.bench(), part.held, label);
      let filesRemoved = 0;
      for (const { pending } of records ?? []) if (pending === "remove") filesRemoved++;
      return {
        kind: "revision",
        live,
        forecast: { ...NO_WORK, ...explained },
        ...revision,
        records,
        newlySelected,
        label,
        slices: new Map(staged.map(({ slice }) => [slice, sums.get(slice)])),
        counts: { ...counts, filesRemoved },
      };
    },
  };
}

/** The entries whose rows some slices of a column replace, and the spans of that column that they replace. */
interface SpanReplacement {
  readonly stale: readonly Entry[];
  readonly column: Column;
  spansFor(slices: readonly Slice[]): Span[];
  /** Rows of `stale` in those spans that stay all the same. */
  readonly staying?: Rows;
}

/** The change that puts staged slices in place of the archived rows in their spans. A slice that is the same stays. */
export async function replacingSpans(
  job: Workspace,
  { columns, bySlice }: ShadowRows,
  { stale, column, spansFor, staying }: SpanReplacement,
): Promise<ContentsChange> {
  const old = await entryRows(job, stale, columns);
  const inside = where(old, inSpans(spansFor([...bySlice.keys()])));
  const [gone, come] = [
    staying ? without(inside, staying, ROW_IDENTITY, "all") : inside,
    await entryRows(job, [...bySlice.values()].flat(), columns),
  ];
  const compared = [
    ...withoutLoadTime(columns),
    ...PROVENANCE.filter(({ name }) => name === ADMITTED || name === SETTLED),
  ];
  const differing = both(without(gone, come, compared, "once"), without(come, gone, compared, "once"));
  const sums = await sumsBySlice(await job.bench(), under(differing, [column]), byColumn(job.slicing, column));
  const slices = [...bySlice.keys()].filter((slice) => sums.has(slice));
  const cut = await cuttingOut(job, stale, old, spansFor(slices));
  const putBack = staying ? await rewritten(job, stale, where(staying, inSpans(spansFor(slices)))) : [];
  return {
    ...cut,
    add: [
      ...cut.add,
      ...putBack,
      ...withSequences(
        slices.flatMap((slice) => bySlice.get(slice) ?? []),
        stale,
      ),
    ],
  };
}
