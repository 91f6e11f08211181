import type { SpillMap } from "../../../../state/spill-map.js";
import { FreshetError } from "../../../domain/errors.js";
import { type Generation, newGeneration } from "../../../domain/generation.js";
import { newId } from "../../../domain/ids.js";
import { isSameFile, type LedgerRecord, recordOf } from "../../../domain/ledger.js";
import { quoted } from "../../../domain/phrases.js";
import type { SourceFile } from "../../../domain/source-file.js";
import { withdrawalAfterRebuild } from "../../../domain/withdrawal.js";
import { publicationOf } from "../../commit/publication.js";
import type { Origin } from "../../connections/store-files.js";
import { FilesFailed } from "../../context/failure.js";
import type { Attempt } from "../../pipeline/attempt.js";
import type { Prepared } from "../../pipeline/target.js";
import type { Carry, Load } from "../../pipeline/worklist.js";
import { done, type Stop, type Stoppable } from "../../tasks/stop.js";
import { beginLoads, type FileRun, finishLoads, goneWarning, type LoadOptions, writeLoads } from "./loads.js";
import { type FileContext, markBeforeWriting, markCommit, startAfresh } from "./marks.js";
import { FileWriter, type Write } from "./writer.js";

/**
 * A full backfill or its rollback. A file share can't switch in one step, so this saves the files that will be replaced,
 * and copies in place. Nothing is removed before the commit, and another attempt goes on where this one stopped.
 */
export async function prepareRebuild(run: FileRun): Promise<Stoppable<Prepared>> {
  const { job, folder, work, forecast, attempt, live } = run;
  const { kind, definition } = attempt.spec;
  await beginLoads(run);
  const outgoing = await saveOutgoing(run);
  job.state.entities.setNote(job.id, "writingFrom", definition.sourceLocation);

  const writer = new FileWriter(job, folder, {
    ledger: job.state.ledger(live.id),
    earlier: outgoing.id,
    report: attempt,
  });
  job.progress.start(job.label, { files: forecast.files.toLoad, bytes: work.bytes });
  await writer.write(carriedWrites(run, outgoing));
  const stop = await loadAll(run, writer);
  if (stop) return stop;
  if (writer.hasRetryableFailures)
    throw new FilesFailed(writer.failures, `The ${kind} removed nothing, and carries on when run again.`);
  const halt = attempt.executor.halt();
  if (halt) return halt;

  const isWorthKeeping =
    work.unrestored === 0 && (live.publishedAt !== null || job.state.ledger(outgoing.id).count() > 0);
  const change = publicationOf(job, attempt, forecast, {
    generation: live.id,
    previous: isWorthKeeping ? outgoing.id : null,
  });
  const update = { ...change.update, withdrawal: withdrawalAfterRebuild(live, definition, forecast) };
  return done({
    commit: markCommit(folder, { ...change, update }, await finalRecords(run)),
    finish: () => finishLoads(run, writer, `The ${kind} was published without them.`),
  });
}

/**
 * Copies the files that a first build has listed so far, and leaves all as an attempt that was cut off would. A file
 * that fails is left to the attempt that follows. Gives whether none did.
 */
export async function beginFirstBuild(
  context: FileContext,
  pages: AsyncIterable<Load[]>,
  attempt: Attempt,
): Promise<boolean> {
  const { job, folder } = context;
  const live = startAfresh(job, attempt.spec);
  await markBeforeWriting(context, { generation: live.id });
  startOutgoing({ job, live, evidence: [], attempt });
  job.state.entities.setNote(job.id, "writingFrom", attempt.spec.definition.sourceLocation);

  async function* writes(): AsyncIterable<Write[]> {
    for await (const page of pages)
      yield page.map((load) => ({ record: { ...recordOf(load, load.slice), writtenBy: attempt.id } }));
  }
  const writer = new FileWriter(job, folder, {
    ledger: job.state.ledger(live.id),
    earlier: undefined,
    report: attempt,
  });
  await attempt.executor.feed(writes(), (due) => writer.write(due));
  return writer.failures.length === 0;
}

/** What the new generation has under a key. */
function successorOf({ work }: FileRun, key: string): SourceFile | undefined {
  const { loads, carried, restores } = work;
  return loads.get(key) ?? carried.get(key) ?? restores.get(key);
}

