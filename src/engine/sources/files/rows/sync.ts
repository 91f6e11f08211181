import { isKeyed } from "../../../../domain/definition.js";
import type { Generation } from "../../../../domain/generation.js";
import type { Evidence } from "../../../../domain/reasons.js";
import { FILE_COLUMNS } from "../../../../domain/schema.js";
import type { Existing } from "../../../../workbench/rows/batch.js";
import { rowsIn } from "../../../../workbench/rows/rows.js";
import { parquet } from "../../../../workbench/sql/sql.js";
import type { TableRun, TableUpdate } from "../../../pipeline/rows.js";
import type { Load, Worklist } from "../../../pipeline/worklist.js";
import { refuseConflicts } from "../../../schema/conflicts.js";
import { rowsOfFiles } from "../../../schema/file-rows.js";
import { requireSelected } from "../../../schema/named-columns.js";
import { readFiles } from "./read.js";
import { loadedCounts, loadedRecords } from "./records.js";
import { refuseRespelling } from "./spelling-check.js";

type Test = (load: Load) => boolean;

/** Reads the new and changed files; under `overwrite`, every file. */
export async function readSync(run: TableRun, work: Worklist, live: Generation): Promise<TableUpdate> {
  const { pattern } = run.attempt.spec.definition;
  if (work.loads.size + run.forecast.files.toRemove === 0) return { kind: "none" };
  const staged = await readFiles(run, work, live.columns);
  if (staged.parts.length > 0) requireSelected(run.attempt.spec.definition, staged.found);
  await refuseConflicts(run, live, staged.conflicts, ({ path }) => parquet([path]));
  await refuseRespelling(run, live, staged.spellings);
  const isRewrite: Test = ({ key, before }) => before !== undefined && staged.files.get(key)?.skipped === null;
  return {
    kind: "increment",
    live,
    forecast: run.forecast,
    counts: loadedCounts(run.forecast, work, staged),
    columns: [...staged.columns, ...FILE_COLUMNS],
    parts: staged.parts,
    files: {
      records: loadedRecords(work, staged, pattern !== "overwrite"),
      rewritten:
        pattern === "append" && work.loads.size > work.arrivals
          ? await rewrittenRows(run, live, work, isRewrite)
          : undefined,
      evidence: isKeyed(pattern) && work.rewrites > 0 ? rewriteEvidence(work, isRewrite) : [],
      newlySelected: work.newlySelected,
    },
  };
}

/** Counted in the share, since a table that was merged until a `dismiss` has fewer of a file's rows than were read. */
async function rewrittenRows(
  { job, table }: TableRun,
  live: Generation,
  { loads }: Worklist,
  isRewrite: Test,
): Promise<Existing["rewritten"]> {
  async function* files(): AsyncIterable<Load[]> {
    for await (const page of loads.pages()) yield page.filter(isRewrite);
  }
  const bench = await job.bench();
  const match = await rowsOfFiles(job, files());
  const held = await rowsIn(bench, await table.scan(live, "rows", { match }), match.columns);
  return { match, rows: await bench.count(held.from) };
}

/** A file that had no rows has nothing to take back. */
function rewriteEvidence({ loads }: Worklist, isRewrite: Test): Evidence[] {
  for (const load of loads) {
    const { key, version, before } = load;
    if (before && before.rows > 0 && isRewrite(load)) {
      return [{ code: "fileRewritten", file: key, before: before.version, after: version }];
    }
  }
  return [];
}
