import { createHash } from "node:crypto";
import type { Entry } from "../../domain/contents.js";
import type { Where } from "../../domain/entitlement.js";
import type { Generation } from "../../domain/generation.js";
import { hasWindow } from "../../domain/windows.js";
import type { ArchiveAccess } from "./archive.js";

// The change monitor, `status`, a dry run and a flag each plan the same backfill, and so count the same archived rows.
// No segment is ever changed, so a count holds for as long as all that it was computed from is the same.

/** The most that is remembered, in counts and their files together. */
const CAPACITY = 100_000;

/** By the digest of each count's inputs, the least recently used first. */
const known = new Map<string, ReadonlyMap<string, number>>();
let size = 0;

/** All that decides a count of a table's shown rows. */
export interface CountInputs extends Pick<Generation, "definition" | "columns"> {
  readonly entries: readonly Entry[];
  /** If set, only the rows that it doesn't admit are counted. */
  readonly unadmittedBy?: Where;
}

/** What `count` gives, or has given this process for the same inputs. A job with a lease always counts. */
export async function countedOnce(
  job: ArchiveAccess & { readonly lease: unknown },
  inputs: CountInputs,
  count: () => Promise<Map<string, number>>,
): Promise<Map<string, number>> {
  if (job.lease) return count();
  // This fails if a segment is missing, as counting would.
  await job.archive.locate(inputs.entries);
  const digest = digestOf(job, inputs);
  const counts = known.get(digest) ?? (await count());
  remember(digest, counts);
  return new Map(counts);
}

function digestOf(job: ArchiveAccess, { entries, definition, columns, unadmittedBy }: CountInputs): string {
  const ages = hasWindow(unadmittedBy ?? {}) || entries.some(({ terms }) => hasWindow(terms.where));
  const hash = createHash("sha256").update(JSON.stringify([definition, columns, unadmittedBy, ages && job.windows.at]));
  const chunks = job.archive.chunksOf(entries);
  for (const entry of entries) {
    const { segment, slot, rows } = chunks.get(entry.chunk) ?? {};
    hash.update(JSON.stringify([entry, segment, slot, rows]));
  }
  return hash.digest("hex");
}

function remember(digest: string, counts: ReadonlyMap<string, number>): void {
  if (counts.size >= CAPACITY) return;
  if (!known.delete(digest)) size += counts.size + 1;
  known.set(digest, counts);
  for (const [oldest, { size: files }] of known) {
    if (size <= CAPACITY) return;
    known.delete(oldest);
    size -= files + 1;
  }
}
