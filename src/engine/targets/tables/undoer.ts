import { withdrawnFrom } from "../../../../state/generations.js";
import type { Change } from "../../../../state/intents.js";
import { advice } from "../../../domain/advice.js";
import { afterChange, type ContentsChange, type Entry, entriesByFile, withStatus } from "../../../domain/contents.js";
import { isKeyed } from "../../../domain/definition.js";
import type { Generation, Position } from "../../../domain/generation.js";
import { type LedgerRecord, recordOf, UNKNOWN_VERSION } from "../../../domain/ledger.js";
import { FULL_BACKFILL } from "../../../domain/next-step.js";
import { listed } from "../../../domain/phrases.js";
import { NO_WORK } from "../../../domain/plan.js";
import type { Evidence } from "../../../domain/reasons.js";
import { relocation } from "../../../domain/relocation.js";
import { columnNamed } from "../../../domain/schema.js";
import { digestOfEntry, standsInFor, type UndoChange, type UndoneFile } from "../../../domain/undo.js";
import { extreme } from "../../../workbench/rows/measures.js";
import { where } from "../../../workbench/rows/rows.js";
import { shown } from "../../../workbench/rows/winners.js";
import { compared } from "../../../workbench/sql/conditions.js";
import { entryRows } from "../../archive/entry-rows.js";
import type { Job } from "../../entity/job.js";
import type { PendingCommit } from "../../pipeline/target.js";
import type { PlannedUndo, Undoer, UndoSubject } from "../../pipeline/undoer.js";
import { rowsByFile } from "../../schema/file-rows.js";
import { undoneFile } from "../undone-file.js";
import type { TableWrite } from "./checked.js";
import { checkIncrement } from "./increment.js";
import { batchCommit } from "./shadow.js";
import type { ShareTable } from "./share-table.js";
import { supersededAmong } from "./superseded-entries.js";
import { entriesToUndo, storedChange } from "./undone-entries.js";

/** All that one undo, or the clearing of one, changes. */
interface TableUndo extends Pick<PlannedUndo, "undoes" | "restored"> {
  readonly change: ContentsChange;
  /** The entries that the commit stores. */
  readonly stored: readonly Entry[];
  readonly records?: readonly LedgerRecord[];
  readonly position?: Position;
  readonly evidence?: readonly Evidence[];
}

const NO_FILES: UndoChange = { keptOut: [], cleared: [], files: [] };

/** Undoes a delivery to a table by changing its contents. The share gets the rows that then differ, as in a sync. */
export function tableUndoer(job: Job, table: ShareTable): Undoer {
  const isFromFiles = job.route.source.holds === "files";
  return {
    async undo(live, subject, attempt): Promise<PlannedUndo | undefined> {
      const write = { job, table, attempt };
      const entries = await table.entries(live);
      const picked = entriesToUndo(job, live, entries, subject);
      const undo = isFromFiles
        ? await undoFiles(write, live, { subject, entries, picked })
        : await undoRows(write, live, entries, picked);
      return undo && planned(write, live, undo);
    },
    async clear(live, subject, files, attempt): Promise<PlannedUndo | undefined> {
      const write = { job, table, attempt };
      const undo = isFromFiles ? await clearFiles(write, live, files) : clearRows(job, live, subject);
      return undo && planned(write, live, undo);
    },
  };
}

async function planned(write: TableWrite, live: Generation, undo: TableUndo): Promise<PlannedUndo> {
  const { undoes, restored, change, stored: entries, records, position = live.position, evidence } = undo;
  const held = await write.table.entries(live);
  warnOfTrimmedRows(write, live, held, change);
  const overwrites = live.definition.pattern === "overwrite" && change.add.length + change.remove.length > 0;
  const checked = await checkIncrement(write, {
    kind: "increment",
    live,
    forecast: NO_WORK,
    columns: live.columns,
    change: overwrites ? { add: afterChange(held, change), remove: held } : change,
  });
  const batch = checked.kind === "batch" ? checked.batch : undefined;
  const after = checked.size?.after ?? live.rows;
  const added = checked.kind === "batch" ? checked.added : 0;
  return {
    undoes,
    restored,
    rows: { removed: live.rows + added - after, added },
    size: batch && checked.size,
    writes: batch !== undefined,
    async prepare(common): Promise<PendingCommit> {
      const update: Change["update"] = { rows: after, position };
      const pending = { change: { ...common, update, evidence, overwrites }, records, entries };
      return checked.kind === "batch" ? batchCommit(write.table, checked.batch, pending, checked.shown) : pending;
    },
  };
}

