import type { RawChunk, RawColumn } from "../../src/workbench/session/raw-chunk.js";
import type { BinaryForm, ValueWriter } from "./binary-values.js";

/** The signature, no flags and no extension. */
const HEADER = Buffer.from("PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0", "latin1");
const TRAILER = Buffer.from([0xff, 0xff]);
const NULL_LENGTH = -1;
/** A piece ends with the row that takes it past this size. */
const PIECE_BYTES = 1 << 20;

interface Field {
  readonly column: RawColumn;
  readonly writer: ValueWriter;
}

/**
 * The bytes of a binary COPY. Each chunk has a column for each of `forms`, as that selects it. A piece lasts until the
 * next is asked for, since new memory for each would keep the garbage collector busy.
 */
export async function* binaryCopy(
  chunks: AsyncIterable<RawChunk>,
  forms: readonly BinaryForm[],
): AsyncGenerator<Uint8Array> {
  yield HEADER;
  let out = new DataView(new ArrayBuffer(0));
  for await (const chunk of chunks) {
    const fields = forms.map((form, at): Field => {
      const column = chunk.column(at);
      return { column, writer: form.writer(column) };
    });
    const longestRow = fields.reduce((sum, { writer }) => sum + 4 + writer.longest, 2);
    const room = Math.min(chunk.rows * longestRow, PIECE_BYTES + longestRow);
    if (out.byteLength < room) out = new DataView(new ArrayBuffer(room));
    for (let row = 0; row < chunk.rows; ) {
      let end = 0;
      while (row < chunk.rows && end < PIECE_BYTES) end = writeRow(fields, row++, out, end);
      yield new Uint8Array(out.buffer, 0, end);
    }
  }
  yield TRAILER;
}

/** Writes the number of fields, and then each field's length and bytes. Gives where the row ends. */
function writeRow(fields: readonly Field[], row: number, out: DataView, start: number): number {
  out.setInt16(start, fields.length);
  let at = start + 2;
  for (const { column, writer } of fields) {
    const length = column.isNull(row) ? NULL_LENGTH : writer.write(row, out, at + 4);
    out.setInt32(at, length);
    at += 4 + Math.max(length, 0);
  }
  return at;
}
