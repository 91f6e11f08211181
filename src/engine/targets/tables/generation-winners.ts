import type { Generation } from "../../../domain/generation.js";
import { wholeColumns } from "../../../domain/retention.js";
import type { Rows } from "../../../workbench/rows/rows.js";
import { entryRows } from "../../archive/entry-rows.js";
import { rankedWinners } from "../../archive/ranked-winners.js";
import type { Job } from "../../entity/job.js";
import type { ShareTable } from "./share-table.js";

/** The winners among a generation's contents, shown or not. */
export async function winnersOfGeneration(
  { job, table }: { readonly job: Job; readonly table: ShareTable },
  generation: Generation,
): Promise<Rows> {
  const { definition } = generation;
  const entries = await table.entries(generation);
  const all = await entryRows(job, entries, wholeColumns(generation), definition);
  return rankedWinners(job, all, definition, entries);
}