/** Warns if rows that go had won their keys for so long that the archive has let some of the losers go. */
function warnOfTrimmedRows(
  { job, attempt }: TableWrite,
  live: Generation,
  held: readonly Entry[],
  { remove }: ContentsChange,
): void {
  const before = job.now() - job.context.config.archive.keepUnusedFor;
  if (!isKeyed(live.definition.pattern) || remove.every(({ loadedAt }) => (loadedAt ?? 0) >= before)) return;
  if (!job.archive.hasLostRows(afterChange(held, { add: [], remove }))) return;
  attempt.warn(
    "Some rows that had lost their keys for longer than archive.keepUnusedFor have left the archive. Any that lost to the undone rows can't come back.",
  );
}

async function undoFiles(
  write: TableWrite,
  live: Generation,
  { subject, entries, picked }: Readonly<{ subject: UndoSubject; entries: readonly Entry[]; picked: ContentsChange }>,
): Promise<TableUndo | undefined> {
  const { job, attempt } = write;
  const ledger = job.state.ledger(live.id);
  const withdrawn = withdrawnEntriesOf(job, live, subject);
  const ending = [...picked.remove, ...withdrawn];
  const [going, returning] = [entriesByFile(ending), entriesByFile(picked.add)];
  // An `overwrite` sync delivers the unchanged files again, and those aren't its doing.
  const isUnchanged = (key: string): boolean => {
    const origin = returning.get(key)?.[0]?.origin;
    return going.get(key)?.every((entry) => entry.origin === origin) === true;
  };
  const named = "file" in subject ? [subject.file].filter((key) => ledger.get(key)) : [];
  const keys = [...new Set([...named, ...going.keys(), ...returning.keys()])]
    .flatMap((key) => key ?? [])
    .filter((key) => !isUnchanged(key));
  if (keys.length === 0) return undefined;

  const { change: whole, stored } = storedChange(job, { ...picked, remove: ending }, ({ file }) => ({
    status: isUnchanged(file ?? "") ? "removed" : "undone",
    endedBy: attempt.id,
  }));
  const change = { ...whole, remove: picked.remove };
  const left = entriesByFile(afterChange(entries, change));
  const restored = keys.filter((key) => left.has(key));
  const at = job.now();
  const earlier = await earlierRecords(job, live, new Map(restored.map((key) => [key, left.get(key) ?? []])), at);
  const delivered = keys.flatMap((key) => ledger.get(key) ?? job.state.ledger(withdrawnFrom(live.id)).get(key) ?? []);
  const chunks = job.archive.chunksOf(ending);
  const keptOut = delivered.map((record) => {
    const last = going.get(record.key)?.at(-1);
    const isExact = record.skipped === null && record.version !== UNKNOWN_VERSION;
    return undoneFile(job, live, {
      undo: attempt.id,
      subject,
      record,
      digest: (last && digestOfEntry(last)) ?? null,
      delivered: isExact || !last ? undefined : chunks.get(last.chunk)?.source,
    });
  });
  const removed = delivered.filter(({ key }) => !left.has(key) && ledger.get(key));
  return {
    undoes: { keptOut: keptOut.map((file) => ({ ...file, at })), cleared: [], files: keys, forgets: true },
    restored,
    change,
    stored,
    records: [...removed.map((record) => ({ ...record, pending: "remove" as const })), ...earlier],
    evidence: missingLosers(write, live, picked.remove),
  };
}

/** The entries of a sync's files that a `!` glob has withdrawn. Undoing the sync keeps a revert from putting them back. */
function withdrawnEntriesOf({ state }: Job, live: Generation, subject: UndoSubject): Entry[] {
  if (!("run" in subject) || live.definition.pattern === "overwrite") return [];
  const ledger = state.ledger(live.id);
  return state
    .contents(live.id)
    .list("withdrawn")
    .filter(({ file, addedBy }) => addedBy === subject.run && !ledger.get(file ?? ""));
}

