import type { SpillMap } from "../../../../state/spill-map.js";
import { isSameFile, type LedgerRecord, recordOf } from "../../../domain/ledger.js";
import { Blocked } from "../../../domain/plan.js";
import type { EntitySnapshot, RunSpec } from "../../../domain/run-spec.js";
import { shrinkBlocker } from "../../../domain/shrink.js";
import type { Comparison, SliceState } from "../../../domain/slice-state.js";
import type { Slice, SliceRange } from "../../../domain/slices.js";
import { bareFile, type SourceFile } from "../../../domain/source-file.js";
import type { KeyFailure } from "../../../ports/object-store.js";
import { countStaged } from "../../commit/revision-change.js";
import { inParallel } from "../../connections/parallel.js";
import { errorOf } from "../../context/failure.js";
import type { Attempt } from "../../pipeline/delivery.js";
import { type Digests, digestsOf, SliceChecksum } from "../../pipeline/file-digests.js";
import { fateOf, type RangeWork, type StagedSlice } from "../../pipeline/slices.js";
import { slicesWithin } from "../../sources/files/file-slices.js";
import { SliceSurvey } from "../../sources/files/slice-diff.js";
import { groupsOf } from "../../tasks/pool.js";
import { adoptCollisions, collisionBlocker, findCollisions } from "./collisions.js";
import { type FileParties, replaceFiles } from "./edit.js";
import { startAfresh } from "./file-run.js";

/** A range backfill into a file share. A slice is copied whole to the private place before any of it is replaced. */
export async function fileRange(
  parties: FileParties,
  snapshot: EntitySnapshot,
  spec: RunSpec,
  range: SliceRange,
): Promise<RangeWork> {
  const { job, folder, sweeper } = parties;
  const { concurrency } = job.transfer;
  const survey = await SliceSurvey.take(parties, { snapshot, spec }, slicesWithin(job, range));
  const collisions = await findCollisions(job, folder, snapshot.live && job.state.ledger(snapshot.live.id), [
    survey.work.loads,
  ]);
  const foreign = survey.consent.adopt ? undefined : await collisionBlocker(job, collisions);
  let live = snapshot.live;

  /** Adds the records that must change to `records`. A file with the same bytes and the same version stays as it is. */
  async function compare(shadow: string, slice: Slice, records: SpillMap<LedgerRecord>): Promise<Comparison> {
    const sides = { before: new SliceChecksum(), after: new SliceChecksum() };
    let changed = false;
    const add = (key: string, [before, after]: Digests): void => {
      changed ||= before !== after;
      sides.before.add(key, before);
      sides.after.add(key, after);
    };
    for await (const page of survey.loads(slice)) {
      const compared = await inParallel(page, concurrency, async (load) => ({
        load,
        digests: await digestsOf(await folder.find(load.key), await folder.require(load.key, shadow)),
      }));
      for (const { load, digests } of compared) {
        add(load.key, digests);
        if (digests[0] !== digests[1] || !load.before || !isSameFile(load.before, load))
          records.add(recordOf(load, load.slice));
      }
    }
    for await (const page of survey.departures(slice)) {
      for (const { record, why } of page) {
        const goes = survey.policyFor(why) === "drop";
        add(record.key, [String(record.size), goes ? undefined : String(record.size)]);
        if (goes) records.add({ ...record, pending: "remove" });
      }
    }
    return { before: sides.before.end(), after: sides.after.end(), changed };
  }

  /** The listing says which files come and go, so a dry run can tell too. */
  async function guardShrinkage({ consent }: Attempt, staged: readonly StagedSlice[]): Promise<void> {
    const ledger = live && job.state.ledger(live.id);
    if (!ledger || consent.allowShrink) return;
    const before = ledger.count();
    let after = before;
    for (const { slice } of staged) {
      for await (const page of survey.loads(slice)) after += page.filter(({ key }) => !ledger.get(key)).length;
      for await (const page of survey.leaving(slice)) after -= page.length;
    }
    const removed = fateOf(
      staged.map(({ slice }) => survey.estimate(slice)),
      "deleted",
    ).files;
    const blocker = shrinkBlocker({ unit: "file", before, after, removed }, job.transfer.backfill.maxShrink);
    if (blocker) throw new Blocked(blocker);
  }

  async function publish(attempt: Attempt, shadow: string, staged: readonly StagedSlice[]): Promise<void> {
    await guardShrinkage(attempt, staged);
    if (attempt.dryRun) return;
    const records = job.spillMap<LedgerRecord>();
    const compared: (StagedSlice & Comparison)[] = [];
    for (const one of staged) {
      const comparison = await compare(shadow, one.slice, records);
      // A publication that was cut off has already written some of what made it differ.
      compared.push(
        one.changed && one.before
          ? { ...one, ...comparison, before: one.before, changed: true }
          : { ...one, ...comparison },
      );
    }
    const current = live ?? startAfresh(job, spec);
    live =
      current.publishedAt === null
        ? job.state.generations.update(current.id, { publishedAt: job.context.now() })
        : current;
    await adoptCollisions(job, live, collisions, ({ key }) => records.has(key));
    job.state.slices.put(attempt.id, compared, job.context.now());

    const failureIn = (slice: Slice | undefined, failures: readonly KeyFailure[]): KeyFailure | undefined =>
      failures.find(({ key }) => job.slicing.ofFile(records.get(key) ?? { key, slice: "", modified: 0 }) === slice);
    const failed = await replaceFiles(parties, attempt, live, {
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
        newlySelected: survey.work.newlySelected,
        slices: compared.map(({ staging: _staging, ...state }): SliceState => {
          const failure = failureIn(state.slice, failures);
          return failure
            ? { slice: state.slice, status: "failed", error: job.failure(failure.error) }
            : { ...state, status: "succeeded" };
        }),
      }),
    });
    countStaged(
      attempt,
      staged.filter(({ slice }) => !failureIn(slice, failed)),
    );
  }

  return {
    circumstances: survey.circumstances,
    blockers: foreign ? [foreign] : [],
    warnings: survey.warnings,
    remember: survey.remember,
    estimate: (slice) => survey.estimate(slice),
    excludedAndGone: (slices) => survey.excludedAndGone(parties.source, slices),
    suits: () => true,
    outdated: (_attempt, _shadow, staged) => survey.changedSince(staged),
    publish,
    async stage(attempt, shadow, slice) {
      const { leftAlone, files, bytes } = survey.estimate(slice);
      if (leftAlone) return leftAlone;
      survey.requireReady(slice);
      const staging = { signature: await survey.signature(slice), files, bytes, rows: 0 };
      if (attempt.dryRun) return staging;
      job.context.progress.start(`${job.label} ${slice}`, { files, bytes });
      const unitSize = job.pool.unitSize(job, "copy");
      async function copy(loads: readonly SourceFile[]): Promise<void> {
        const files = loads.map(bareFile);
        const { failures } = await job.pool.run(job, { kind: "copy", files, generation: shadow, areNew: true });
        if (failures[0]) throw errorOf(failures[0].error);
        for (const { size } of files) job.advance(size);
      }
      await sweeper.writing(async () => {
        await inParallel(
          groupsOf(survey.loads(slice), unitSize, ({ size }) => size),
          unitSize.atOnce,
          copy,
        );
      });
      return staging;
    },
  };
}
