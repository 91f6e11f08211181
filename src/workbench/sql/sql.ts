/** Quotes a name for DuckDB. */
export function identifier(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

/** Quotes text for DuckDB, whose parser would stop at a raw NUL. */
export function literal(text: string): string {
  const quoted = `'${text.replaceAll("'", "''")}'`;
  return text.includes("\0") ? `(${quoted.replaceAll("\0", "' || chr(0) || '")})` : quoted;
}

/** Converts milliseconds, which may have a fraction, to whole microseconds. */
export function microseconds(milliseconds: number): number {
  return Math.round(milliseconds * 1000);
}

/** SQL for the TIMESTAMPTZ at some milliseconds since 1970. */
export function instant(milliseconds: number): string {
  return `make_timestamptz(${microseconds(milliseconds)})`;
}

/**
 * SQL for an integer division that rounds down. DuckDB's rounds towards zero, which for a time before 1970 is upwards.
 */
export function floorDivided(integer: string, divisor: number): string {
  return `(${integer} // ${divisor} - CAST(${integer} % ${divisor} < 0 AS INTEGER))`;
}

/** A list of exact paths for DuckDB's readers, which would otherwise expand `*`, `?` and `[`. */
export function pathList(paths: readonly string[]): string {
  return `[${paths.map((path) => literal(path.replace(/[*?[]/g, "[$&]"))).join(", ")}]`;
}

/** The rows of Parquet files that Freshet wrote, with columns matched by name. */
export function parquet(paths: readonly string[]): string {
  return `read_parquet(${pathList(paths)}, union_by_name = true, hive_partitioning = false)`;
}

/**
 * COPY options for a file that is read once or twice and deleted: large dictionaries and Bloom filters cost more than
 * they save.
 */
export const SCRATCH_PARQUET = "FORMAT parquet, DICTIONARY_SIZE_LIMIT 2048, WRITE_BLOOM_FILTER false";

/**
 * COPY options for a file that consumers read. Without this key in the footer, Spark 3 can't tell which calendar was
 * used, and refuses dates before 1582 and timestamps before 1900. The version says "proleptic Gregorian", as DuckDB
 * writes.
 */
export const SHARED_PARQUET = "FORMAT parquet, KV_METADATA {'org.apache.spark.version': '3.3.0'}";
