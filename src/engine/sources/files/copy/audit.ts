import { type Difference, fileDifference } from "../../../../domain/drift.js";
import { isFrozen } from "../../../../domain/gate.js";
import type { Generation } from "../../../../domain/generation.js";
import { isSameFile, type LedgerRecord, recordOf } from "../../../../domain/ledger.js";
import type { RunSpec } from "../../../../domain/run-spec.js";
import type { SourceFile } from "../../../../domain/source-file.js";
import { inParallel } from "../../../connections/parallel.js";
import { FilesFailed } from "../../../context/failure.js";
import { digestsOf } from "../../../pipeline/file-digests.js";
import type { Audit } from "../../../pipeline/slices.js";
import { isRepairable } from "../../../plan/plan-repair.js";
import { adoptCollisions } from "../../../targets/files/collisions.js";
import { type FileParties, replaceFiles } from "../../../targets/files/edit.js";
import { countPending, GONE } from "../file-slices.js";

/** Compares each delivered file with the source's, byte for byte. */
export async function auditFiles(parties: FileParties, live: Generation, { given }: RunSpec): Promise<Audit> {
  const { job, source, folder } = parties;
  const { slicing } = job;
  const ledger = job.state.ledger(live.id);
  const { files: listed } = await source.listingToReread();
  const shared = job.spillMap<SourceFile>();
  const strays = job.spillMap<SourceFile>();
  const records = job.spillMap<LedgerRecord>();
  const differences: Difference[] = [];
  const found = (kind: Difference["kind"], record: LedgerRecord, obstacle?: string): Difference => {
    const difference = fileDifference(kind, record.key, slicing.ofFile(record) ?? null, given);
    return obstacle ? { ...difference, obstacle } : difference;
  };

  for await (const page of folder.list()) {
    for (const file of page) {
      shared.add(file);
      if (ledger.get(file.key)) continue;
      const record = recordOf(file, slicing.arrival(file.modified));
      const extra = found("extra", record);
      differences.push(extra);
      if (!isRepairable(extra)) continue;
      strays.add(file);
      records.add({ ...record, pending: "remove" });
    }
  }

  async function check(record: LedgerRecord): Promise<Difference[]> {
    const [copy, original] = [shared.get(record.key), listed.get(record.key)];
    if (record.pending !== null || isFrozen(slicing.ofFile(record), job.transfer.backfill.frozenBefore)) return [];
    // Gone from both, it is for the next sync to say whether it was deleted.
    if (!original && !copy && record.missedAt === null && live.definition.pattern === "mirror") return [];
    if (!original)
      return [
        copy?.size === record.size ? found("expired", record) : found(copy ? "changed" : "missing", record, GONE),
      ];
    // The next sync delivers one that has changed at the source, whatever has become of its copy.
    if (!isSameFile(original, record)) return [];
    const [held, offered] = await digestsOf(copy && folder.inShare(copy), {
      store: source.store,
      file: source.inStore(original),
    });
    if (held === offered) return [];
    records.add(record);
    return [found(copy ? "changed" : "missing", record)];
  }
  for await (const page of ledger.pages())
    differences.push(...(await inParallel(page, job.transfer.concurrency, check)).flat());

  return {
    differences,
    pending: { files: await countPending(job, source, live), rows: 0 },
    warnings: [],
    async repair(attempt): Promise<void> {
      await adoptCollisions(job, live, strays);
      const mended = differences.filter(isRepairable);
      const dates = [...new Set(mended.flatMap(({ slice }) => slice ?? []))].sort();
      const failures = await replaceFiles(parties, attempt, live, {
        records,
        origin: async (record) => ({ store: source.store, file: source.inStore(record) }),
        stands: () => true,
        outcome: () => ({ impact: { changed: dates.length > 0 ? dates : null, schemaChanged: false } }),
      });
      attempt.done.filesLoaded += records.size - strays.size - failures.length;
      if (failures.length > 0) throw new FilesFailed(failures, "The others were repaired.");
    },
  };
}
