import type { Ledger } from "../../../../state/ledger.js";
import type { SpillMap } from "../../../../state/spill-map.js";
import type { Generation } from "../../../domain/generation.js";
import { isSameFile, type LedgerRecord, recordOf } from "../../../domain/ledger.js";
import type { Shrinkage } from "../../../domain/shrink.js";
import type { Comparison, SliceState } from "../../../domain/slice-state.js";
import type { Slice } from "../../../domain/slices.js";
import type { KeyFailure } from "../../../ports/object-store.js";
import { inParallel } from "../../connections/parallel.js";
import type { Attempt } from "../../pipeline/attempt.js";
import { type Digests, digestsOf, SliceChecksum } from "../../pipeline/file-digests.js";
import type { FileSlices } from "../../pipeline/files.js";
import { droppedIn, loadsIn, missingIn, policyFor } from "../../pipeline/slice-worklist.js";
import { type StagedSlice, stagedCounts } from "../../pipeline/slices.js";
import type { Prepared } from "../../pipeline/target.js";
import { adoptCollisions } from "./adopt-files.js";
import { prepareEdit } from "./edit.js";
import { type FileContext, startAfresh } from "./marks.js";

/** How many files the share has before and after some slices are published. It reads no file. */
export async function sizeAfterSlices(ledger: Ledger, { work, staged, deleted }: FileSlices): Promise<Shrinkage> {
  const before = ledger.count();
  let after = before;
  for (const { slice } of staged) {
    for await (const page of loadsIn(work, slice)) after += page.filter(({ key }) => !ledger.get(key)).length;
    for await (const page of droppedIn(work, slice)) after -= page.length;
  }
  return { unit: "file", before, after, removed: deleted };
}

/** Replaces the files of some slices with the shadow's, where they differ. A slice with a failed write keeps its old files. */
export async function prepareSlices(
  context: FileContext,
  update: FileSlices,
  attempt: Attempt,
  existing: Generation | undefined,
): Promise<Prepared> {
  const { job, folder } = context;
  const { work, collisions, shadow, staged } = update;
  const records = job.spillMap<LedgerRecord>();
  const compared: (StagedSlice & Comparison)[] = [];
  for (const one of staged) {
    const comparison = await compareSlice(context, update, one.slice, records);
    // An attempt that was cut off has already written some of what made the slice differ.
    const earlier = one.changed && one.before && { before: one.before, changed: true };
    compared.push({ ...one, ...comparison, ...earlier });
  }

  const current = existing ?? startAfresh(job, attempt.spec);
  const publishedAt = job.now();
  const live = current.publishedAt === null ? job.state.generations.update(current.id, { publishedAt }) : current;
  await adoptCollisions(job, live, collisions, ({ key }) => records.has(key));
  job.state.slices.put(attempt.id, compared, job.now());

  const failureIn = (slice: Slice | undefined, failures: readonly KeyFailure[]): KeyFailure | undefined =>
    failures.find(({ key }) => job.slicing.ofFile(records.get(key) ?? { key, slice: "", modified: 0 }) === slice);
  return prepareEdit(context, attempt, live, {
    records,
    origin: ({ key }) => folder.require(key, shadow),
    stands: (record, failures) => !failureIn(job.slicing.ofFile(record), failures),
    outcome: (failures) => ({
      impact: {
        changed: compared
          .filter(({ slice, changed }) => changed && !failureIn(slice, failures))
          .map(({ slice }) => slice),
        schemaChanged: false,
      },
      newlySelected: work.all.newlySelected,
      slices: compared.map(({ staging: _staging, ...state }): SliceState => {
        const failure = failureIn(state.slice, failures);
        return failure
          ? { slice: state.slice, status: "failed", error: job.failure(failure.error) }
          : { ...state, status: "succeeded" };
      }),
    }),
    ended: (failures) => attempt.count(stagedCounts(staged.filter(({ slice }) => !failureIn(slice, failures)))),
  });
}

/** Adds to `records` the ledger records that must change. A file with the same bytes and the same version stays as it is. */
async function compareSlice(
  { job, folder }: FileContext,
  { work, shadow }: FileSlices,
  slice: Slice,
  records: SpillMap<LedgerRecord>,
): Promise<Comparison> {
  const sides = { before: new SliceChecksum(), after: new SliceChecksum() };
  let changed = false;
  const add = (key: string, [before, after]: Digests): void => {
    changed ||= before !== after;
    sides.before.add(key, before);
    sides.after.add(key, after);
  };
  for await (const page of loadsIn(work, slice)) {
    const compared = await inParallel(page, job.transfer.concurrency, async (load) => ({
      load,
      digests: await digestsOf(await folder.find(load.key), await folder.require(load.key, shadow)),
    }));
    for (const { load, digests } of compared) {
      add(load.key, digests);
      const isSame = digests[0] === digests[1] && load.before && isSameFile(load.before, load);
      if (!isSame) records.add(recordOf(load, load.slice));
    }
  }
  for await (const page of missingIn(work, slice)) {
    for (const { record, cause } of page) {
      const goes = policyFor(work, cause) === "drop";
      add(record.key, [String(record.size), goes ? undefined : String(record.size)]);
      if (goes) records.add({ ...record, pending: "remove" });
    }
  }
  return { before: sides.before.end(), after: sides.after.end(), changed };
}
