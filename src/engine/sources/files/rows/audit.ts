import { FILE, ROW } from "../../../../domain/added-columns.js";
import { countDifferences, type Difference } from "../../../../domain/drift.js";
import { isFrozen } from "../../../../domain/gate.js";
import type { Generation } from "../../../../domain/generation.js";
import type { LedgerRecord } from "../../../../domain/ledger.js";
import { NO_WORK } from "../../../../domain/plan.js";
import type { RunSpec } from "../../../../domain/run-spec.js";
import { columnNamed, FILE_COLUMN } from "../../../../domain/schema.js";
import { classify } from "../../../../workbench/rows/differences.js";
import { without } from "../../../../workbench/rows/pairing.js";
import { eachPart, keysOf, revise } from "../../../../workbench/rows/revision.js";
import { rowsIn, unionOf, where, within } from "../../../../workbench/rows/rows.js";
import type { RowSourceContext, TableUpdate } from "../../../pipeline/rows.js";
import type { Audit } from "../../../pipeline/source.js";
import { totalRows } from "../../../plan/excluded-rows.js";
import { rowsByFile, rowsOfFiles } from "../../../schema/file-rows.js";
import { columnsFor } from "../../../schema/fit-columns.js";
import { comparedColumns, requireColumns } from "../../../schema/slice-columns.js";
import { Executor } from "../../../tasks/executor.js";
import { notFrozenSql } from "../../rows/frozen-rows.js";
import { countUndelivered, GONE } from "../file-slices.js";
import type { SourceFolder } from "../source-folder.js";
import { fileLabeller, readLoads, unchangedFiles } from "./reread.js";
import { refuseTwoSpellings } from "./spelling-check.js";

/** Reads again every delivered file that the source still has as it was, and compares the outcome with the table. */
export async function auditFromFiles(
  context: RowSourceContext,
  source: SourceFolder,
  live: Generation,
  spec: RunSpec,
): Promise<Audit<TableUpdate>> {
  const { job, table } = context;
  const { definition } = live;
  const bench = await job.bench();
  const ledger = job.state.ledger(live.id);
  const warnings: string[] = [];
  const name = job.route.reading.partition?.column;
  const sliceOf = (record: LedgerRecord): string | null =>
    name === undefined ? (job.slicing.ofFile(record) ?? null) : null;
  const isUnfrozen = (record: LedgerRecord): boolean => !isFrozen(sliceOf(record), job.transfer.backfill.frozenBefore);
  await requireColumns(context, live);

  const run = { job, attempt: { id: "", spec, executor: new Executor(), warn: (): void => {} } };
  const read = await readLoads(run, unchangedFiles(job, source, live, isUnfrozen), live.columns, true);
  for (const { skipped } of read.files) if (skipped !== null) warnings.push(`Not compared: ${skipped}`);
  const columns = await columnsFor(run, live.columns, read.parts);
  await refuseTwoSpellings(run, live, read.spellings);
  async function* unread(): AsyncIterable<LedgerRecord[]> {
    for await (const page of ledger.pages()) yield page.filter(({ key }) => read.files.get(key)?.skipped !== null);
  }
  const unreadFiles = await rowsIn(bench, [(await rowsOfFiles(job, unread())).path], [FILE_COLUMN]);

  const held = await table.held(live, columns);
  const keys = keysOf(definition, columns);
  const isCompared = notFrozenSql(job, name, columns);
  const revision = await revise(bench, {
    definition,
    fresh: where(await unionOf(bench, read.parts, columns), isCompared),
    stale: eachPart(held, (part) => without(where(part, isCompared), unreadFiles, [FILE_COLUMN], "all")),
    compared: [...comparedColumns(context, columns, warnings), ...(keys.length > 0 ? [] : [FILE_COLUMN])],
    held: async (match) => eachPart(held, (part) => within(part, match)),
  });
  const label = await fileLabeller(job, columns, ledger);
  const identity = keys.length > 0 ? keys : [FILE, ROW].flatMap((added) => columnNamed(columns, added) ?? []);

  const found = await classify(bench, revision, identity, label);

  // Of a file that can't be read as it was delivered, only the count of rows can be checked.
  const { files: listed, selection } = await source.listingToReread();
  const tally = await table.tally(live);
  const unchecked: Difference[] = [];
  let notReread = 0;
  for await (const page of ledger.pages()) {
    for (const record of page.filter((one) => (!listed.has(one.key) || one.skipped !== null) && isUnfrozen(one))) {
      const rows = tally.files.get(record.key)?.rows ?? 0;
      const place = { slice: sliceOf(record), file: record.key };
      notReread++;
      if (rows > 0 && selection.selects(record.key)) unchecked.push({ kind: "expired", ...place, rows });
      if (keys.length === 0 && rows < record.rows)
        unchecked.push({ kind: "missing", ...place, rows: record.rows - rows, obstacle: GONE });
    }
  }
  if (keys.length > 0 && notReread > 0) {
    // Under primary keys the ledger doesn't say how many of a file's rows remain, but the state knows the total.
    const { missing } = countDifferences(found);
    const lost = live.rows - tally.rows - missing;
    if (lost > 0) unchecked.push({ kind: "missing", slice: null, file: null, rows: lost, obstacle: GONE });
    if (missing > 0)
      warnings.push(
        "Some files have left the source, so a missing row may have had a later version than a repair can restore.",
      );
  }

  const restored = await rowsByFile(job, revision.come.rows);
  const counts = { rows: totalRows(restored), filesLoaded: restored.size };
  return {
    differences: [...found, ...unchecked],
    pending: { files: await countUndelivered(job, source, live), rows: 0 },
    warnings,
    repair: { kind: "revision", live, forecast: NO_WORK, ...revision, label, counts },
  };
}
