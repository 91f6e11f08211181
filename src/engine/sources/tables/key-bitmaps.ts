import { KEY_RANGE, KEY_RANGE_BITS, KEYS_IN_RANGE, PRESENT_KEYS, WRITTEN_KEYS } from "../../../domain/hashing.js";
import { type Rows, rowsIn } from "../../../workbench/rows/rows.js";
import type { Workbench } from "../../../workbench/session/workbench.js";

const UNWRITTEN_KEYS = `xor(${PRESENT_KEYS.name}, ${WRITTEN_KEYS.name})`;

/** A source's integer keys, and how many of their rows it has and hasn't written since an earlier read. */
export interface KeyBitmaps extends Rows {
  readonly written: number;
  readonly unwritten: number;
}

/** `paths` are what `Comparison.pickWritten` is given. */
export async function keyBitmapsIn(bench: Workbench, paths: readonly string[]): Promise<KeyBitmaps> {
  const bitmaps = await rowsIn(bench, paths, [KEY_RANGE, PRESENT_KEYS, WRITTEN_KEYS]);
  const bitsIn = (bitmap: string): string => `CAST(coalesce(sum(bit_count(${bitmap})), 0) AS DOUBLE)`;
  const [counts = { written: 0, unwritten: 0 }] = await bench.query<Omit<KeyBitmaps, keyof Rows>>(
    `SELECT ${bitsIn(WRITTEN_KEYS.name)} AS written, ${bitsIn(UNWRITTEN_KEYS)} AS unwritten FROM ${bitmaps.from}`,
  );
  return { ...bitmaps, ...counts };
}

/** Those of `rows` whose key the source has written, or no longer has. `key` is its column's SQL name. */
export function withoutUnwritten(rows: Rows, key: string, bitmaps: KeyBitmaps): Rows {
  const value = `CAST(own.${key} AS BIGINT)`;
  return {
    ...rows,
    from: `(SELECT own.* FROM ${rows.from} AS own LEFT JOIN ${bitmaps.from} ON ${KEY_RANGE.name} = ${value} >> ${KEY_RANGE_BITS}
      WHERE coalesce((${UNWRITTEN_KEYS} >> (${value} & ${KEYS_IN_RANGE - 1})) & 1, 0) = 0)`,
  };
}
