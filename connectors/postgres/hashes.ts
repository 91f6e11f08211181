// PostgreSQL's SQL for the hashes of a row of `held`. It uses the functions behind hash partitioning, whose results don't
// change between versions.

import { createHash } from "node:crypto";
import { KEY_HASH_BITS, ROW_HASH_BITS } from "../../src/domain/hashing.js";
import { identifier } from "../../src/workbench/sql/sql.js";
import type { SourceColumn } from "./source-types.js";

const INTEGERS: readonly (string | null)[] = ["int2", "int4", "int8", "oid"];
const FLOATS: readonly (string | null)[] = ["float4", "float8"];

/** A hash that changes whenever the text of one of these columns does. */
export function rowHash(fields: readonly SourceColumn[]): string {
  return combined(
    fields.map((field) => nullable(exactHash, field, seedOf(field.name))),
    ROW_HASH_BITS,
  );
}

/** A hash that is equal for keys that are equal once extracted, as 1.0 and 1.00 are. */
export function keyHash(fields: readonly SourceColumn[]): string {
  const [only] = fields;
  if (only && fields.length === 1 && isInteger(only)) return integerKeyHash(`CAST(${columnSql(only)} AS int8)`);
  return combined(
    fields.map((field, at) => nullable(equalityHash, field, seedOf(String(at)))),
    KEY_HASH_BITS,
  );
}

export function isInteger({ attribute }: SourceColumn): boolean {
  return attribute.dimensions === 0 && INTEGERS.includes(attribute.base);
}

/**
 * Eight consecutive integers share a bucket. They mostly share a page too, which spares the server's hash table most of its
 * cache misses. The hashes of the higher bits spread keys with gaps, and leave a dense range evenly spread.
 */
function integerKeyHash(key: string): string {
  const spread = `(hashint8(${key} >> 13) & 1023) # hashint8(${key} >> 23)`;
  return `(coalesce((${key} >> 3) # ${spread}, 0) & ${2 ** KEY_HASH_BITS - 1})`;
}

/** The last mix is what changes a sum when two rows swap a column's values. */
function combined(hashes: readonly string[], bits: number): string {
  return `(${mixed("0", hashes.join(" # ") || "0")} & ${2 ** bits - 1})`;
}

/** Hashes an int4 and an int8. The int8 goes in as the seed, since `hashint8extended` would fold it to 32 bits first. */
function mixed(int4: string, int8: string): string {
  return `hashint4extended(${int4}, ${int8})`;
}

/** NULL gets a number of its own, and not the seed, which is the hash of a float of zero. */
function nullable(hash: (field: SourceColumn, seed: number) => string, field: SourceColumn, seed: number): string {
  return `coalesce(${hash(field, seed)}, ${seedOf(`NULL ${seed}`)})`;
}

/** The common types have a shortcut. Any other is hashed as the text that COPY gives. */
function exactHash(field: SourceColumn, seed: number): string {
  const { base, dimensions } = field.attribute;
  const column = columnSql(field);
  const ofText = `hashtextextended(format('%s', ${column}) COLLATE "C", ${seed})`;
  const textUnless = (condition: string, hash: string): string =>
    `CASE WHEN ${condition} THEN ${hash} WHEN ${column} IS NOT NULL THEN ${ofText} END`;
  if (dimensions === 0) {
    if (INTEGERS.includes(base)) return mixed(String(seed), `CAST(${column} AS int8)`);
    // A float's own hash takes -0 for 0.
    if (FLOATS.includes(base)) return textUnless(`${column} <> 0`, `hashfloat8extended(${column}, ${seed})`);
    switch (base) {
      case "bool":
        return `hashint4extended(CAST(${column} AS int4), ${seed})`;
      case "text":
      case "varchar":
        return `hashtextextended(${column} COLLATE "C", ${seed})`;
      case "uuid":
        return `uuid_hash_extended(${column}, ${seed})`;
      case "numeric":
        // Without a declared scale, trailing zeros decide the type that the column gets.
        if (!field.undecided) return numericHash(column, seed);
        break;
      case "date":
        return textUnless(`isfinite(${column})`, `hashint4extended(${column} - DATE '2000-01-01', ${seed})`);
      case "timestamp":
      case "timestamptz":
        // A timestamp's own hash folds it to 32 bits. In these years, a float holds its epoch to the microsecond.
        return textUnless(
          `${column} BETWEEN '1800-01-01' AND '2200-01-01'`,
          `hashfloat8extended(date_part('epoch', ${column}), ${seed})`,
        );
    }
  }
  // IS NULL would also be true of a composite whose fields are all NULL.
  return `CASE WHEN num_nulls(${column}) = 0 THEN ${ofText} END`;
}

function equalityHash(field: SourceColumn, seed: number): string {
  const { base, dimensions } = field.attribute;
  const column = columnSql(field);
  if (dimensions > 1 || (base !== "numeric" && !FLOATS.includes(base))) return exactHash(field, seed);
  if (dimensions === 1) return `hash_array_extended(${column}, ${seed})`;
  return base === "numeric" ? numericHash(column, seed) : `hashfloat8extended(${column}, ${seed})`;
}

/** `hash_numeric_extended` leaves out the sign, and doesn't mix in the exponent. */
function numericHash(column: string, seed: number): string {
  return mixed(`numeric_cmp(${column}, 0)`, `hash_numeric_extended(${column}, ${seed})`);
}

function columnSql({ name }: SourceColumn): string {
  return `held.${identifier(name)}`;
}

/** A positive int4. */
function seedOf(name: string): number {
  return createHash("sha256").update(name).digest().readUInt32BE() >>> 1;
}
