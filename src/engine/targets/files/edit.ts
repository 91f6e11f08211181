import type { SpillMap } from "../../../../state/spill-map.js";
import type { Generation } from "../../../domain/generation.js";
import { isSameFile, type LedgerRecord } from "../../../domain/ledger.js";
import { isMarker } from "../../../domain/ready-markers.js";
import type { KeyFailure } from "../../../ports/object-store.js";
import { beginFileReceipt, noteDamagedFiles } from "../../commit/file-receipts.js";
import { type Revised, revisionChange, startDisplaced } from "../../commit/revision-change.js";
import { inParallel } from "../../connections/parallel.js";
import type { Origin } from "../../connections/store-files.js";
import { FilesFailed } from "../../context/failure.js";
import type { Attempt } from "../../pipeline/attempt.js";
import type { FileRepair, FileUndo } from "../../pipeline/files.js";
import type { Prepared } from "../../pipeline/target.js";
import { adoptCollisions } from "./adopt-files.js";
import { type FileContext, markBeforeWriting, markCommit } from "./marks.js";
import { finishRemovals } from "./removals.js";
import { FileWriter, type Write } from "./writer.js";

/** A change to some files of a share. */
interface FileEdit {
  /** The ledger records to store. The file of a record that is pending removal leaves the share. */
  readonly records: SpillMap<LedgerRecord>;
  origin(record: LedgerRecord): Promise<Origin>;
  /** Whether the change to a file stands, given the writes that failed. If not, its old copy stays or is put back. */
  stands(record: LedgerRecord, failures: readonly KeyFailure[]): boolean;
  outcome(failures: readonly KeyFailure[]): Revised;
  /** Called with the writes that failed, once the rest has been committed. It may fail the run. */
  ended(failures: readonly KeyFailure[]): void;
}

/** Saves what will be replaced or removed, and copies. Files are removed only after the commit. */
export async function prepareEdit(
  context: FileContext,
  attempt: Attempt,
  live: Generation,
  edit: FileEdit,
): Promise<Prepared> {
  const { job, folder } = context;
  const { records } = edit;
  const ledger = job.state.ledger(live.id);
  const earlier = attempt.snapshot.previous?.id;
  const writer = new FileWriter(job, folder, { ledger, earlier });
  const stands = (record: LedgerRecord): boolean => edit.stands(record, writer.failures);
  async function* writes(markers: boolean): AsyncIterable<Write[]> {
    for await (const page of records.pages()) {
      const due = page.filter(
        ({ key, pending }) => pending === null && isMarker(key, job.route.reading.readyWhen) === markers,
      );
      yield (markers ? due.filter(stands) : due).map((record) => ({ record, origin: () => edit.origin(record) }));
    }
  }

  const displaced =
    attempt.spec.kind === "rollback" || records.size === 0 ? undefined : startDisplaced(job, attempt, live, records);
  for await (const page of records.pages()) {
    const present = page.flatMap(({ key }) => ledger.get(key) ?? []);
    if (displaced) await folder.preserve(displaced.id, present);
    if (earlier !== undefined)
      await folder.preserve(
        earlier,
        present.filter(({ key }) => records.get(key)?.pending === "remove"),
      );
  }
  // From here a rollback can put back whatever gets written, even if this is cut off.
  await markBeforeWriting(context, {
    generation: live.id,
    revises: { backfill: attempt.id, displaced: displaced?.id },
  });
  await writer.write(writes(false));
  await writer.write(writes(true));
  if (displaced && writer.failures.length > 0) await putBack(context, live, displaced, (record) => !stands(record));

  function* removals(): Iterable<LedgerRecord> {
    for (const record of records) if (record.pending === "remove" && stands(record)) yield record;
  }
  return {
    commit: markCommit(folder, revisionChange(job, attempt, live, edit.outcome(writer.failures)), removals()),
    async finish(): Promise<void> {
      const { removed, failures } = await finishRemovals(folder, ledger);
      attempt.count({ filesRemoved: removed });
      if (failures.length > 0) throw new FilesFailed(failures, "The next run tries again to remove them.");
      edit.ended(writer.failures);
    },
  };
}

/** Puts back the files that a repair has found missing or changed, and removes the extra ones. */
export async function prepareRepair(context: FileContext, repair: FileRepair, attempt: Attempt): Promise<Prepared> {
  const { live, records, extras, source, impact } = repair;
  await adoptCollisions(context.job, live, extras);
  await noteDamage(context, repair);
  return prepareEdit(context, attempt, live, {
    records,
    origin: async (record) => source.originOf(record),
    stands: () => true,
    outcome: () => ({ impact }),
    ended(failures): void {
      attempt.count({ filesLoaded: records.size - extras.size - failures.length });
      if (failures.length > 0) throw new FilesFailed(failures, "The others were repaired.");
    },
  });
}

/** A file that is repaired with the version that the ledger has already was damaged in the share. */
async function noteDamage({ job, folder }: FileContext, { live, records }: FileRepair): Promise<void> {
  const ledger = job.state.ledger(live.id);
  beginFileReceipt(job);
  for await (const page of records.pages()) {
    const damaged = page.filter((record) => {
      const known = ledger.get(record.key);
      return record.pending === null && known !== undefined && isSameFile(known, record);
    });
    const found = await inParallel(damaged, job.transfer.concurrency, ({ key }) => folder.stat(key));
    noteDamagedFiles(
      job,
      damaged.filter((_, at) => !found[at]),
      damaged.filter((_, at) => found[at]),
    );
  }
}

/** Puts back what one commit of a range backfill or a repair displaced: all of it, or nothing. */
export function prepareUndo(context: FileContext, undo: FileUndo, attempt: Attempt): Promise<Prepared> {
  const { live, displaced, records, impact, finishes } = undo;
  return prepareEdit(context, attempt, live, {
    records,
    origin: ({ key }) => context.folder.require(key, displaced.id),
    stands: (_record, failures) => failures.length === 0,
    outcome: (failures) => (failures.length > 0 ? { impact } : { impact, restored: displaced.id, finishes }),
    ended(failures): void {
      if (failures.length > 0)
        throw new FilesFailed(failures, "The rollback removed nothing, and carries on when run again.");
      for (const { pending } of records) if (pending === null) attempt.count({ filesLoaded: 1 });
    },
  });
}

/**
 * Restores displaced files after a failed write. A file that can't be restored keeps its record, for a retry or a sync.
 */
async function putBack(
  { job, folder }: FileContext,
  live: Generation,
  displaced: Generation,
  wanted: (record: LedgerRecord) => boolean,
): Promise<void> {
  const ledger = job.state.ledger(live.id);
  const writer = new FileWriter(job, folder, { ledger, earlier: undefined });
  for await (const page of job.state.ledger(displaced.id).pages()) {
    const due = page.filter(wanted);
    ledger.put(due.filter(({ key, pending }) => pending === "remove" && ledger.get(key)));
    const saved = due.filter((record) => record.saved);
    await writer.write([
      saved.map((record) => ({
        record: { ...record, saved: false },
        origin: () => folder.require(record.key, displaced.id),
      })),
    ]);
  }
}
