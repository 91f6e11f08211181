import type { Ledger } from "../../../../../state/ledger.js";
import type { Pages } from "../../../../../state/pages.js";
import { advice } from "../../../../domain/advice.js";
import { acceptsLoss } from "../../../../domain/consent.js";
import { type Entry, renamed } from "../../../../domain/contents.js";
import { isSelected, isWithin } from "../../../../domain/entitlement.js";
import type { Generation } from "../../../../domain/generation.js";
import { NEWLY_READ } from "../../../../domain/improvements.js";
import { isSameFile, type LedgerRecord } from "../../../../domain/ledger.js";
import { FULL_BACKFILL } from "../../../../domain/next-step.js";
import { listed } from "../../../../domain/phrases.js";
import { Blocked, isEmpty } from "../../../../domain/plan.js";
import { columnNamed, FILE_COLUMNS, isAdded, overridesOf } from "../../../../domain/schema.js";
import type { Column } from "../../../../domain/type-model.js";
import type { FillEarly, GenerationContents, TableRun, TableUpdate } from "../../../pipeline/rows.js";
import type { Carry, Worklist } from "../../../pipeline/worklist.js";
import { rowsByFile } from "../../../schema/file-rows.js";
import { requireExpected, requireSelected, retainedBy } from "../../../schema/named-columns.js";
import { done, type Stoppable } from "../../../tasks/stop.js";
import { withFrozenRows } from "../../rows/frozen-rows.js";
import { withHistory } from "../../rows/kept-history.js";
import { asOwn, lackingHistory, withOthersHistory } from "../../rows/others-history.js";
import type { FileRowWork, OthersFiles } from "./others-files.js";
import { type ParsedFiles, readFilesUntilStopped } from "./read.js";
import { loadedCounts, loadedRecords } from "./records.js";
import { asPartlyDelivered } from "./reread.js";

type Carries = () => Pages<Carry>;

/** Reads every file, as a sync with an empty ledger would, and adds the history that is kept or frozen. */
export async function readBackfill(
  run: TableRun,
  work: Worklist,
  fillEarly: FillEarly,
  history: FileRowWork["history"] = [],
): Promise<Stoppable<TableUpdate>> {
  const { job, attempt } = run;
  const { live } = attempt.snapshot;
  const others = history === "offered" ? [] : history;
  const hasHistory = work.carried.size + others.length > 0;
  const read = await readFilesUntilStopped(run, work, { live }, hasHistory ? undefined : fillEarly);
  if (read.kind !== "done") return read;
  const parsed = read.value;
  guardSkipped(run, work, parsed);
  if (parsed.found.length > 0) requireSelected(attempt.spec.definition, parsed.found);
  if (parsed.hasRows && !hasHistory) requireExpected(job.entity.expect.notNull, parsed.found);
  const useOwn = parsed.hasRows || (parsed.columns.length > 0 && !hasHistory);
  const columns = retainedBy(run, useOwn ? withSelected(run, parsed) : heldColumns(run, others));
  if (columns.length === 0) {
    attempt.warn(`${attempt.spec.definition.sourceLocation} has no file with data yet, so there is no table.`);
    return done({ kind: "none", abandons: true });
  }
  const contents: GenerationContents = {
    columns: [...columns, ...FILE_COLUMNS],
    entries: parsed.entries,
    position: { ...NEWLY_READ, headerlessWidth: parsed.headerlessWidth },
  };
  const withFrozen = await withFrozenRows(run, contents, job.route.reading.partition?.column, () => reloaded(work));
  const setAside = withFrozen.setAside && (await rowsByFile(job, withFrozen.setAside));
  function* records(): Iterable<LedgerRecord> {
    for (const record of loadedRecords(work, parsed)) {
      // What a new or changed file has for frozen slices is for the next sync to deliver.
      const before = setAside?.has(record.key) ? work.loads.get(record.key)?.before : record;
      yield before === record || (before && isSameFile(before, record))
        ? record
        : asPartlyDelivered(record, attempt.spec.definition);
    }
  }
  const fillLedger = async (ledger: Ledger): Promise<void> => ledger.put(records());
  const { forecast } = withFrozen;
  const own = await withCarried(run, work, { ...withFrozen.contents, fillLedger });
  const whole = history === "offered" ? lackingHistory(own) : await withFilesOf(run, own, others);
  const counts = loadedCounts(forecast, work, parsed);
  return done({ kind: "generation", forecast, contents: whole, counts, earlyShadow: parsed.earlyShadow });
}

/** The new key of each delivered file that is read again, by its old key. */
function reloaded({ loads }: Worklist): Map<string, string> {
  return new Map([...loads].flatMap(({ key, before }) => (before ? [[before.key, key] as const] : [])));
}

