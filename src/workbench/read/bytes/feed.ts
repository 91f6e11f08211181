import { BadFileError } from "../bad-file.js";
import { MAX_RECORD_BYTES, recordTooLong } from "../limits.js";
import { statedEncoding, utf8From } from "./encoding.js";
import type { FileText } from "./file-bytes.js";

export interface RecordScanner {
  /** The line on which the first unconsumed byte stands. */
  line: number;
  /**
   * Consumes whole records of UTF-8, and returns how many bytes they took. The remainder is passed again, with more
   * input.
   */
  scan(input: Buffer, final: boolean): number;
}

const SET_ENCODING =
  "Set `fileOptions.encoding` to the file's encoding, such as windows-1252, windows-1250 or utf-16le, or save it as UTF-8.";

/** Passes a file's text through a scanner, and calls `pause` after each chunk. */
export async function feed(
  source: { readonly key: string; readonly bytes: FileText; readonly encoding: string | undefined },
  scanner: RecordScanner,
  pause: () => Promise<void>,
): Promise<void> {
  const { key, bytes } = source;
  const stated = statedEncoding(bytes.head, source.encoding);
  // Much UTF-16 is also valid UTF-8, with a zero byte beside each letter.
  if (stated === undefined && /^([^\r\n]*|[\r\n])\0/.test(bytes.head.toString("latin1", 0, 4096)))
    throw new BadFileError({ key, line: 1 }, "the text has zero bytes, as UTF-16 does", SET_ENCODING);
  const encoding = stated ?? "utf-8";
  const convert = utf8From(encoding);
  let pending: Buffer[] = [];
  let pendingBytes = 0;
  let unconsumed = 0;

  const take = (chunk: Buffer, final: boolean): void => {
    const text = convert(chunk);
    if (!text) {
      const line = scanner.line + countLineEnds(Buffer.concat(pending).toString() + textBeforeFault(chunk, encoding));
      throw new BadFileError({ key, line }, `the text is not valid ${encoding.toUpperCase()}`, SET_ENCODING);
    }
    if (text.length > 0) pending.push(text);
    pendingBytes += text.length;
    // An incomplete record is scanned again from its start, so wait until the input has doubled.
    if (!final && pendingBytes < Math.min(2 * unconsumed, MAX_RECORD_BYTES + 1)) return;
    const input = pending.length === 1 ? (pending[0] as Buffer) : Buffer.concat(pending);
    pending = [input.subarray(scanner.scan(input, final))];
    pendingBytes = unconsumed = pending[0]?.length ?? 0;
    if (unconsumed > MAX_RECORD_BYTES) throw recordTooLong({ key, line: scanner.line });
  };

  for await (const chunk of bytes.chunks) {
    if (chunk.length > 0) take(chunk, false);
    await pause();
  }
  take(Buffer.alloc(0), true);
}

/** What a chunk has before its first invalid byte. The chunk may start with the end of a character. */
function textBeforeFault(chunk: Buffer, encoding: string): string {
  return /^\ufffd*([^\ufffd]*)\ufffd/.exec(new TextDecoder(encoding).decode(chunk, { stream: true }))?.[1] ?? "";
}

function countLineEnds(text: string): number {
  return text.match(/\r\n?|\n/g)?.length ?? 0;
}
