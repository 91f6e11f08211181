import type { Generation } from "../../../domain/generation.js";
import { type Forecast, NO_WORK } from "../../../domain/plan.js";
import type { Slice } from "../../../domain/slices.js";
import type { Column } from "../../../domain/type-model.js";
import { type Held, type RevisionInput, revise, withoutLoadTime } from "../../../workbench/rows/revision.js";
import type { Rows } from "../../../workbench/rows/rows.js";
import { sumsBySlice } from "../../../workbench/rows/slice-rows.js";
import type { Job } from "../../entity/job.js";
import type { RowShadow, SliceRows, TableRevision, TableRun, TableUpdate } from "../../pipeline/rows.js";
import { type LeftAlone, type SliceReader, type StagedSlice, stagedCounts } from "../../pipeline/slices.js";

/** How one kind of source reads the rows of slices, and which of the table's rows they replace. */
export interface SliceRowReader {
  /** `job` is the slice's own. `columns` are the table's, if there is one yet. */
  read(job: Job, slice: Slice, columns: readonly Column[]): Promise<SliceRows | LeftAlone>;
  outdated(staged: readonly StagedSlice[], shadow: RowShadow): Promise<Slice[]>;
  /** `fresh` is what the shadow has of the slices, under the columns that the table will have. */
  replacement(live: Generation, staged: readonly StagedSlice[], fresh: Rows): Promise<Replacement>;
}

/** Which live rows some staged slices replace. */
export interface Replacement
  extends Pick<RevisionInput, "others" | "splitsGroups">,
    Pick<TableRevision, "records" | "newlySelected" | "label"> {
  /** The table's rows in the slices. */
  readonly held: Rows;
  /**
   * The slices' rows and tombstones that are replaced. The others stay, since they have expired or couldn't be read.
   */
  readonly stale: Held;
  /** Rows that go with consent or by an edit, and so don't count as shrinkage. */
  readonly explained?: Pick<Forecast, "loss" | "excluded">;
}

/** Reads slices of rows into a shadow, and works out which of the live rows they replace. */
export function rowSliceReader(
  { job, table, attempt }: TableRun,
  shadow: RowShadow,
  reader: SliceRowReader,
): SliceReader<TableUpdate> {
  return {
    stage: (slice) => shadow.add(slice, (own, columns) => reader.read(own, slice, columns)),
    outdated: (staged) => reader.outdated(staged, shadow),

    async update(staged): Promise<TableUpdate> {
      const counts = stagedCounts(staged);
      const against = await shadow.against(staged);
      if (!against) return { kind: "none", counts };
      const { live, fresh } = against;
      const { columns } = fresh;
      const bench = await job.bench();
      const { held, stale, others, splitsGroups, explained, ...rest } = await reader.replacement(live, staged, fresh);
      const revision = await revise(bench, {
        definition: attempt.spec.definition,
        fresh,
        stale,
        others,
        splitsGroups,
        compared: withoutLoadTime(columns),
        held: (match) => table.held(live, columns, { match }),
      });
      const sums = await sumsBySlice(bench, held, rest.label);
      let filesRemoved = 0;
      for (const { pending } of rest.records ?? []) if (pending === "remove") filesRemoved++;
      return {
        kind: "revision",
        live,
        forecast: { ...NO_WORK, ...explained },
        ...revision,
        ...rest,
        slices: new Map(staged.map(({ slice }) => [slice, sums.get(slice)])),
        counts: { ...counts, filesRemoved },
      };
    },
  };
}