/**
 * Blocks a backfill that would lose the rows of a delivered file which is now skipped as bad, unless loss is accepted.
 */
function guardSkipped({ job, attempt }: TableRun, work: Worklist, { files }: ParsedFiles): void {
  const accepted = acceptsLoss(job.transfer.backfill.onExpired, attempt.consent);
  if (accepted || attempt.snapshot.live?.definition.pattern === "overwrite") return;
  const lost: string[] = [];
  for (const { key, skipped } of files) if (skipped !== null && work.loads.get(key)?.before?.rows) lost.push(key);
  if (lost.length === 0) return;
  const problem = `The share has rows from ${listed(lost)}, which can't be read now, and this backfill would lose them.`;
  throw new Blocked({
    code: "loss",
    ...advice`${problem} Correct that, or run ${job.step({ ...FULL_BACKFILL, acceptLoss: true })}.`,
  });
}

/** Reads the previous generation, less what is now excluded, and adds the history that is kept. */
export async function readRollback(run: TableRun, work: Worklist, previous: Generation): Promise<TableUpdate> {
  const { restores, carried } = work;
  async function* restored(): AsyncIterable<Carry[]> {
    // A file that is kept from the live generation is newer than the previous generation's version, and replaces it.
    for await (const page of restores.pages()) yield page.filter(({ key }) => !carried.has(key));
  }
  const contents = await withCarried(run, work, {
    columns: retainedBy(run, previous.columns),
    position: previous.position,
    keepsPrevious: work.unrestored > 0 || !isWithin(previous.definition, run.attempt.snapshot.definition),
    entries: await carriedEntries(run, previous, restored),
    fillLedger: (ledger, countRows) => putCarried(ledger, countRows, restored),
  });
  return { kind: "generation", forecast: run.forecast, contents, counts: loadedCounts(run.forecast, work) };
}

/** Adds the live generation's rows from the files that are kept or frozen. */
async function withCarried(run: TableRun, work: Worklist, contents: GenerationContents): Promise<GenerationContents> {
  const { live } = run.attempt.snapshot;
  if (work.carried.size === 0 || !live) return contents;
  const kept: Carries = () => work.carried.pages();
  return {
    ...(await withHistory(
      run,
      contents,
      { entries: await carriedEntries(run, live, kept), from: live },
      isEmpty(run.forecast.kept) ? "frozen" : "expired",
    )),
    async fillLedger(ledger, countRows): Promise<void> {
      await contents.fillLedger?.(ledger, countRows);
      await putCarried(ledger, countRows, kept);
    },
  };
}

/** Adds the expired files that other entities hold. */
async function withFilesOf(
  run: TableRun,
  contents: GenerationContents,
  others: readonly OthersFiles[],
): Promise<GenerationContents> {
  if (others.length === 0) return contents;
  const carries = others.flatMap(({ records }) => records.map((record) => ({ ...record, from: record.key })));
  return {
    ...(await withOthersHistory(run, contents, others)),
    async fillLedger(ledger, countRows): Promise<void> {
      await contents.fillLedger?.(ledger, countRows);
      await putCarried(ledger, countRows, () => [carries]);
    },
  };
}

/** A generation's entries for some files, under the files' new keys. */
async function carriedEntries({ table }: TableRun, generation: Generation, carries: Carries): Promise<Entry[]> {
  const keys = new Map<string, string>();
  for await (const page of carries()) for (const { from, key } of page) keys.set(from, key);
  return renamed(await table.entries(generation), keys);
}

async function putCarried(
  ledger: Ledger,
  countRows: () => Promise<ReadonlyMap<string, number>>,
  carries: Carries,
): Promise<void> {
  const rows = await countRows();
  for await (const page of carries()) ledger.put(page.map((carry) => ({ ...carry, rows: rows.get(carry.key) ?? 0 })));
}

/** The columns that were read, plus selected ones that occur only in files without rows. */
function withSelected({ attempt }: TableRun, { columns, found }: ParsedFiles): Column[] {
  const { definition } = attempt.spec;
  return [...columns, ...found.filter(({ name }) => isSelected(definition, name) && !columnNamed(columns, name))];
}

/** The live table's own columns, or else those of others' history, for a source with no rows to take a schema from. */
function heldColumns({ job, attempt }: TableRun, [other]: readonly OthersFiles[]): Column[] {
  const { definition } = attempt.spec;
  const overrides = overridesOf(definition);
  return (attempt.snapshot.live?.columns ?? (other ? asOwn(job, other, definition).columns : []))
    .filter((column) => !isAdded(column))
    .map(({ name, type }) => ({ name, type: columnNamed(overrides, name)?.type ?? type }));
}
