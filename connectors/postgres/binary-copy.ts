import type { RawChunk } from "../../src/workbench/session/raw-chunk.js";
import type { BinaryForm } from "./binary-values.js";

/** The signature, no flags and no extension. */
const HEADER = Buffer.from("PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0", "latin1");
const TRAILER = Buffer.from([0xff, 0xff]);
const NULL_LENGTH = -1;

/** The bytes of a binary COPY. Each chunk has a column for each of `forms`, as that selects it. */
export async function* binaryCopy(
  chunks: AsyncIterable<RawChunk>,
  forms: readonly BinaryForm[],
): AsyncGenerator<Uint8Array> {
  yield HEADER;
  for await (const chunk of chunks) yield tuples(chunk, forms);
  yield TRAILER;
}

/** A row is its number of fields, and then each field's length and bytes. */
function tuples(chunk: RawChunk, forms: readonly BinaryForm[]): Uint8Array {
  const fields = forms.map((form, at) => {
    const column = chunk.column(at);
    return { column, writer: form.writer(column) };
  });
  const framing = chunk.rows * (2 + 4 * fields.length);
  const bytes = Buffer.allocUnsafeSlow(fields.reduce((sum, { writer }) => sum + writer.mostBytes, framing));
  const out = new DataView(bytes.buffer);
  let at = 0;
  for (let row = 0; row < chunk.rows; row++) {
    out.setInt16(at, fields.length);
    at += 2;
    for (const { column, writer } of fields) {
      const length = column.isNull(row) ? NULL_LENGTH : writer.write(row, out, at + 4);
      out.setInt32(at, length);
      at += 4 + Math.max(length, 0);
    }
  }
  return bytes.subarray(0, at);
}
