import type { Change } from "../../../../state/intents.js";
import type { Generation } from "../../../domain/generation.js";
import type { Slice } from "../../../domain/slices.js";
import type { Column } from "../../../domain/type-model.js";
import { sqlType } from "../../../domain/type-sql.js";
import { histogramOf } from "../../../workbench/rows/histogram.js";
import type { Revision } from "../../../workbench/rows/revision.js";
import type { Rows } from "../../../workbench/rows/rows.js";
import type { Job } from "../../entity/job.js";
import type { EntityConfig } from "../../entity/job-parts.js";
import { knownCounts } from "../../entity/slice-counts.js";
import { momentNamed } from "../../schema/slice-columns.js";

/** The column whose values give the live table's slices. Undefined if files give them, or nothing does. */
export function slicingColumn(
  { route }: EntityConfig,
  live: Pick<Generation, "definition" | "columns">,
): Column | undefined {
  const cursor = route.source.holds === "tables" ? live.definition.cursor : null;
  return momentNamed(route.reading.partition?.column ?? cursor, live.columns);
}

/**
 * A batch's `Change.sliceCounts`, from its own rows. `found` has the slices that have just been counted in the share.
 * Undefined if the earlier counts are unknown or prove wrong, or if the column's new type may give other slices.
 */
export async function changedCounts(
  job: Job,
  live: Generation,
  { gone, come }: Revision,
  found: ReadonlyMap<Slice, number> = new Map(),
): Promise<Change["sliceCounts"]> {
  const [before, column] = [knownCounts(job, live), slicingColumn(job, live)];
  const after = momentNamed(column?.name, come.columns);
  if (!before || !column || !after || sqlType(column.type) !== sqlType(after.type)) return undefined;
  const countsOf = async ({ from }: Rows): Promise<Map<Slice, number>> =>
    job.slicing.count(await histogramOf(await job.bench(), from, column), column);
  const [out, into] = [await countsOf(gone), await countsOf(come)];
  const counts = [...new Set([...out.keys(), ...into.keys(), ...found.keys()])].map((slice): [Slice, number] => [
    slice,
    (found.get(slice) ?? before.get(slice) ?? 0) - (out.get(slice) ?? 0) + (into.get(slice) ?? 0),
  ]);
  return counts.every(([, rows]) => rows >= 0) ? counts : undefined;
}
