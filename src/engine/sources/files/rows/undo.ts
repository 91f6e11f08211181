import { isKeyed } from "../../../../domain/definition.js";
import type { Generation } from "../../../../domain/generation.js";
import type { LedgerRecord } from "../../../../domain/ledger.js";
import { keyUnder } from "../../../../domain/relocation.js";
import { eachPart, everything, type Revision, revise, withoutLoadTime } from "../../../../workbench/rows/revision.js";
import { within } from "../../../../workbench/rows/rows.js";
import { undoableRecords } from "../../../commit/revision-change.js";
import type { EntityRecords } from "../../../entity/job-parts.js";
import type { TableRevision, TableRun } from "../../../pipeline/rows.js";
import type { UndoStep } from "../../../pipeline/source.js";
import { rowsOfFiles } from "../../../schema/file-rows.js";
import { fitToColumns } from "../../../schema/fit-columns.js";
import { reversal } from "../../rows/undo.js";
import type { SourceFolder } from "../source-folder.js";
import { fileLabeller, readLoads, unchangedFiles } from "./reread.js";

/** How many runs are searched for a sync since a revision. If all of them came after it, a sync is assumed. */
const RUNS_SEARCHED = 200;

/** Puts back the rows and the ledger records that a revision displaced, less what is now excluded. */
export async function undoFromFiles(
  run: TableRun,
  source: SourceFolder,
  { live, displaced, forecast, finishes }: UndoStep,
): Promise<TableRevision> {
  const { job, table } = run;
  const keyNow = keyUnder(live.definition, job.route.definition);
  const selects = (key: string): boolean => keyNow(key) !== undefined;
  const records = job.spillMap<LedgerRecord>();
  for await (const page of undoableRecords(job, live, displaced)) {
    for (const record of page) records.add(selects(record.key) ? record : { ...record, pending: "remove" });
  }

  const keyed = isKeyed(live.definition.pattern);
  const { files } = await table.tally(displaced);
  const before = job.state.ledger(displaced.id);
  // Without keys, a file that a sync has delivered again has replaced all of its rows.
  const returns = (key: string): boolean => selects(key) && (keyed || records.has(key) || !before.get(key));
  const returning = await rowsOfFiles(job, [[...files.keys()].filter(returns).map((key) => ({ key }))]);
  const { gone, come } = await reversal(run, live, displaced);
  const plain = { gone, come: eachPart(come, (part) => within(part, returning)) };
  const isOther = ({ key }: LedgerRecord): boolean => !files.has(key) && !records.has(key);
  const revision =
    keyed && hasSyncedSince(job, displaced) ? await repickWinners(run, source, live, plain, isOther) : plain;

  const label = await fileLabeller(job, live.columns, job.state.ledger(live.id), records);
  return { kind: "revision", live, forecast, ...revision, label, records, finishes, restored: displaced.id };
}

function hasSyncedSince({ state, id }: EntityRecords, { createdAt }: Generation): boolean {
  const since = state.history
    .latestRuns(id, RUNS_SEARCHED)
    .filter(({ finishedAt }) => !finishedAt || Date.parse(finishedAt) >= createdAt);
  return (
    since.length === RUNS_SEARCHED ||
    since.some(({ kind, files, status }) => kind === "sync" && (files.loaded > 0 || status !== "succeeded"))
  );
}

/**
 * Picks each key's winner again for a rollback. A row that a later sync read may have lost to the revision's row, and
 * yet beat the row that comes back.
 */
async function repickWinners(
  run: TableRun,
  source: SourceFolder,
  live: Generation,
  { gone, come }: Revision,
  isOther: (record: LedgerRecord) => boolean,
): Promise<Revision> {
  const { job, table, attempt } = run;
  const { columns, definition } = live;
  try {
    const { parts } = await readLoads(run, unchangedFiles(job, source, live, isOther), columns, true);
    return await revise(await job.bench(), {
      definition,
      fresh: everything(come),
      stale: gone,
      compared: withoutLoadTime(columns),
      held: (match) => table.held(live, columns, { match }),
      others: () => fitToColumns(run, parts, columns),
      splitsGroups: true,
    });
  } catch (error) {
    // A broken source is a likely reason to roll back, so it must not prevent that.
    job.signal.throwIfAborted();
    attempt.warn(
      `The winners weren't picked again, so check them with ${job.command("verify")}. ${job.failure(error).message}`,
    );
    return { gone, come };
  }
}
