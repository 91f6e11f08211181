// The fast path. A file is *clean* if DuckDB finds the same values in it as the scanner does, so that it needs no copy in
// the spool. DuckDB can't prove that, since it forgives too much. Regular expressions do, a block of lines at a time. The
// scanner still decides the layout and the types, but sees only the blocks that could change them.

import { isUtf8 } from "node:buffer";
import { statSync } from "node:fs";
import { hasDateFormat } from "../../../domain/file-options.js";
import { foldName } from "../../../domain/type-model.js";
import { BadFileError } from "../bad-file.js";
import { BYTE_ORDER_MARK, statedEncoding } from "../bytes/encoding.js";
import { type FileBytes, withBytes } from "../bytes/file-bytes.js";
import { detectFormat } from "../bytes/format.js";
import type { InputFile } from "../input-file.js";
import { MAX_CLEAN_COLUMNS, MAX_CLEAN_LINE_BYTES } from "../limits.js";
import { RowBuffer } from "../row-buffer.js";
import type { ScanResult, ScanTarget } from "../scanner.js";
import { csvGrammar } from "./csv-grammar.js";
import type { Grammar } from "./grammar.js";
import { jsonGrammar } from "./json-grammar.js";

const LF = 0x0a;
/** A file of the least size has this many blocks. */
const FEWEST_BLOCKS = 16;
/** Compiling the patterns costs more for each column, so a file with more than these must be larger in proportion. */
const USUAL_COLUMNS = 8;

export interface CleanRequest {
  readonly file: InputFile;
  readonly target: Omit<ScanTarget, "key" | "rows">;
  /** As in `ReadRequest`. */
  readonly fastFrom: number;
  /** Called after each block. */
  pause(): Promise<void>;
}

export interface CleanScan {
  readonly scan: ScanResult;
  /** SQL that reads the file itself, as a `ScanBatch`'s relation. */
  readonly relation: string;
  readonly bytes: number;
}

/** What the scanner would find in a file, if the file is large and clean. It leaves every fault for the scanner to report. */
export async function scanClean(request: CleanRequest): Promise<CleanScan | undefined> {
  const { file, target, fastFrom } = request;
  const { size } = statSync(file.path);
  if (size < fastFrom || hasDateFormat(target.options)) return undefined;
  try {
    return await withBytes(file, target.options, (bytes) => scanBytes(request, bytes, size));
  } catch (error) {
    if (error instanceof BadFileError) return undefined;
    throw error;
  }
}

async function scanBytes(request: CleanRequest, bytes: FileBytes, size: number): Promise<CleanScan | undefined> {
  const { file, target, fastFrom } = request;
  if (bytes.compressed || (statedEncoding(bytes.head, target.options.encoding) ?? "utf-8") !== "utf-8")
    return undefined;
  const format = detectFormat(file.key, bytes, target.options.format);
  const own = { ...target, key: file.key, rows: new RowBuffer() };
  const mark = bytes.head.subarray(0, BYTE_ORDER_MARK.length).equals(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK.length : 0;
  const head = bytes.head.subarray(mark);
  const grammar = format === "csv" ? csvGrammar(head, own) : format === "json" && mark === 0 && jsonGrammar(head, own);
  if (!grammar || grammar.width > MAX_CLEAN_COLUMNS || size * USUAL_COLUMNS < fastFrom * grammar.width)
    return undefined;

  const proof = new Proof(grammar, own.rows);
  for await (const block of blocksOf(bytes.chunks, mark, fastFrom / FEWEST_BLOCKS)) {
    if (!proof.add(block)) return undefined;
    await request.pause();
  }
  const scan = proof.finish();
  const numbered = `SELECT ${target.id} AS file, row_number() OVER () AS position, * FROM ${grammar.reader(file.path)}`;
  return (
    scan && {
      scan: {
        ...scan,
        spoolGroup: `${JSON.stringify(scan.columns.map(({ name }) => foldName(name)))} ${scan.width}`,
      },
      relation: `SELECT *, position + ${grammar.header.lines} AS line FROM (${numbered})`,
      bytes: size,
    }
  );
}

interface Block {
  readonly bytes: Buffer;
  readonly isLast: boolean;
}

/** Checks a file's blocks in order. The scanner gets the first and the last, and any with a line that isn't known. */
class Proof {
  readonly #grammar: Grammar;
  readonly #spooled: RowBuffer;
  readonly #clean: RegExp;
  #known: RegExp | undefined;
  #isFirst = true;
  #scanned = 0;
  #skipped = 0;

  constructor(grammar: Grammar, spooled: RowBuffer) {
    this.#grammar = grammar;
    this.#spooled = spooled;
    this.#clean = new RegExp(grammar.cleanLine, "y");
  }

  /** Whether the file may still be clean. */
  add({ bytes, isLast }: Block): boolean {
    const { scanner, header, needsScanner, knownLine } = this.#grammar;
    if (bytes.length >= MAX_CLEAN_LINE_BYTES || !isUtf8(bytes)) return false;
    const text = bytes.toString();
    const known = this.#known && !isLast && !needsScanner?.(text) ? countLines(this.#known, text) : undefined;
    if (known !== undefined) {
      this.#skipped += known;
      scanner.line += known;
      return true;
    }
    const lines = countLines(this.#clean, text);
    if (lines === undefined) return false;
    scanner.scan(bytes.subarray(this.#isFirst ? header.bytes : 0), true);
    this.#scanned += lines - (this.#isFirst ? header.lines : 0);
    this.#isFirst = false;
    this.#spooled.length = 0;
    const pattern = knownLine();
    // The scanner judges a last row only if it has seen rows above it.
    if (pattern !== undefined && this.#scanned > 0) this.#known = new RegExp(pattern, "y");
    return pattern !== undefined;
  }

  /** Undefined if the scanner has left out a row, or wants another pass. */
  finish(): ScanResult | undefined {
    const { scanner } = this.#grammar;
    if (scanner.recheck?.()) return undefined;
    const scan = scanner.finish();
    return scan.rows === this.#scanned && scan.rows > 0 ? { ...scan, rows: scan.rows + this.#skipped } : undefined;
  }
}

/** Undefined unless every line matches. */
function countLines(line: RegExp, text: string): number | undefined {
  let count = 0;
  for (line.lastIndex = 0; line.lastIndex < text.length; count++) if (!line.test(text)) return undefined;
  return count;
}

/** The content from `start` on, in blocks of whole lines that are a little over `size`. An overlong line ends it early. */
async function* blocksOf(chunks: AsyncIterable<Buffer>, start: number, size: number): AsyncGenerator<Block> {
  let rest: Buffer = Buffer.alloc(0);
  let at = start;
  for await (const chunk of chunks) {
    for (;;) {
      const end = chunk.indexOf(LF, at + Math.max(size - rest.length, 0)) + 1;
      // A block that ends its chunk waits, since it may be the last.
      if (end === 0 || end === chunk.length) break;
      const lines = chunk.subarray(at, end);
      yield { bytes: rest.length > 0 ? Buffer.concat([rest, lines]) : lines, isLast: false };
      [rest, at] = [Buffer.alloc(0), end];
    }
    [rest, at] = [Buffer.concat([rest, chunk.subarray(at)]), 0];
    if (rest.length >= MAX_CLEAN_LINE_BYTES) break;
  }
  yield { bytes: rest, isLast: true };
}
