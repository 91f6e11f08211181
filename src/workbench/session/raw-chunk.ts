// A query's rows as DuckDB lays them out in memory, for a writer that can't afford an object for each value.

import type { DuckDBDataChunk } from "@duckdb/node-api";
import duckdb, { type Vector } from "@duckdb/node-bindings";

/** A string's header has its length, and then its bytes if they fit, or else a prefix and a pointer. */
const HEADER_BYTES = 16;
const MOST_INLINED = 12;
const POINTER_AT = 8;
/** Up to this length, a loop copies bytes sooner than a call does. */
const MOST_LOOPED = 128;
/** A run of strings is copied, so it ends once it has this many bytes. */
const LONG_RUN = 1 << 20;

/** Up to 2,048 rows. */
export class RawChunk {
  readonly rows: number;
  readonly #chunk: DuckDBDataChunk;

  constructor(chunk: DuckDBDataChunk) {
    this.rows = chunk.rowCount;
    this.#chunk = chunk;
  }

  column(at: number): RawColumn {
    return new RawColumn(duckdb.data_chunk_get_vector(this.#chunk.chunk, at), this.rows);
  }
}

/** One column of a chunk. The caller must know its type. */
export class RawColumn {
  readonly rows: number;
  readonly #vector: Vector;
  /** A bit for each row. Null if no value is NULL. */
  readonly #validity: Uint8Array | null;

  constructor(vector: Vector, rows: number) {
    this.rows = rows;
    this.#vector = vector;
    this.#validity = duckdb.vector_get_validity(vector, Math.ceil(rows / 8));
  }

  isNull(row: number): boolean {
    return this.#validity !== null && ((this.#validity[row >> 3] as number) & (1 << (row & 7))) === 0;
  }

  /** Little-endian values of `width` bytes each. Those of NULL rows mean nothing. */
  values(width: number): DataView {
    return viewOf(duckdb.vector_get_data(this.#vector, this.rows * width));
  }

  /** For a VARCHAR or a BLOB. */
  strings(): RawStrings {
    return new RawStrings(this);
  }
}

/** A column's strings. Those that lie end to end in DuckDB's memory are fetched together, as one *run*. */
export class RawStrings {
  readonly #column: RawColumn;
  readonly #headers: DataView;
  #run: DataView = new DataView(new ArrayBuffer(0));
  #runStart = 0;
  #runEnd = 0;

  constructor(column: RawColumn) {
    this.#column = column;
    this.#headers = column.values(HEADER_BYTES);
  }

  /** In bytes, and 0 for NULL. */
  length(row: number): number {
    return this.#column.isNull(row) ? 0 : this.#headers.getUint32(row * HEADER_BYTES, true);
  }

  /** Copies a string, and gives its length. */
  copy(row: number, target: DataView, at: number): number {
    const length = this.length(row);
    if (length <= MOST_INLINED) copyBytes(this.#headers, row * HEADER_BYTES + 4, length, target, at);
    else {
      const address = this.#address(row);
      if (address < this.#runStart || address + length > this.#runEnd) this.#fetchRun(row);
      copyBytes(this.#run, address - this.#runStart, length, target, at);
    }
    return length;
  }

  #fetchRun(first: number): void {
    const start = this.#address(first);
    let end = start;
    for (let row = first; row < this.#column.rows && end - start < LONG_RUN; row++) {
      const length = this.length(row);
      if (length <= MOST_INLINED) continue;
      if (this.#address(row) !== end) break;
      end += length;
    }
    const pointerAt = this.#headers.byteOffset + first * HEADER_BYTES + POINTER_AT;
    this.#run = viewOf(duckdb.get_data_from_pointer(this.#headers.buffer as ArrayBuffer, pointerAt, end - start));
    this.#runStart = start;
    this.#runEnd = end;
  }

  /** The low 52 bits of a pointer, which hold every address, and which a number holds exactly. */
  #address(row: number): number {
    const at = row * HEADER_BYTES + POINTER_AT;
    return (this.#headers.getUint32(at + 4, true) & 0xfffff) * 2 ** 32 + this.#headers.getUint32(at, true);
  }
}

function viewOf({ buffer, byteOffset, byteLength }: Uint8Array): DataView {
  return new DataView(buffer, byteOffset, byteLength);
}

function copyBytes(source: DataView, from: number, length: number, target: DataView, at: number): void {
  if (length > MOST_LOOPED) {
    const bytes = new Uint8Array(source.buffer, source.byteOffset + from, length);
    new Uint8Array(target.buffer, target.byteOffset + at, length).set(bytes);
    return;
  }
  let done = 0;
  for (; done + 4 <= length; done += 4) target.setInt32(at + done, source.getInt32(from + done, true), true);
  for (; done < length; done++) target.setUint8(at + done, source.getUint8(from + done));
}
