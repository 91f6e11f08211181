import { isKeyed } from "../../../../domain/definition.js";
import type { Generation } from "../../../../domain/generation.js";
import type { Evidence } from "../../../../domain/reasons.js";
import { FILE_COLUMNS } from "../../../../domain/schema.js";
import type { Existing } from "../../../../workbench/rows/batch.js";
import { rowsIn } from "../../../../workbench/rows/rows.js";
import { parquet } from "../../../../workbench/sql/sql.js";
import type { Load, Worklist } from "../../../pipeline/worklist.js";
import { refuseConflicts } from "../../../table-rules/conflict.js";
import { requireSelected, type TableRun } from "../../../table-rules/named-columns.js";
import { applyToLive } from "../../../targets/tables/increment.js";
import { stage } from "./read.js";
import { countLoaded, loadedRecords } from "./records.js";
import { rowsOfFiles } from "./slice-files.js";
import { refuseRespelling } from "./spelling-check.js";

type Test = (load: Load) => boolean;

/** Loads new and changed files into the live table; under `overwrite`, every file. */
export async function syncTable(run: TableRun, work: Worklist, live: Generation): Promise<void> {
  const { pattern } = run.attempt.spec.definition;
  if (work.loads.size + run.forecast.files.toRemove === 0) return;
  const staged = await stage(run, work, live.columns);
  if (staged.parts.length > 0) requireSelected(run.attempt.spec.definition, staged.found);
  await refuseConflicts(run, live, staged.conflicts, ({ path }) => parquet([path]));
  await refuseRespelling(run, live, staged.spellings);
  const isRewrite: Test = ({ key, before }) => before !== undefined && staged.files.get(key)?.skipped === null;
  await applyToLive(run, live, {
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
  });
  countLoaded(run, work, staged);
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
