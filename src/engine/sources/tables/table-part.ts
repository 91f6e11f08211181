// The part of a source table that a sync reads again, as a condition on the stored hashes.

import { KEY_HASH, ROW_HASH, ROW_HASH_BITS } from "../../../domain/hashing.js";
import type { Rows } from "../../../workbench/rows/rows.js";
import type { Workbench } from "../../../workbench/session/workbench.js";

export interface TablePart {
  /** True of the stored hashes that the part's rows replace. It names no key, so it suits each entity that has those hashes. */
  readonly condition: string;
  readonly isEmpty: boolean;
}

/** SQL for both of a row's hashes as one number. */
const BOTH_HASHES = `((${KEY_HASH.name} << ${ROW_HASH_BITS}) | ${ROW_HASH.name})`;

/** SQL for a row's bucket, among a power of two. */
export function bucketIn(buckets: number): string {
  return `(${KEY_HASH.name} & ${buckets - 1})`;
}

export function inBuckets(buckets: number, numbers: readonly number[]): TablePart {
  return { condition: isListed(bucketIn(buckets), numbers.join()), isEmpty: numbers.length === 0 };
}

/** A condition for the hashes that equal some of these. */
export async function isAmongHashes(bench: Workbench, { from }: Rows): Promise<string> {
  const [found] = await bench.query<{ list: string | null }>(
    `SELECT string_agg(${BOTH_HASHES}, ',') AS list FROM ${from}`,
  );
  return isListed(BOTH_HASHES, found?.list ?? "");
}

/** `list` has numbers, with commas between them. */
function isListed(value: string, list: string): string {
  return `${value} IN (SELECT unnest(CAST('[${list}]' AS BIGINT[])))`;
}