/** Records the live files that no backfill has touched yet, and saves those that won't stay as they are. */
async function saveOutgoing(run: FileRun): Promise<Generation> {
  const { job, folder, live } = run;
  const outgoing = job.generation("snapshot") ?? startOutgoing(run);
  const held = job.state.ledger(outgoing.id);
  const hasMoved = live.definition.sourceLocation !== run.attempt.spec.definition.sourceLocation;

  for await (const page of job.state.ledger(live.id).pages()) {
    const untouched = page.filter(({ writtenBy, pending }) => writtenBy === null && pending !== "remove");
    const isSaved = (record: LedgerRecord): boolean => {
      const known = held.get(record.key);
      return known?.saved === true && isSameFile(known, record);
    };
    held.put(untouched.map((record) => ({ ...record, saved: isSaved(record) })));
    const leaves = (record: LedgerRecord): boolean => {
      const next = successorOf(run, record.key);
      return next === undefined || !isSameFile(next, record);
    };
    await folder.preserve(outgoing.id, page.filter(leaves));
    // A file from another location may take the key of one that is excluded now, which is then never removed.
    if (hasMoved) folder.noteOldVersions(page.filter(leaves).map(({ key }) => key));
  }
  return outgoing;
}

function startOutgoing({
  job,
  live,
  evidence,
  attempt,
}: Pick<FileRun, "job" | "live" | "evidence" | "attempt">): Generation {
  const { generations } = job.state;
  const { entity, place, definition } = live;
  const createdAt = job.now();
  const outgoing = newGeneration({
    id: newId(createdAt),
    entity,
    place,
    definition,
    status: "snapshot",
    createdAt,
    backfill: attempt.id,
  });
  return job.state.transaction(() => {
    job.state.ledger(live.id).clearWriters();
    generations.put(outgoing);
    generations.setEvidence(outgoing.id, evidence);
    return outgoing;
  });
}

/** Files that come from an earlier generation, and aren't in place already. */
async function* carriedWrites(run: FileRun, outgoing: Generation): AsyncIterable<Write[]> {
  const { job, work, attempt, live } = run;
  const { carried, restores } = work;
  const ledger = job.state.ledger(live.id);
  const writesOf = (page: readonly Carry[], generation: string): Write[] =>
    page.flatMap(({ from, ...record }) => {
      const present = ledger.get(record.key);
      if (present && isSameFile(present, record)) return [];
      const saved = job.state.ledger(generation).get(from)?.saved;
      const origin = (): Promise<Origin> => run.folder.require(from, saved ? generation : undefined);
      return { record: { ...record, saved: false, pending: null, writtenBy: attempt.id }, origin };
    });

  for await (const page of carried.pages()) {
    yield writesOf(
      page.filter(({ key, from }) => key !== from),
      outgoing.id,
    );
  }
  const { previous } = attempt.snapshot;
  if (!previous) return;
  for await (const page of restores.pages()) {
    yield writesOf(
      page.filter(({ key }) => !carried.has(key)),
      previous.id,
    );
  }
}

async function loadAll(run: FileRun, writer: FileWriter): Promise<Stop | undefined> {
  const { job, attempt, live } = run;
  const ledger = job.state.ledger(live.id);
  let lost: string | undefined;
  const options: LoadOptions = {
    writtenBy: attempt.id,
    gone({ key, before }: Load): void {
      if (before) lost = key;
      else attempt.warn(goneWarning(key));
    },
  };
  const isDue = (load: Load): boolean => {
    const present = ledger.get(load.key);
    const done = present?.writtenBy === attempt.id && isSameFile(present, load);
    if (done) job.progress.advance(load.size);
    return !done;
  };
  const stop = await writeLoads(run, writer, { ...options, isDue });
  // The plan counted on reloading the file that has left, so a new plan must decide what becomes of its copy.
  if (stop || lost === undefined) return stop;
  throw new FreshetError("fileChanged", `${quoted(lost)} left the source during the backfill.`, "Run again.");
}

/**
 * The ledger records that change on publication: kept files are marked so, and files that the new generation lacks
 * become pending removal.
 */
async function finalRecords(run: FileRun): Promise<SpillMap<LedgerRecord>> {
  const { job, work, live } = run;
  const records = job.spillMap<LedgerRecord>();
  for await (const page of job.state.ledger(live.id).pages()) {
    for (const record of page) {
      const carry = work.carried.get(record.key);
      if (carry)
        records.add({ ...record, missedAt: carry.missedAt, absence: carry.absence, kept: carry.kept, writtenBy: null });
      else if (!successorOf(run, record.key)) records.add({ ...record, pending: "remove", writtenBy: null });
    }
  }
  return records;
}
