import type { Pages } from "../../../state/pages.js";
import { FILE } from "../../domain/added-columns.js";
import type { Generation } from "../../domain/generation.js";
import type { Match } from "../../ports/table-share.js";
import { fileMatch, type Rekeyed } from "../../workbench/rows/file-match.js";
import type { Rows } from "../../workbench/rows/rows.js";
import { shown } from "../../workbench/rows/winners.js";
import { winnersAmong } from "../archive/entry-rows.js";
import { countedOnce } from "../archive/known-counts.js";
import type { Workspace } from "../entity/job-parts.js";
import type { TableContext } from "../pipeline/rows.js";

/** Selects the rows that came from some files. */
export async function rowsOfFiles(job: Workspace, pages: Pages<{ readonly key: string }>): Promise<Match> {
  async function* keys(): AsyncIterable<Rekeyed[]> {
    for await (const page of pages) yield page.map(({ key }) => ({ key, from: key }));
  }
  return fileMatch(await job.bench(), keys());
}

/** Counts rows by the file that they came from. */
export async function rowsByFile(job: Workspace, { from }: Rows): Promise<Map<string, number>> {
  const counts = await (await job.bench()).query<{ key: string; n: bigint }>(
    `SELECT ${FILE} AS key, count(*) AS n FROM ${from} GROUP BY 1`,
  );
  return new Map(counts.map(({ key, n }) => [key, Number(n)]));
}

/** Counts the rows that a generation shows, by the file that they came from. */
export async function shownByFile({ job, table }: TableContext, generation: Generation): Promise<Map<string, number>> {
  const entries = await table.entries(generation);
  return countedOnce(job, { ...generation, entries }, async () =>
    rowsByFile(job, shown(await winnersAmong(job, entries, generation), generation.definition)),
  );
}

/** A generation's winners, as the archive gives them. `shown` picks those that consumers get. */
export async function winnersIn({ job, table }: TableContext, generation: Generation, keys?: Match): Promise<Rows> {
  return winnersAmong(job, await table.entries(generation), { ...generation, keys });
}
