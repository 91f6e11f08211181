import { isAscii, isUtf8 } from "node:buffer";
import iconv from "iconv-lite";

const WESTERN = "windows-1252";

const MARKS: readonly (readonly [encoding: string, mark: Buffer])[] = [
  ["utf-8", Buffer.from([0xef, 0xbb, 0xbf])],
  ["utf-16le", Buffer.from([0xff, 0xfe])],
  ["utf-16be", Buffer.from([0xfe, 0xff])],
];

/**
 * Signs that bytes aren't Windows-1252, matched as Latin-1: UTF-8's accented letters and punctuation, or a run of bytes
 * that no Western word has.
 */
const NOT_WESTERN = /[\xc2\xc3\xc5][\x80-\xbf]|\xe2[\x80\x82][\x80-\xbf]|[\x80-\xff]{5}|(?:[\x81-\x83][\x40-\xfc]){3}/;

/** The bytes are not text in `encoding`. `before` is what the chunk held ahead of the fault, if that is known. */
export class Undecodable extends Error {
  constructor(
    readonly encoding: string,
    readonly before?: Buffer,
  ) {
    super(`not ${encoding}`);
  }
}

/**
 * Turns a file's chunks into valid UTF-8. The encoding comes from a byte-order mark, or else the setting, or else a
 * guess from the bytes.
 */
export class Transcoder {
  #encoding: string | undefined;
  #markLength: number;
  #held: Buffer = Buffer.alloc(0);
  #decode: ((chunk: Buffer, final: boolean) => string) | undefined;
  /** Nothing named the encoding and the bytes were not UTF-8, so Windows-1252 was assumed. */
  guessed = false;

  constructor(head: Buffer, setting: string | undefined) {
    const [marked, mark] = MARKS.find(([, bytes]) => head.subarray(0, bytes.length).equals(bytes)) ?? [];
    this.#markLength = mark?.length ?? 0;
    this.#encoding = marked ?? (setting ? new TextDecoder(setting).encoding : unmarkedUtf16(head));
  }

  /** A character that straddles two chunks comes out with the second. */
  convert(input: Buffer, final: boolean): Buffer {
    const chunk = input.subarray(this.#markLength);
    this.#markLength = 0;
    const encoding = this.#encoding;
    if (encoding === undefined || encoding === "utf-8") return this.#checkUtf8(chunk, final);
    if (encoding === WESTERN) return this.#fromWestern(chunk);
    this.#decode ??= decoderFor(encoding);
    try {
      return Buffer.from(this.#decode(chunk, final));
    } catch {
      throw new Undecodable(encoding);
    }
  }

  #checkUtf8(chunk: Buffer, final: boolean): Buffer {
    const bytes = this.#held.length === 0 ? chunk : Buffer.concat([this.#held, chunk]);
    const whole = bytes.subarray(0, final ? bytes.length : lastBoundary(bytes));
    this.#held = bytes.subarray(whole.length);
    if (isAscii(whole)) return whole;
    if (isUtf8(whole)) {
      this.#encoding = "utf-8";
      return whole;
    }
    if (this.#encoding) throw new Undecodable("utf-8", validPrefix(whole));
    // The earlier chunks were all ASCII, which is the same in UTF-8 and Windows-1252.
    this.#encoding = WESTERN;
    this.guessed = true;
    return this.#fromWestern(bytes);
  }

  /** Node.js 20's own decoder takes Windows-1252 for Latin-1, which loses € and curly quotes. */
  #fromWestern(chunk: Buffer): Buffer {
    const text = iconv.decode(chunk, WESTERN);
    const fault = text.indexOf("\ufffd");
    if (this.guessed && (fault >= 0 || NOT_WESTERN.test(chunk.toString("latin1")))) {
      throw new Undecodable("utf-8", validPrefix(chunk));
    }
    if (fault >= 0) throw new Undecodable(WESTERN, chunk.subarray(0, fault));
    return Buffer.from(text);
  }
}

function decoderFor(encoding: string): (chunk: Buffer, final: boolean) => string {
  const decoder = new TextDecoder(encoding, { fatal: true });
  return (chunk, final) => decoder.decode(chunk, { stream: !final });
}

/**
 * Detects UTF-16 without a byte-order mark. A file starts with names and punctuation, so most of its even or its odd
 * bytes are zero.
 */
function unmarkedUtf16(head: Buffer): string | undefined {
  const start = head.subarray(0, 256);
  if (!start.includes(0)) return undefined;
  const [even = 0, odd = 0] = [0, 1].map((side) => start.filter((byte, at) => byte === 0 && at % 2 === side).length);
  if (Math.max(even, odd) < start.length / 5 || Math.min(even, odd) > Math.max(even, odd) / 4) return undefined;
  return odd > even ? "utf-16le" : "utf-16be";
}

/** Where the last character starts, if it might be incomplete. */
function lastBoundary(bytes: Buffer): number {
  for (let at = bytes.length - 1; at >= Math.max(0, bytes.length - 3); at--) {
    const byte = bytes[at] as number;
    if (byte < 0x80) break;
    if (byte >= 0xc0) return at;
  }
  return bytes.length;
}

function validPrefix(bytes: Buffer): Buffer {
  const repaired = Buffer.from(bytes.toString());
  const fault = bytes.findIndex((byte, at) => byte !== repaired[at]);
  return bytes.subarray(0, fault < 0 ? bytes.length : fault);
}