/**
 * The ledger records of the earlier versions that come back. The source no longer has those, so they count as history
 * that has been kept.
 */
async function earlierRecords(
  job: Job,
  live: Generation,
  files: ReadonlyMap<string, readonly Entry[]>,
  missedAt: number,
): Promise<LedgerRecord[]> {
  if (files.size === 0) return [];
  const entries = [...files.values()].flat();
  const chunks = job.archive.chunksOf(entries);
  const all = await entryRows(job, entries, live.columns);
  const rows = await rowsByFile(job, isKeyed(live.definition.pattern) ? all : shown(all, live.definition));
  return [...files].map(([key, own]) => {
    const last = own.reduce((a, b) => (b.sequence > a.sequence ? b : a));
    const { size = 0, version = UNKNOWN_VERSION } = chunks.get(last.chunk)?.source ?? {};
    const modified = last.modified ?? job.now();
    const slice = job.state.ledger(live.id).get(key)?.slice ?? job.slicing.arrival(modified);
    const record = recordOf({ key, size, version, modified }, slice);
    return { ...record, rows: rows.get(key) ?? 0, missedAt, absence: "expired", kept: true };
  });
}

/** Recommends a backfill if some entries were taken over from the share, without the rows that had lost to them. */
function missingLosers({ job, attempt }: TableWrite, live: Generation, going: readonly Entry[]): Evidence[] {
  const files = going.filter((entry) => entry.terms.settled || !digestOfEntry(entry)).flatMap(({ file }) => file ?? []);
  const [file] = files;
  if (file === undefined || !isKeyed(live.definition.pattern)) return [];
  const problem = `The archive lacks the rows that ${listed([...new Set(files)])} had replaced or deleted, so their keys may be missing now.`;
  const backfill = job.step({ ...FULL_BACKFILL, keepExpired: true });
  attempt.warn(advice`${problem} ${backfill} brings back those that the source still has.`);
  return [{ code: "fileUndone", file }];
}

/** Puts back the files whose rows the archive still has, in place of what they had replaced. A sync delivers the others. */
async function clearFiles(
  { job, table, attempt }: TableWrite,
  live: Generation,
  cleared: readonly UndoneFile[],
): Promise<TableUndo | undefined> {
  if (cleared.length === 0) return undefined;
  const ledger = job.state.ledger(live.id);
  const undone = entriesByFile(job.state.contents(live.id).list("undone"));
  const returning = new Map<string, { readonly entries: Entry[]; readonly record: LedgerRecord }>();
  const [unused, lacking]: [Entry[], string[]] = [[], []];
  for (const { undo, record, key: old, sourceLocation } of cleared) {
    const key = relocation(sourceLocation, live.definition.sourceLocation).rekey(old) ?? old;
    const entries = (undone.get(key) ?? []).filter(({ endedBy }) => endedBy === undo);
    // Of two undone contents, the one that was undone first is the later version.
    if (returning.has(key) || lacking.includes(key)) unused.push(...entries);
    else if (entries.length > 0) returning.set(key, { entries, record: { ...record, key } });
    else lacking.push(key);
  }
  if (lacking.length > 0)
    attempt.warn(`The archive has no rows of ${listed(lacking)}. The next sync delivers what the source has.`);

  const held = await table.entries(live);
  const superseded = supersededAmong(
    [
      ...held.filter(({ file }) => !returning.has(file ?? "")),
      ...[...returning.values()].flatMap(({ entries }) => entries),
    ],
    live.definition,
    job.route.reading.sameDateSnapshots,
  );
  for (const key of superseded) {
    unused.push(...(returning.get(key)?.entries ?? []));
    returning.delete(key);
  }
  const add = [...returning.values()].flatMap(({ entries }) => entries);
  const isWhole = add.some(({ terms }) => terms.snapshot);
  const standIns = add.length > 0 ? standInsEnded(job, live, held, cleared) : new Set<string>();
  // Under `overwrite`, the files that the undo had brought back go again.
  const isRestored = (file: string): boolean =>
    live.definition.pattern === "overwrite" &&
    cleared.some(({ run }) => run !== null) &&
    add.length > 0 &&
    ledger.get(file)?.kept === true;
  const isReplaced = (file: string): boolean =>
    returning.has(file) || isRestored(file) || standIns.has(file) || (isWhole && superseded.has(file));
  const remove = held.filter(({ file }) => file && isReplaced(file));
  const { change, stored } = storedChange(job, { add, remove }, ({ file }) => ({
    status: "replaced",
    endedBy: (returning.get(file ?? "")?.entries ?? add).at(-1)?.addedBy ?? null,
  }));
  const leaving = remove.flatMap(({ file }) => (file === null || returning.has(file) ? [] : (ledger.get(file) ?? [])));
  const restored = [...returning.keys()];
  return {
    undoes: { keptOut: [], cleared, files: restored, forgets: true },
    restored,
    change,
    stored: [...stored, ...withStatus(unused, "removed")],
    records: [
      ...leaving.map((record) => ({ ...record, pending: "remove" as const })),
      ...[...returning.values()].map(({ record }) => record),
    ],
  };
}

