import { rangeOf } from "../../../../domain/backfill.js";
import { type Difference, fileDifference } from "../../../../domain/drift.js";
import type { Generation } from "../../../../domain/generation.js";
import { isSameFile, type LedgerRecord, recordOf } from "../../../../domain/ledger.js";
import type { RunSpec } from "../../../../domain/run-spec.js";
import { isInRange } from "../../../../domain/slices.js";
import type { SourceFile } from "../../../../domain/source-file.js";
import { inParallel } from "../../../connections/parallel.js";
import type { Job } from "../../../entity/job.js";
import { digestsOf } from "../../../pipeline/file-digests.js";
import type { DeliveredFiles, FileUpdate } from "../../../pipeline/files.js";
import type { Audit } from "../../../pipeline/source.js";
import { isRepairable } from "../../../plan/plan-repair.js";
import { isCompared } from "../compared-files.js";
import { countUndelivered, GONE } from "../file-slices.js";
import type { SourceFolder } from "../source-folder.js";

/** Compares each delivered file with the source's, byte for byte. */
export async function auditFiles(
  job: Job,
  source: SourceFolder,
  delivered: DeliveredFiles,
  live: Generation,
  { given, options }: RunSpec,
): Promise<Audit<FileUpdate>> {
  const { slicing } = job;
  const range = rangeOf(options);
  const ledger = job.state.ledger(live.id);
  const { files: listed } = await source.listingToReread();
  const shared = job.spillMap<SourceFile>();
  const extras = job.spillMap<SourceFile>();
  const records = job.spillMap<LedgerRecord>();
  const differences: Difference[] = [];
  const found = (kind: Difference["kind"], record: LedgerRecord, obstacle?: string): Difference => {
    const difference = fileDifference(kind, record.key, slicing.ofFile(record) ?? null, given);
    return obstacle ? { ...difference, obstacle } : difference;
  };

  for await (const page of delivered.list()) {
    for (const file of page) {
      shared.add(file);
      if (ledger.get(file.key)) continue;
      const record = recordOf(file, slicing.arrival(file.modified));
      if (range && !isInRange(slicing.ofFile(record), range)) continue;
      const extra = found("extra", record);
      differences.push(extra);
      if (!isRepairable(extra)) continue;
      extras.add(file);
      records.add({ ...record, pending: "remove" });
    }
  }

  async function check(record: LedgerRecord): Promise<Difference[]> {
    const [copy, original] = [shared.get(record.key), listed.get(record.key)];
    if (record.pending !== null || !isCompared(job, record, range)) return [];
    // A file that has gone from both the source and a mirror is left for the next sync to classify.
    if (!original && !copy && record.missedAt === null && live.definition.pattern === "mirror") return [];
    if (!original)
      return [
        copy?.size === record.size ? found("expired", record) : found(copy ? "changed" : "missing", record, GONE),
      ];
    // The next sync delivers a file that has changed at the source, whatever has become of its copy.
    if (!isSameFile(original, record)) return [];
    const [held, offered] = await digestsOf(copy && delivered.originOf(copy), source.originOf(original));
    if (held === offered) return [];
    records.add(record);
    return [found(copy ? "changed" : "missing", record)];
  }
  for await (const page of ledger.pages())
    differences.push(...(await inParallel(page, job.transfer.concurrency, check)).flat());

  const dates = [...new Set(differences.filter(isRepairable).flatMap(({ slice }) => slice ?? []))].sort();
  const impact = { changed: dates.length > 0 ? dates : null, schemaChanged: false };
  return {
    differences,
    pending: { files: await countUndelivered(job, source, live), rows: 0 },
    warnings: [],
    repair: { kind: "repair", live, source, records, extras, impact },
  };
}
