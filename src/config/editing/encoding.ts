import { savedText } from "../saved-text.js";
import { linesOf } from "./slot.js";
import type { Splice } from "./splice.js";

const FIRST_NON_ASCII = 0x80;

/** Makes a splice of `savedText(bytes)` in the bytes themselves, in their encoding. The others are copied as they are. */
export function splicedBytes(bytes: Buffer, { start, end, text }: Splice): Buffer {
  const mark = bytes.toString("hex", 0, 2);
  if (mark === "fffe" || mark === "feff") {
    const wide = Buffer.from(text, "utf16le");
    if (mark === "feff") wide.swap16();
    return Buffer.concat([bytes.subarray(0, 2 + 2 * start), wide, bytes.subarray(2 + 2 * end)]);
  }

  const old = savedText(bytes);
  const [from, to] = [byteOffset(bytes, old, start), byteOffset(bytes, old, end)];
  // A comment in Latin-1 loads, but wouldn't survive being decoded and encoded again.
  const oldLines = linesOf(bytes.toString("latin1", from, to)).map((line) => Buffer.from(line, "latin1"));
  const kept = new Map(oldLines.map((line) => [line.toString(), line]));
  const lines = linesOf(text).map((line) => kept.get(line) ?? Buffer.from(line));
  return Buffer.concat([bytes.subarray(0, from), ...lines, bytes.subarray(to)]);
}

/** ASCII bytes and characters pair up even in broken UTF-8, and a splice always starts and ends next to one. */
function byteOffset(bytes: Buffer, text: string, offset: number): number {
  let at = 0;
  const skipOthers = (): void => {
    while ((bytes[at] ?? 0) >= FIRST_NON_ASCII) at++;
  };
  for (let index = 0; index < offset; index++) {
    skipOthers();
    if (text.charCodeAt(index) < FIRST_NON_ASCII) at++;
  }
  return at;
}
