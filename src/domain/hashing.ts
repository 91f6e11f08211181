// A source hashes its own rows, so that a sync can find what has changed without reading the rest.

import type { Column } from "./type-model.js";
import { typeOfSql } from "./type-sql.js";

/** A key's hash is a whole number from 0, with this many bits. Its lowest bits are the key's *bucket*. */
export const KEY_HASH_BITS = 20;
/** The same for a row's hash, and for the sum of a bucket's. With a bucket's number, it fits in a BIGINT. */
export const ROW_HASH_BITS = 43;

const bigint = (name: string): Column => ({ name, type: typeOfSql("BIGINT") });

export const ROW_HASH: Column = bigint("_freshet_row_hash");
export const BUCKET: Column = bigint("_freshet_bucket");
/** The sum of a bucket's row hashes, cut to `ROW_HASH_BITS`. */
export const BUCKET_SUM: Column = bigint("_freshet_bucket_sum");

/** Integer keys that differ only in this many of their lowest bits are in one *range*, and share a bitmap. */
export const KEY_RANGE_BITS = 6;
export const KEYS_IN_RANGE: number = 2 ** KEY_RANGE_BITS;
/** A key, shifted right by `KEY_RANGE_BITS`. The bits that fall off number its bit in the range's bitmaps. */
export const KEY_RANGE: Column = bigint("_freshet_key_range");
export const PRESENT_KEYS: Column = bigint("_freshet_present_keys");
/** Those of the present keys whose rows may have been written since an earlier read. */
export const WRITTEN_KEYS: Column = bigint("_freshet_written_keys");

/** The hashes that a source is asked for. Columns are named as the source spells them. */
export interface Hashing {
  /** Each of these lists of columns gets a hash, which is equal for equal values, however they are written. */
  readonly keys: readonly (readonly string[])[];
  /**
   * A row's hash covers these columns, and their names, whether or not the row passes a filter. It must change whenever
   * an extract would give another value, and a sum of such hashes must change when two rows swap values.
   */
  readonly columns: readonly string[];
}

/** How many rows there are, and the exact sum of their hashes, in decimal digits. */
export interface Digest {
  readonly rows: number;
  readonly sum: string;
}

/** The column for the hash of one of a `Hashing`'s keys, by its index. */
export function keyHashColumn(key: number): Column {
  return bigint(`_freshet_key_hash_${key}`);
}

/** In stored hashes: the hash of a row's bucket key. */
export const KEY_HASH: Column = keyHashColumn(0);

/** The columns that a `Hashing` adds to an extract, after the requested ones. */
export function hashColumns(hashing: Hashing | undefined): Column[] {
  return hashing ? [...hashing.keys.map((_, key) => keyHashColumn(key)), ROW_HASH] : [];
}
