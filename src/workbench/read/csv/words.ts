// Most of a CSV file is copied as it is, which is about twice as fast four bytes at a time.

export const WORD = 4;
export const EACH_BYTE = 0x01010101;

/**
 * How many bytes of a little-endian word come before its first control character or delimiter. `delimiters` has the
 * delimiter in each byte. Subtracting from a smaller byte borrows, which sets its top bit.
 */
export function plainBytes(word: number, delimiters: number): number {
  const differences = word ^ delimiters;
  const stops = (((word - 0x20202020) & ~word) | ((differences - 0x01010101) & ~differences)) & 0x80808080;
  return stops === 0 ? 4 : (31 - Math.clz32(stops & -stops)) >> 3;
}

/** Caches a `DataView` of the buffer that it was last given. */
export class LastView {
  #bytes: Buffer | undefined;
  #view: DataView = new DataView(new ArrayBuffer(0));

  over(bytes: Buffer): DataView {
    if (bytes !== this.#bytes) {
      this.#bytes = bytes;
      this.#view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    }
    return this.#view;
  }
}
