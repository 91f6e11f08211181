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

type LoadTest = (load: Load) => boolean;

/** Reads the new and changed files; under `overwrite`, every file. */
export async function readSync(run: TableRun, work: Worklist, live: Generation): Promise<TableUpdate> {
  const { pattern } = run.attempt.spec.definition;
  if (work.loads.size + run.forecast.files.toRemove === 0) return { kind: "none" };
  const parsed = await readFiles(run, work, live.columns);
  if (parsed.parts.length > 0) requireSelected(run.attempt.spec.definition, parsed.found);
  await refuseConflicts(run, live, parsed.conflicts, ({ path }) => parquet([path]));
  await refuseRespelling(run, live, parsed.spellings);
  const isRewrite: LoadTest = ({ key, before }) => before !== undefined && parsed.files.get(key)?.skipped === null;
  return {
    kind: "increment",
    live,
    forecast: run.forecast,
    counts: loadedCounts(run.forecast, work, parsed),
    columns: [...parsed.columns, ...FILE_COLUMNS],
    parts: parsed.parts,
    files: {
      records: loadedRecords(work, parsed, pattern !== "overwrite"),
      rewritten:
        pattern === "append" && work.loads.size > work.arrivals
          ? await rewrittenRows(run, live, work, isRewrite)
          : undefined,
      evidence: isKeyed(pattern) && work.rewrites > 0 ? rewriteEvidence(work, isRewrite) : [],
      newlySelected: work.newlySelected,
    },
  };
}

/**
 * The live rows of the rewritten files. They are counted in the share and not the ledger, since a table that was merged
 * until a `dismiss` has fewer of a file's rows than were read.
 */
async function rewrittenRows(
  { job, table }: TableRun,
  live: Generation,
  { loads }: Worklist,
  isRewrite: LoadTest,
): Promise<Existing["rewritten"]> {
  async function* files(): AsyncIterable<Load[]> {
    for await (const page of loads.pages()) yield page.filter(isRewrite);
  }
  const bench = await job.bench();
  const match = await rowsOfFiles(job, files());
  const held = await rowsIn(bench, await table.scan(live, "rows", { match }), match.columns);
  return { match, rows: await bench.count(held.from) };
}

/** Evidence that a delivered file was rewritten, which recommends a backfill. A file that had no rows doesn't count. */
function rewriteEvidence({ loads }: Worklist, isRewrite: LoadTest): Evidence[] {
  for (const load of loads) {
    const { key, version, before } = load;
    if (before && before.rows > 0 && isRewrite(load)) {
      return [{ code: "fileRewritten", file: key, before: before.version, after: version }];
    }
  }
  return [];
}
