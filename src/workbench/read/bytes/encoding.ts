/** The byte-order mark in UTF-8. */
export const BYTE_ORDER_MARK: Buffer = Buffer.from("\ufeff");

const MARKS: readonly (readonly [encoding: string, mark: Buffer])[] = [
  ["utf-8", BYTE_ORDER_MARK],
  ["utf-16le", Buffer.from([0xff, 0xfe])],
  ["utf-16be", Buffer.from([0xfe, 0xff])],
];

/** The decoder of EUC-KR lacks the syllables that Windows adds, and gives one of these and a letter for each. */
const C1_CONTROL = /[\u0080-\u009f]/;

/** The encoding that a file's byte-order mark names, or else the setting's. Undefined if neither says. */
export function statedEncoding(head: Buffer, setting: string | undefined): string | undefined {
  return MARKS.find(([, mark]) => head.subarray(0, mark.length).equals(mark))?.[0] ?? setting;
}

/**
 * Turns a file's chunks into UTF-8 without a byte-order mark, and gives undefined for a chunk that isn't text in
 * `encoding`. An empty chunk ends the file.
 */
export function utf8From(encoding: string): (chunk: Buffer) => Buffer | undefined {
  const decoder = new TextDecoder(encoding, { fatal: true });
  return (chunk) => {
    try {
      const text = decoder.decode(chunk, { stream: chunk.length > 0 });
      return decoder.encoding === "euc-kr" && C1_CONTROL.test(text) ? undefined : Buffer.from(text);
    } catch {
      return undefined;
    }
  };
}
