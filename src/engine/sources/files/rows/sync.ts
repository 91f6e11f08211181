import { FILE } from "../../../../domain/added-columns.js";
import { type Entry, entriesByFile, lacksLosers } from "../../../../domain/contents.js";
import { changedFields, isKeyed } from "../../../../domain/definition.js";
import { hasName } from "../../../../domain/entitlement.js";
import type { Generation } from "../../../../domain/generation.js";
import { withImprovements } from "../../../../domain/improvements.js";
import { isSameFile, type LedgerRecord, UNKNOWN_VERSION } from "../../../../domain/ledger.js";
import type { Evidence } from "../../../../domain/reasons.js";
import { withWithdrawnColumns } from "../../../../domain/retention.js";
import { FILE_COLUMNS, unify } from "../../../../domain/schema.js";
import { ownColumns } from "../../../../workbench/rows/winners.js";
import type { TableRun, TableUpdate } from "../../../pipeline/rows.js";
import type { Load, Worklist } from "../../../pipeline/worklist.js";
import { recordRefusal, refuseConflicts } from "../../../schema/conflicts.js";
import { checkGuardedColumns } from "../../../schema/guarded-columns.js";
import { requireSelected } from "../../../schema/named-columns.js";
import { folderOf } from "../restated.js";
import { type ParsedFiles, parsedRows, readFiles } from "./read.js";
import { loadedCounts, loadedRecords } from "./records.js";
import { refuseRespelling } from "./spelling-check.js";
import { withIdsKept } from "./unchanged-rows.js";

/** Reads the new and changed files; under `overwrite`, every file. */
export async function readSync(given: TableRun, work: Worklist, live: Generation): Promise<TableUpdate> {
  const { table, attempt, forecast } = given;
  const { definition } = attempt.spec;
  if (work.loads.size + forecast.files.toRemove === 0) {
    checkGuardedColumns(given.job, []);
    recordRefusal(given, live, []);
    return { kind: "none" };
  }
  const spec = { ...attempt.spec, definition: withWithdrawnColumns(definition, live) };
  const run = { ...given, attempt: { ...attempt, spec } };
  const parsed = await readFiles(run, work, { existing: live.columns, live });
  const { hasRows } = parsed;
  if (hasRows) requireSelected(definition, parsed.found);
  const { columns, conflicts } = unify(ownColumns(live.columns), [parsed]);
  const rows = conflicts.length > 0 ? await parsedRows(run, parsed) : undefined;
  if (rows) await refuseConflicts(given, live, conflicts, () => rows.from);
  await refuseRespelling(given, live, parsed.spellings);
  recordRefusal(given, live, []);

  const again = [...work.loads].filter(({ key, before }) => before && parsed.files.get(key)?.skipped === null);
  const delivered = await table.entries(
    live,
    definition.pattern === "overwrite" ? undefined : again.map(({ key }) => key),
  );
  const unchanged = touchedFiles(again, delivered, parsed);
  const rewrites = again.filter(({ key }) => !unchanged.has(key));
  const isChanged = ({ file }: Entry): boolean => !unchanged.has(file ?? "");
  const isCarried = ({ file }: Entry): boolean => work.carried.has(file ?? "");
  const changed = {
    add: parsed.entries.filter(isChanged),
    remove: delivered.filter((entry) => isChanged(entry) && !isCarried(entry)),
  };
  const carried = delivered
    .filter(isCarried)
    .map((entry) => run.job.archive.newEntry({ ...entry, addedBy: attempt.id }));
  const isSame = changed.add.length + changed.remove.length + changedFields(live.definition, definition).length === 0;
  // Without the rows that a file's old version had beaten, taking that version out would delete their keys.
  const isWhole = changed.add.some(({ terms }) => terms.snapshot);
  const keepsOld =
    isKeyed(definition.pattern) && !isWhole && changed.remove.length > 0 && lacksLosers(await table.entries(live));
  const overwrites = definition.pattern === "overwrite" && !isSame;
  const removals = isWhole ? [...work.removals] : removalsAfter(work, parsed);
  const leaving =
    definition.pattern === "overwrite" || removals.length === 0
      ? []
      : await table.entries(
          live,
          removals.map(({ key }) => key),
        );
  const change = { add: changed.add, remove: [...(keepsOld ? [] : changed.remove), ...leaving] };
  const keepsIds =
    !overwrites &&
    hasName(live.withheld, FILE) &&
    change.remove.length > 0 &&
    change.add.some(({ terms }) => terms.snapshot);
  const add = keepsIds ? await withIdsKept(run, live, change, columns) : change.add;
  const counts = loadedCounts(forecast, work, parsed, overwrites ? undefined : unchanged);
  function* records(): Iterable<LedgerRecord> {
    yield* loadedRecords(work, parsed, definition.pattern !== "overwrite");
    yield* work.carried;
    if (definition.pattern !== "overwrite")
      yield* removals.map((record) => ({ ...record, pending: "remove" as const }));
  }
  return {
    kind: "increment",
    live,
    forecast,
    counts,
    columns: [...columns, ...FILE_COLUMNS],
    position: withImprovements({ ...live.position, headerlessWidth: parsed.headerlessWidth }, parsed.improvements),
    read: hasRows ? parsed.columns : undefined,
    change: overwrites ? { add: [...parsed.entries, ...carried], remove: delivered } : { ...change, add },
    // The rows as they were read stay too, so that other entities and a backfill needn't read them again.
    stored: keepsIds ? change.add.map((entry) => ({ ...entry, status: "replaced", endedAt: run.job.now() })) : [],
    files: {
      records: records(),
      evidence: keepsOld ? rewriteEvidence(rewrites) : [],
      newlySelected: work.newlySelected,
    },
  };
}

/** The files whose rows go. One whose partition has been restated stays if a file that restates it was skipped. */
function removalsAfter({ removals }: Worklist, { files }: ParsedFiles): LedgerRecord[] {
  const incomplete = new Set([...files].flatMap(({ key, skipped }) => (skipped !== null && folderOf(key)) || []));
  return [...removals].filter(({ key }) => !incomplete.has(folderOf(key)));
}

/** The keys of the files that have a new version, and the content that was delivered whole. */
function touchedFiles(loads: readonly Load[], delivered: readonly Entry[], { entries }: ParsedFiles): Set<string> {
  const [before, now] = [entriesByFile(delivered), entriesByFile(entries)];
  const isTouched = ({ key, before: record }: Load): boolean =>
    record?.version !== UNKNOWN_VERSION &&
    before.get(key)?.every(({ origin }) => origin === now.get(key)?.[0]?.origin) === true;
  return new Set(loads.filter(isTouched).map(({ key }) => key));
}

/** Evidence that a delivered file was rewritten, which recommends a backfill. A file that had no rows doesn't count. */
function rewriteEvidence(rewrites: readonly Load[]): Evidence[] {
  const { key, version, before } = rewrites.find((load) => load.before?.rows && !isSameFile(load.before, load)) ?? {};
  return key && version && before ? [{ code: "fileRewritten", file: key, before: before.version, after: version }] : [];
}
