import type { SpillMap } from "../../../../state/spill-map.js";
import type { Generation } from "../../../domain/generation.js";
import type { LedgerRecord } from "../../../domain/ledger.js";
import type { KeyFailure } from "../../../ports/object-store.js";
import { type Revised, revisionChange, startDisplaced } from "../../commit/revision-change.js";
import type { Origin } from "../../connections/store-files.js";
import { FilesFailed } from "../../context/failure.js";
import type { Job } from "../../entity/job.js";
import type { Attempt, Keeper } from "../../pipeline/delivery.js";
import { isMarker } from "../../sources/files/readiness.js";
import type { FileSource } from "../../sources/files/source-folder.js";
import { mark } from "./file-run.js";
import { finishRemovals } from "./removals.js";
import type { ShareFolder } from "./share-folder.js";
import type { Sweeper } from "./sweeper.js";
import { FileWriter, type Write } from "./writer.js";

export interface FileParties {
  readonly job: Job;
  readonly source: FileSource;
  readonly folder: ShareFolder;
  readonly keeper: Keeper;
  readonly sweeper: Sweeper;
}

/** A change to some files of a share. */
export interface FileEdit {
  /** As the ledger is to have them. One that is pending removal leaves the share. */
  readonly records: SpillMap<LedgerRecord>;
  origin(record: LedgerRecord): Promise<Origin>;
  /** Whether the change to a file stands, given the writes that failed. If not, its old copy stays or is put back. */
  stands(record: LedgerRecord, failures: readonly KeyFailure[]): boolean;
  outcome(failures: readonly KeyFailure[]): Revised;
}

/** Saves what will be replaced or removed, copies, and deletes last. Returns the writes that failed. */
export async function replaceFiles(
  parties: FileParties,
  attempt: Attempt,
  live: Generation,
  edit: FileEdit,
): Promise<readonly KeyFailure[]> {
  const { job, folder, sweeper } = parties;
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

  await sweeper.writing(async () => {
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
    await mark(parties, { generation: live.id, revises: { backfill: attempt.id, displaced: displaced?.id } });
    await writer.write(writes(false));
    await writer.write(writes(true));
    if (displaced && writer.failures.length > 0) await putBack(parties, live, displaced, (record) => !stands(record));

    function* removals(): Iterable<LedgerRecord> {
      for (const record of records) if (record.pending === "remove" && stands(record)) yield record;
    }
    await mark(parties, { ...revisionChange(job, attempt, live, edit.outcome(writer.failures)), records: removals() });
    const { removed, failures } = await finishRemovals(folder, ledger);
    attempt.done.filesRemoved += removed;
    if (failures.length > 0) throw new FilesFailed(failures, "The next run tries again to remove them.");
  });
  return writer.failures;
}

/** As far as the share lets it. What it can't put back stays in the ledger as it is, for a retry or a sync. */
async function putBack(
  { job, folder }: FileParties,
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
