import { FILE, ROW } from "../../../../domain/added-columns.js";
import { rangeOf } from "../../../../domain/backfill.js";
import { asFirstAdded, withOnlyColumns, withSequences, withTerms } from "../../../../domain/contents.js";
import type { Generation } from "../../../../domain/generation.js";
import type { LedgerRecord } from "../../../../domain/ledger.js";
import { NO_WORK } from "../../../../domain/plan.js";
import { standIns, withWithdrawnColumns } from "../../../../domain/retention.js";
import type { RunSpec } from "../../../../domain/run-spec.js";
import { columnNamed, FILE_COLUMN } from "../../../../domain/schema.js";
import { classify } from "../../../../workbench/rows/differences.js";
import { without } from "../../../../workbench/rows/pairing.js";
import { rowsIn, where, within } from "../../../../workbench/rows/rows.js";
import { keysOf, ownColumns } from "../../../../workbench/rows/winners.js";
import { inSpans } from "../../../../workbench/sql/conditions.js";
import { entryRows, narrowedTo } from "../../../archive/entry-rows.js";
import type { RowSourceContext, TableUpdate } from "../../../pipeline/rows.js";
import type { Audit } from "../../../pipeline/source.js";
import { totalRows } from "../../../plan/excluded-rows.js";
import { isRepairable } from "../../../plan/plan-repair.js";
import { rowsByFile, rowsOfFiles } from "../../../schema/file-rows.js";
import { columnsFor } from "../../../schema/fit-columns.js";
import { comparedColumns, requireColumns, sliceColumn } from "../../../schema/slice-columns.js";
import { Executor } from "../../../tasks/executor.js";
import { auditFolders } from "../../rows/exported-folders.js";
import { notFrozenSql } from "../../rows/frozen-rows.js";
import { auditedRevision } from "../../rows/revise.js";
import { isCompared, sliceOfWholeFile } from "../compared-files.js";
import { countUndelivered } from "../file-slices.js";
import type { SourceFolder } from "../source-folder.js";
import { parsedRows } from "./read.js";
import { fileLabeller, readLoads, unchangedFiles } from "./reread.js";
import { refuseTwoSpellings } from "./spelling-check.js";

/**
 * Reads again every delivered file that the source still has as it was, and compares the share with what those give
 * beside the archived rows of the other files.
 */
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
  const range = rangeOf(spec.options);
  const isComparedFile = (record: LedgerRecord): boolean => isCompared(job, record, range);

  await requireColumns(context, live);
  const reading = { ...spec, definition: withWithdrawnColumns(spec.definition, live) };
  const run = { ...context, attempt: { id: "", spec: reading, executor: new Executor(), warn: (): void => {} } };
  const options = { existing: live.columns, live, skipBadFiles: true, bypassesArchive: true } as const;
  const read = await readLoads(run, unchangedFiles(job, source, live, isComparedFile), options);
  for (const { skipped } of read.files) if (skipped !== null) warnings.push(`Not compared: ${skipped}`);
  const columns = await columnsFor(run, live.columns, [await parsedRows(run, read)]);
  await refuseTwoSpellings(run, live, read.spellings);

  const isInside =
    range && name !== undefined ? inSpans([job.slicing.span(range, sliceColumn(name, columns))]) : "true";
  const isComparedRow = `(${notFrozenSql(job, name, columns)} AND ${isInside})`;
  const reread = [...read.files].filter(({ skipped }) => skipped === null).map(({ key }) => key);
  const stale = await table.entries(live, reread);
  const uncompared = await narrowedTo(job, stale, where(await entryRows(job, stale, columns), `NOT ${isComparedRow}`));
  const fresh = await narrowedTo(job, read.entries, where(await entryRows(job, read.entries, columns), isComparedRow));
  const names = ownColumns(columns).map((column) => column.name);
  const add = [
    ...uncompared,
    ...withTerms(asFirstAdded(withSequences(fresh, stale), stale), (terms) => withOnlyColumns(terms, names)),
  ];

  async function* files(areCompared: boolean): AsyncIterable<LedgerRecord[]> {
    for await (const page of ledger.pages()) yield page.filter((record) => isComparedFile(record) === areCompared);
  }
  const leftOut = await rowsIn(bench, [(await rowsOfFiles(job, files(false))).path], [FILE_COLUMN]);
  // Where files give the slices, a row of no delivered file is in no range.
  const only = range && name === undefined ? await rowsOfFiles(job, files(true)) : undefined;
  const keys = keysOf(definition, columns);
  const held = await table.inShare(live, columns);
  const { found, ...revision } = await auditedRevision(context, {
    definition,
    live,
    columns,
    change: { add, remove: stale },
    held,
    scope: (rows) => (only ? within(rows, only) : without(where(rows, isComparedRow), leftOut, [FILE_COLUMN], "all")),
    compared: [
      ...comparedColumns(context, columns, warnings),
      ...standIns({ ...live, columns }),
      ...(keys.length > 0 ? [] : [FILE_COLUMN]),
    ],
  });
  const label = await fileLabeller(job, columns, ledger);
  const identity = keys.length > 0 ? keys : [FILE, ROW].flatMap((added) => columnNamed(columns, added) ?? []);
  const differences = await classify(bench, found, identity, label);

  const { files: listed, selection } = await source.listingToReread();
  const heldRows = await rowsByFile(job, where(held, isInside));
  for await (const page of ledger.pages()) {
    for (const record of page.filter((one) => (!listed.has(one.key) || one.skipped !== null) && isComparedFile(one))) {
      const rows = heldRows.get(record.key) ?? 0;
      if (rows > 0 && selection.selects(record.key))
        differences.push({ kind: "expired", slice: sliceOfWholeFile(job, record), file: record.key, rows });
    }
  }
  const restored = await rowsByFile(job, found.come);
  const { copies, mendable: damage, filesLoaded } = await auditFolders(table, spec);
  const counts = { rows: totalRows(restored), filesLoaded: restored.size + filesLoaded };
  const isOnlyDamage = damage.length > 0 && !differences.some(isRepairable);
  return {
    differences: [...differences, ...copies],
    pending: { files: await countUndelivered(job, source, live), rows: 0 },
    warnings,
    repair: isOnlyDamage
      ? { kind: "none", damage, counts }
      : { kind: "revision", live, forecast: NO_WORK, ...revision, label, damage, counts },
  };
}
