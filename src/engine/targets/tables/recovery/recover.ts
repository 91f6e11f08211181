import { withdrawnFrom } from "../../../../../state/generations.js";
import { type Entry, withStatus } from "../../../../domain/contents.js";
import { isWhereWithin } from "../../../../domain/entitlement.js";
import { FreshetError } from "../../../../domain/errors.js";
import type { Generation } from "../../../../domain/generation.js";
import { UNKNOWN_FILE } from "../../../../domain/ledger.js";
import { lostEntries } from "../../../archive/lost-entries.js";
import { rowCount } from "../../../archive/lost-rows.js";
import type { Job } from "../../../entity/job.js";
import type { RecoverySource } from "../../../pipeline/recovery.js";
import type { ShareTable } from "../share-table.js";
import { recordLostValues } from "./lost-values.js";
import { type Reclaimed, Reclaimer } from "./reclaim.js";
import { describeRecovery, type Outcome } from "./report.js";

/**
 * Makes up for the missing segments that the entity's generations name, from the source and then from the share. It
 * changes only the state, in one transaction. Gives what to tell of that, which is nothing if no segment is missing.
 */
export async function recoverArchive(job: Job, table: ShareTable, source: RecoverySource): Promise<string[]> {
  const { state } = job;
  const damaged = withoutHashes(job, await lostEntries(job));
  const live = job.generation("live");
  if (damaged.size === 0 || !live) return [];
  const outcomes: Outcome[] = [];
  for (const [generation, lost] of damaged) {
    const isWorthReading = ["live", "previous", "displaced"].includes(generation.status);
    const readAgain = isWorthReading ? await asking(job, source.readAgain(generation, lost)) : [];
    const found = new Set(readAgain.map(({ id }) => id));
    outcomes.push({ generation, readAgain, unread: lost.filter(({ id }) => !found.has(id)) });
  }
  const own = outcomes.find(({ generation }) => generation.id === live.id);
  const reclaimed = own && (await reclaim(job, table, source, own));
  const givenUp = unusable(job, outcomes, reclaimed !== undefined);
  const { message, details } = describeRecovery(job, { outcomes, reclaimed, givenUp });
  job.confirm();
  return state.transaction(() => {
    for (const outcome of outcomes) store(job, outcome);
    for (const { id } of givenUp) state.generations.update(id, { status: "discarded" });
    const said = [message, ...(reclaimed ? storeReclaimed(job, live, reclaimed) : [])].join(" ");
    job.record({ event: "archive.recovered", message: said, details });
    return [said];
  });
}

/** Forgets the lost hashes among some lost entries, and gives the others. A sync without hashes reads the whole table. */
function withoutHashes({ state }: Job, lost: ReadonlyMap<Generation, readonly Entry[]>): Map<Generation, Entry[]> {
  const others = new Map<Generation, Entry[]>();
  for (const [generation, entries] of lost) {
    const rows = entries.filter(({ status }) => status !== "hashes");
    if (rows.length < entries.length) state.contents(generation.id).deleteEnded("hashes");
    if (rows.length > 0) others.set(generation, rows);
  }
  return others;
}

/** Fails with the reason why the source was asked. */
function asking<Result>(job: Job, answer: Promise<Result>): Promise<Result> {
  return answer.catch((error: unknown) => {
    if (!(error instanceof FreshetError) || job.signal.aborted) throw error;
    const problem =
      "Some of the archive's files are missing, and reading their rows again failed. Nothing was given up.";
    throw new FreshetError(error.code, problem, error, { cause: error, alertText: problem });
  });
}

/** Undefined if no row of the live table is still missing. */
async function reclaim(
  job: Job,
  table: ShareTable,
  source: RecoverySource,
  { generation: live, readAgain, unread }: Outcome,
): Promise<Reclaimed | undefined> {
  const chunks = job.archive.chunksOf(unread);
  const lost = unread.filter(({ status, chunk }) => status === "live" && chunks.get(chunk)?.rows !== 0);
  if (lost.length === 0) return undefined;
  const damaged = new Set([...readAgain, ...unread].map(({ id }) => id));
  const intact = [
    ...(await table.entries(live)).filter(({ id }) => !damaged.has(id)),
    ...readAgain.filter(({ status }) => status === "live"),
  ];
  const candidates = await asking(job, source.candidates(live, lost));
  const { respellsJson } = table;
  return new Reclaimer(job, { live, intact, lost, candidates, share: await table.scan(live), respellsJson }).reclaim();
}

/** The generations that can't be brought back whole. Rollbacks go in order, so what lies behind one of those goes too. */
function unusable(job: Job, outcomes: readonly Outcome[], isLiveRebuilt: boolean): Generation[] {
  const incomplete = outcomes
    .filter(({ generation: { status }, unread }) =>
      status === "previous" ? unread.some((entry) => entry.status === "live") : status !== "live" && unread.length > 0,
    )
    .map(({ generation }) => generation);
  const isIncomplete = ({ id }: Generation): boolean => incomplete.some((one) => one.id === id);
  const displaced = job.state.generations.displaced(job.id, job.place);
  // A displaced generation names the live entries that took its place.
  const isBroken = displaced.some((one) => isLiveRebuilt || isIncomplete(one));
  const behind = isBroken ? [...displaced, job.generation("previous") ?? []].flat() : [];
  return [...incomplete, ...behind.filter((one) => !isIncomplete(one))];
}

function store(job: Job, { generation: { id }, readAgain, unread }: Outcome): void {
  const { state } = job;
  // An undone file stays out by its digest. Undone rows from a table are known only by their values.
  const rows = rowCount(
    job,
    unread.filter(({ status, file }) => status === "undone" && file === null),
  );
  if (rows > 0) state.generations.addEvidence(id, [{ code: "undoLost", rows }]);
  const contents = state.contents(id);
  contents.put([...readAgain, ...withStatus(unread, "removed")]);
  contents.deleteEnded("removed");
  // If the edit is reverted, a withdrawn file that was given up counts as never delivered.
  const withdrawn = unread.flatMap(({ status, file }) => (status === "withdrawn" && file !== null ? file : []));
  state.ledger(withdrawnFrom(id)).delete(withdrawn);
}

function storeReclaimed(job: Job, live: Generation, { entries, rows, imported }: Reclaimed): string[] {
  const { state } = job;
  const contents = state.contents(live.id);
  contents.put([...withStatus(contents.list(), "removed"), ...entries]);
  contents.deleteEnded("removed");
  // The rows that `where` withdrew from a table source are gone from the archive, so reverting that needs a backfill.
  const isRevertible =
    job.route.source.holds === "files" || isWhereWithin(live.withdrawal?.where ?? {}, live.definition.where);
  const position = { ...live.position, digest: undefined };
  state.generations.update(live.id, { rows, position, ...(!isRevertible && { withdrawal: null }) });
  if (!entries.some(({ file }) => file === UNKNOWN_FILE)) state.ledger(live.id).delete([UNKNOWN_FILE]);
  return recordLostValues(job, live, imported);
}