/** The files that an undo had brought back, once `cleared` leaves none of that undo's files out. */
function standInsEnded(
  { state, id }: Job,
  live: Generation,
  held: readonly Entry[],
  cleared: readonly UndoneFile[],
): Set<string> {
  const countIn = (files: readonly UndoneFile[], undo: string): number =>
    files.filter((file) => file.undo === undo && !file.hasChanged).length;
  const undone = state.undoneFiles.of(id);
  const ended = [...new Map(cleared.map((file) => [file.undo, file])).values()].filter(
    ({ undo }) => countIn(undone, undo) === countIn(cleared, undo),
  );
  const ledger = state.ledger(live.id);
  const isStandIn = (key: string): boolean => {
    const record = ledger.get(key);
    return record !== undefined && ended.some((file) => standsInFor(record, file));
  };
  return new Set(held.flatMap(({ file }) => file ?? []).filter(isStandIn));
}

async function undoRows(
  { job, attempt }: TableWrite,
  live: Generation,
  entries: readonly Entry[],
  picked: ContentsChange,
): Promise<TableUndo | undefined> {
  if (picked.add.length + picked.remove.length === 0) return undefined;
  const { change, stored } = storedChange(job, picked, () => ({ status: "undone", endedBy: attempt.id }));
  const rows = picked.remove.map(({ addedBy, loadedAt }) => ({ addedBy, loadedAt }));
  const cursor = await cursorBefore(job, live, picked.remove, afterChange(entries, change));
  const position = { ...live.position, cursor, digest: undefined };
  return { undoes: { ...NO_FILES, rows }, restored: [], change, stored, position };
}

/** The highest cursor value of the `remaining` rows from which a sync reads all the `undone` ones again. */
async function cursorBefore(
  job: Job,
  { position: { cursor }, columns }: Generation,
  undone: readonly Entry[],
  remaining: readonly Entry[],
): Promise<Position["cursor"]> {
  const column = cursor && columnNamed(columns, cursor.column);
  if (!cursor || !column) return cursor;
  const bench = await job.bench();
  const reached = compared({ column, value: cursor.value }, "<=");
  const lowest = await extreme(bench, where(await entryRows(job, undone, [column]), reached), "min", column);
  if (lowest === undefined) return cursor;
  const earlier = where(await entryRows(job, remaining, [column]), compared({ column, value: lowest }, "<="));
  const value = await extreme(bench, earlier, "max", column);
  return value === undefined ? undefined : { ...cursor, value };
}

/** Forgets a sync's undone rows, so that the next sync delivers those that the source still has. */
function clearRows(job: Job, live: Generation, subject: UndoSubject): TableUndo | undefined {
  const undone = job.state.contents(live.id).list("undone");
  const stored = withStatus(
    undone.filter(({ addedBy }) => "run" in subject && addedBy === subject.run),
    "removed",
  );
  if (stored.length === 0) return undefined;
  return { undoes: NO_FILES, restored: [], change: { add: [], remove: [] }, stored };
}
