import type { Ledger } from "../../../../../state/ledger.js";
import { acceptsLoss } from "../../../../domain/consent.js";
import { isSelected, isWithin } from "../../../../domain/entitlement.js";
import type { Generation } from "../../../../domain/generation.js";
import { isSameFile, type LedgerRecord } from "../../../../domain/ledger.js";
import { listed } from "../../../../domain/phrases.js";
import { Blocked, isEmpty } from "../../../../domain/plan.js";
import { columnNamed, FILE_COLUMNS, isAdded, overridesOf } from "../../../../domain/schema.js";
import type { Column } from "../../../../domain/type-model.js";
import type { Match, Tally } from "../../../../ports/table-share.js";
import { fileMatch, type Rekeyed } from "../../../../workbench/rows/file-match.js";
import type { KeptHistory } from "../../../../workbench/rows/history.js";
import { abandonBackfill } from "../../../commit/cleanup.js";
import type { Carry, Worklist } from "../../../pipeline/worklist.js";
import { requireSelected, retainedBy, type TableRun } from "../../../table-rules/named-columns.js";
import { type NewGeneration, publishShadow } from "../../../targets/tables/generation.js";
import { withFrozenRows } from "../../rows/frozen-rows.js";
import { withHistory } from "../../rows/kept-history.js";
import type { FilePlan } from "../plan.js";
import { type Staged, stage } from "./read.js";
import { countLoaded, loadedRecords } from "./records.js";
import { partly, rowsByFile } from "./slice-files.js";

type Carries = () => AsyncIterable<readonly Carry[]>;

/** Builds a generation from the files as they are now: the sync's own code, from an empty ledger. */
export async function backfillTable(run: TableRun, plan: FilePlan): Promise<void> {
  const { job, attempt } = run;
  const { work } = plan;
  const staged = await stage(run, work, []);
  guardSkipped(run, plan, staged);
  if (staged.found.length > 0) requireSelected(attempt.spec.definition, staged.found);
  const useOwn = staged.parts.length > 0 || (staged.columns.length > 0 && work.carried.size === 0);
  const columns = retainedBy(run, useOwn ? withSelected(run, staged) : liveColumns(run));
  if (columns.length === 0) {
    if (!attempt.dryRun) abandonBackfill(job, "the source has no data yet");
    attempt.warn(`${attempt.spec.definition.sourceLocation} has no file with data yet, so there is no table.`);
    return;
  }
  const contents: NewGeneration = {
    columns: [...columns, ...FILE_COLUMNS],
    incoming: { rows: staged.parts.map(({ path }) => path), tombstones: [] },
  };
  const thawed = await withFrozenRows(run, contents, job.route.reading.partition?.column, () => reloaded(run, work));
  const withheld = thawed.withheld && (await rowsByFile(job, thawed.withheld));
  function* records(): Iterable<LedgerRecord> {
    for (const record of loadedRecords(work, staged)) {
      // What a new or changed file has for frozen slices is for the next sync to deliver.
      const before = withheld?.has(record.key) ? work.loads.get(record.key)?.before : record;
      yield before === record || (before && isSameFile(before, record))
        ? record
        : partly(record, attempt.spec.definition);
    }
  }
  const fillLedger = async (ledger: Ledger): Promise<void> => ledger.put(records());
  await publishWithKept({ ...run, forecast: thawed.forecast }, plan, { ...thawed.contents, fillLedger });
  countLoaded(run, work, staged);
}

/** Selects the live rows of the files that are read again. */
async function reloaded({ job }: TableRun, { loads }: Worklist): Promise<Match> {
  async function* files(): AsyncIterable<Rekeyed[]> {
    for await (const page of loads.pages())
      yield page.flatMap(({ key, before }) => (before ? { key, from: before.key } : []));
  }
  return fileMatch(await job.bench(), files());
}

/** A delivered file that has gone bad can't be reloaded any more than an expired one. */
function guardSkipped({ job, attempt }: TableRun, { work }: FilePlan, { files }: Staged): void {
  const accepted = acceptsLoss(job.transfer.backfill.onExpired, attempt.consent);
  if (accepted || attempt.snapshot.live?.definition.pattern === "overwrite") return;
  const lost: string[] = [];
  for (const { key, skipped } of files) if (skipped !== null && work.loads.get(key)?.before?.rows) lost.push(key);
  if (lost.length === 0) return;
  const problem = `The share has rows from ${listed(lost)}, which can't be read now, and this backfill would lose them.`;
  throw new Blocked({
    code: "loss",
    message: `${problem} Correct that, or run ${job.command("backfill", "--full --accept-loss")}.`,
  });
}

/** Builds a generation from the previous one, less what is now excluded. */
export async function rollBackTable(run: TableRun, plan: FilePlan, previous: Generation): Promise<void> {
  const { restores, carried } = plan.work;
  async function* restored(): AsyncIterable<Carry[]> {
    // What is kept of a file is the later version of it.
    for await (const page of restores.pages()) yield page.filter(({ key }) => !carried.has(key));
  }
  await publishWithKept(run, plan, {
    columns: retainedBy(run, previous.columns),
    keepsPrevious: plan.work.withheld > 0 || !isWithin(previous.definition, run.attempt.snapshot.definition),
    incoming: await historyOf(run, previous, restored),
    fillLedger: (ledger, tally) => putCarried(ledger, tally, restored),
  });
  countLoaded(run, plan.work, undefined);
}

async function publishWithKept(run: TableRun, plan: FilePlan, contents: NewGeneration): Promise<void> {
  const { live } = run.attempt.snapshot;
  if (plan.work.carried.size === 0 || !live) return publishShadow(run, contents);
  const kept: Carries = () => plan.work.carried.pages();
  await publishShadow(run, {
    ...(await withHistory(
      run,
      contents,
      await historyOf(run, live, kept),
      isEmpty(run.forecast.kept) ? "frozen" : "expired",
    )),
    async fillLedger(ledger, tally): Promise<void> {
      await contents.fillLedger?.(ledger, tally);
      await putCarried(ledger, tally, kept);
    },
  });
}

async function historyOf({ job, table }: TableRun, generation: Generation, carries: Carries): Promise<KeptHistory> {
  const files = await fileMatch(await job.bench(), carries());
  return { ...(await table.holdings(generation, files)), columns: generation.columns, files };
}

async function putCarried(ledger: Ledger, { files }: Tally, carries: Carries): Promise<void> {
  for await (const page of carries()) {
    ledger.put(page.map((carry) => ({ ...carry, rows: files.get(carry.key)?.rows ?? 0 })));
  }
}

/** A selected column may be only in files that have no row for this share. */
function withSelected({ attempt }: TableRun, { columns, found }: Staged): Column[] {
  const { definition } = attempt.spec;
  return [...columns, ...found.filter(({ name }) => isSelected(definition, name) && !columnNamed(columns, name))];
}

/** For a source with no rows to take a schema from. */
function liveColumns({ attempt }: TableRun): Column[] {
  const overrides = overridesOf(attempt.spec.definition);
  return (attempt.snapshot.live?.columns ?? [])
    .filter((column) => !isAdded(column))
    .map(({ name, type }) => ({ name, type: columnNamed(overrides, name)?.type ?? type }));
}
