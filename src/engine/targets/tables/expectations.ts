import { FILE } from "../../../domain/added-columns.js";
import { checkBlocker, failedChecks, hasChecks, isJudged, type NullRows } from "../../../domain/expectations.js";
import type { Blocker } from "../../../domain/plan.js";
import { columnNamed } from "../../../domain/schema.js";
import type { Rows } from "../../../workbench/rows/rows.js";
import type { Workbench } from "../../../workbench/session/workbench.js";
import { identifier } from "../../../workbench/sql/sql.js";
import { findExcluded } from "../../plan/exposure.js";
import { requireExpected } from "../../schema/named-columns.js";
import type { CheckedRows, TableWrite } from "./checked.js";

const MOST_FILES_NAMED = 3;

/**
 * Judges an update by the entity's `expect`: the rows that it brings, and the table's size afterwards. A rollback isn't
 * judged, since it brings back what was published before.
 */
export async function judgeUpdate({ job, attempt }: TableWrite, checked: CheckedRows): Promise<Blocker | undefined> {
  const { expect } = job.entity;
  const { kind, definition } = attempt.spec;
  const { live } = attempt.snapshot;
  if (!hasChecks(expect) || kind === "rollback") return undefined;
  const names = (expect.notNull ?? []).filter((name) => isJudged(definition, name));
  if (checked.kind === "state") {
    if (live?.rows) requireExpected(names, live.columns);
    return undefined;
  }
  const come =
    checked.kind === "generation" ? checked.rows : checked.kind === "batch" ? checked.shown.come : checked.update.come;
  requireExpected(names, come.columns);
  const nulls = await nullRows(await job.bench(), come, names);
  const failures = failedChecks(expect, checked.size?.after ?? Infinity, nulls);
  if (failures.length === 0) return undefined;

  // Where only the source can tell which rows `where` excludes, no withdrawal can take them out in this backfill's place.
  const isOnlyWayOut =
    checked.kind === "generation" && live && (await findExcluded(job, live, definition, async () => 0)).obstacle;
  if (!isOnlyWayOut) return checkBlocker(job.names, failures, nulls);
  attempt.warn(`${failures.join(" ")} That doesn't block this backfill, since only it can remove what where excludes.`);
  return undefined;
}

/** One scan finds the columns that have a NULL, and only those are read again, for their files. */
async function nullRows(bench: Workbench, { columns, from }: Rows, names: readonly string[]): Promise<NullRows[]> {
  const judged = [...new Set(names.flatMap((name) => columnNamed(columns, name)?.name ?? []))];
  if (judged.length === 0) return [];
  const counts = judged.map((name, at) => `CAST(count(*) - count(${identifier(name)}) AS DOUBLE) AS nulls_${at}`);
  const [totals = {}] = await bench.query<Record<string, number>>(`SELECT ${counts.join(", ")} FROM ${from}`);
  const found: NullRows[] = [];
  for (const [at, column] of judged.entries()) {
    const rows = totals[`nulls_${at}`];
    if (!rows) continue;
    const origins = columnNamed(columns, FILE)
      ? await bench.query<{ file: string; files: number }>(
          `SELECT ${FILE} AS file, CAST(count(*) OVER () AS DOUBLE) AS files FROM ${from}
           WHERE ${identifier(column)} IS NULL AND ${FILE} IS NOT NULL
           GROUP BY ${FILE} ORDER BY ${FILE} LIMIT ${MOST_FILES_NAMED}`,
        )
      : [];
    found.push({ column, rows, files: origins.map(({ file }) => file), fileCount: origins[0]?.files ?? 0 });
  }
  return found;
}
