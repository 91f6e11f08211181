import { BadFileError, type FilePosition } from "./bad-file.js";

export const MIB = 2 ** 20;

/** The largest CSV row or JSON record, as UTF-8. */
export const MAX_RECORD_BYTES = 32 * MIB;
export const MAX_COLUMNS = 4096;
/** The fast path takes files from this size, with at most so many columns, and with lines below that length. */
export const FAST_FROM_BYTES = MIB;
export const MAX_CLEAN_COLUMNS = 256;
export const MAX_CLEAN_LINE_BYTES = MIB / 4;
/** The deepest nesting of lists and objects in one column. */
export const MAX_DEPTH = 64;
/** The deepest nesting of lists and maps in Parquet. Each level doubles DuckDB's time to read a field below it. */
export const MAX_PARQUET_LISTS = 20;
/** A JSON column with more distinct fields is using its keys as data, and is delivered as JSON. */
export const MAX_NESTED_FIELDS = 1000;
/** Past its first `FREE_EXPANSION_BYTES`, a compressed file may grow by this factor at most. */
export const MAX_EXPANSION = 500;
export const FREE_EXPANSION_BYTES = 256 * MIB;
export const MAX_ZIP_MEMBERS = 10_000;
/** The largest Avro block or header, stored or decompressed. */
export const MAX_AVRO_BLOCK_BYTES = 128 * MIB;
/** The most types in an Avro schema, where a named type counts in full each time it is used. */
export const MAX_AVRO_TYPES = 50_000;
/** The most items in all the lists and maps of one Avro record. */
export const MAX_AVRO_ITEMS = 2_000_000;
export const MAX_AVRO_DIGITS = 1000;
/** The largest part of a workbook that is held in memory, as XML: its shared strings, its styles or its list of sheets. */
export const MAX_WORKBOOK_PART_BYTES = 256 * MIB;
export const MAX_SHARED_STRINGS = 10_000_000;
export const MAX_MERGED_RANGES = 1_000_000;

/** Refuses content of `produced` bytes that came from too few stored ones. */
export function checkExpansion({ key }: FilePosition, produced: number, stored: number): void {
  if (produced <= Math.max(FREE_EXPANSION_BYTES, stored * MAX_EXPANSION)) return;
  throw new BadFileError(
    { key },
    `it decompresses to more than the limit of ${MAX_EXPANSION} times its size`,
    "Split it, or store it uncompressed.",
  );
}

export function recordTooLong(place: FilePosition): BadFileError {
  return new BadFileError(
    place,
    `the record that starts here is longer than the limit of ${MAX_RECORD_BYTES / MIB} MiB`,
    "Look for a quote or bracket that is never closed, or split the record.",
  );
}

export function tooManyColumns(place: FilePosition): BadFileError {
  return new BadFileError(
    place,
    `there are more columns than the limit of ${MAX_COLUMNS.toLocaleString("en-US")}`,
    "Split the table, or leave the file out with `globs`.",
  );
}

export function tooDeep(place: FilePosition): BadFileError {
  return new BadFileError(
    place,
    `the value is nested deeper than the limit of ${MAX_DEPTH} levels`,
    "Flatten it, or store it as a string.",
  );
}
