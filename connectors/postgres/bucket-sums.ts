// Comparing a table by buckets: the sums that the server computes, and the condition for the buckets to read.

import { rm, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { writingTo } from "../../src/domain/errors.js";
import { BUCKET, BUCKET_SUM, type Digest, ROW_HASH_BITS } from "../../src/domain/hashing.js";
import type { Workbench } from "../../src/workbench/session/workbench.js";
import { pathList } from "../../src/workbench/sql/sql.js";
import { forGrouping, withMemoryFor } from "./grouping.js";
import type { Session } from "./session.js";

const LOW_HALF = 22;
/** How many bytes surround the only value of a binary COPY. */
const BINARY_COPY = { before: 25, after: 2 } as const;
const HEX_LINE = "0x0000000000000000\n";

/** Some rows, and SQL for their hashes. */
export interface HashedRows {
  /** What follows FROM, up to the end of a WHERE clause. */
  readonly from: string;
  readonly rowHash: string;
  readonly bucket: string;
}

export async function hasDigest(session: Session, { from, rowHash }: HashedRows, digest: Digest): Promise<boolean> {
  const [total] = await session.query<{ rows: string; sum: string }>(
    `SELECT count(*) AS rows, coalesce(sum(${rowHash}), 0) AS sum FROM ${from}`,
  );
  return Number(total?.rows) === digest.rows && total?.sum === digest.sum;
}

/** Whether there are this many rows, and none meets the condition `isWritten`. */
export async function hasOnlyUnwritten(
  session: Session,
  { from }: HashedRows,
  isWritten: string,
  rows: number,
): Promise<boolean> {
  const [total] = await session.query<{ rows: string; written: string }>(
    `SELECT count(*) AS rows, count(*) FILTER (WHERE ${isWritten}) AS written FROM ${from}`,
  );
  return Number(total?.rows) === rows && total?.written === "0";
}

/** A query for each bucket's sum of hashes. */
export function hashSums(rows: HashedRows): string {
  // Two sums of int4 are faster than one of int8, which is a numeric.
  const high = `sum(CAST(value >> ${LOW_HALF} AS int4)) & ${lowBits(ROW_HASH_BITS - LOW_HALF)}`;
  const low = `sum(CAST(value & ${lowBits(LOW_HALF)} AS int4))`;
  return byBucket(rows, rows.rowHash, `(((${high}) << ${LOW_HALF}) + ${low}) & ${lowBits(ROW_HASH_BITS)}`);
}

/** A query for each bucket's count of rows, in which a row that `isWritten` counts as more than a bucket has. */
export function rowCounts(rows: HashedRows, isWritten: string): string {
  const weight = `CASE WHEN ${isWritten} THEN ${lowBits(31)} ELSE 1 END`;
  return byBucket(rows, weight, `least(sum(value), ${lowBits(ROW_HASH_BITS)})`);
}

/** Writes the result of `hashSums` or `rowCounts` to a Parquet file. */
export async function writeBucketSums(
  session: Session,
  bench: Workbench,
  sums: string,
  buckets: number,
): Promise<string> {
  const [text, path] = [bench.scratchPath("csv"), bench.scratchPath("parquet")];
  await writingTo(dirname(text), writeFile(text, ["packed\n", hexLines(await packedSums(session, sums, buckets))]));
  await bench.write(
    `SELECT packed >> ${ROW_HASH_BITS} AS ${BUCKET.name}, packed & ${lowBits(ROW_HASH_BITS)} AS ${BUCKET_SUM.name}
     FROM read_csv(${pathList([text])}, columns = {packed: 'BIGINT'}, auto_detect = false, header = true, hive_partitioning = false)`,
    path,
  );
  await rm(text);
  return path;
}

/** A condition for the rows in some buckets. It tests a bitmap, so its cost doesn't depend on how many they are. */
export function isInBuckets({ bucket }: HashedRows, buckets: number, picked: readonly number[]): string {
  if (picked.length === 0) return "false";
  const bitmap = Buffer.alloc(Math.ceil(buckets / 8));
  for (const number of picked) bitmap.writeUInt8(bitmap.readUInt8(number >> 3) | (1 << (number & 7)), number >> 3);
  return `get_bit(decode('${bitmap.toString("base64")}', 'base64'), CAST(${bucket} AS int4)) = 1`;
}

/** `total` is an aggregate over each row's `value`. */
function byBucket({ from, bucket }: HashedRows, value: string, total: string): string {
  return `SELECT bucket, ${total} AS total FROM ${forGrouping({ bucket, value }, from)} GROUP BY bucket`;
}

/** Eight bytes for each bucket that has rows: its number, and then its sum. */
async function packedSums(session: Session, sums: string, buckets: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  const sql = `COPY (SELECT coalesce(string_agg(int8send((bucket << ${ROW_HASH_BITS}) | total), ''), '') FROM (${sums}) AS sums)
    TO STDOUT (FORMAT binary)`;
  await withMemoryFor(session, buckets, () => session.copyOut(sql, async (chunk) => void chunks.push(chunk)));
  return Buffer.concat(chunks).subarray(BINARY_COPY.before, -BINARY_COPY.after);
}

/** Each eight bytes as a line that DuckDB reads as a BIGINT. */
function hexLines(packed: Buffer): Buffer {
  const digits = Buffer.from(packed.toString("hex"), "latin1");
  const lines = Buffer.alloc((packed.length / 8) * HEX_LINE.length, HEX_LINE);
  for (let from = 0, to = "0x".length; from < digits.length; from += 16, to += HEX_LINE.length) {
    for (let at = 0; at < 16; at++) lines[to + at] = digits[from + at] ?? 0;
  }
  return lines;
}

function lowBits(count: number): number {
  return 2 ** count - 1;
}
