import type { FileNote } from "../../../domain/file-profile.js";
import { counted, quoted } from "../../../domain/phrases.js";
import { foldName } from "../../../domain/type-model.js";
import { BadFileError, excerpt } from "../bad-file.js";
import { BYTE_ORDER_MARK } from "../bytes/encoding.js";
import { distinctNames } from "../column-names.js";
import { MAX_RECORD_BYTES, MIB, recordTooLong, tooManyColumns } from "../limits.js";
import type { Scanner, ScanResult, ScanTarget } from "../scanner.js";
import { cellsOf, escapeText, SEPARATOR } from "../spool-format.js";
import { ColumnProfile } from "../values/profile.js";
import { ValueShape } from "../values/shapes.js";
import { Candidates } from "./candidates.js";
import { csvColumns } from "./columns.js";
import { type Doubt, refuseDoubt } from "./doubt.js";
import { type Escapes, escapesToTry } from "./escapes.js";
import { footerStart } from "./footer.js";
import { detectLayout, type Layout } from "./layout.js";
import { nextLine, Split, Splitter, startsWith } from "./splitter.js";
import { refuseSubtotals, subtotalLines } from "./subtotals.js";
import { isTotalLabel } from "./total-labels.js";
import { mayBeTotals, TOTALS_NOTE, Totals } from "./totals.js";

/** The layout is detected from at least this much of a file. */
const HEAD_BYTES = MIB / 2;
const HASH = 0x23;
const BACKSLASH = 0x5c;

/** How one pass reads a file. */
interface Pass {
  /** The first is this pass's, and the others are left to try. */
  readonly escapes: readonly Escapes[];
  /** The number of the last row, if an earlier pass has found that it may have totals. */
  readonly lastRow?: number;
  /** An earlier pass has found a row that is labelled as a total, so this one adds up the rows around such rows. */
  readonly seeksSubtotals?: true;
  /** What that pass has found: the lines to leave out, and what to say of them. */
  readonly subtotals?: { readonly lines: ReadonlySet<number>; readonly notes: readonly FileNote[] };
}

interface Table {
  readonly layout: Layout;
  readonly splitter: Splitter;
  /** The names as a row of the spool would have them. */
  readonly header: Buffer;
  readonly profiles: readonly ColumnProfile[];
}

export class CsvScanner implements Scanner {
  line = 1;
  readonly #target: ScanTarget;
  readonly #pass: Pass;
  readonly #comment: Buffer;
  readonly #notes = new Map<string, FileNote>();
  #table: Table | undefined;
  #totals: Totals | undefined;
  #candidates: Candidates | undefined;
  /** Whether rows are still tested for a total's label, and the line of the first that has one. */
  #seeksLabel: boolean;
  #labelledLine: number | undefined;
  #lastSubtotalLine = 0;
  #rows = 0;
  /**
   * Counts skipped rows that may have been meant as rows of NULL. In a file of one column, empty lines count too once
   * another row follows them.
   */
  #emptyRows = 0;
  #emptyLines = 0;
  #rowsWithoutFirstValue = 0;
  #last: { readonly cells: readonly string[]; readonly line: number } = { cells: [], line: 0 };
  #nextPass: Pass | undefined;

  constructor(target: ScanTarget, pass: Pass = { escapes: escapesToTry(target.options) }) {
    this.#target = target;
    this.#pass = pass;
    this.#comment = Buffer.from(target.options.comment ?? "");
    const isFirst = pass.lastRow === undefined && !pass.seeksSubtotals && !pass.subtotals;
    this.#seeksLabel = isFirst && target.options.subtotals !== "keep";
    for (const note of pass.subtotals?.notes ?? []) this.#note(note);
  }

  scan(whole: Buffer, final: boolean): number {
    const { options } = this.#target;
    const input = whole.subarray(0, footerStart(whole, options.skipFooter ?? 0));
    if (this.#table) return this.#scanRows(this.#table, input, 0, final);
    if (!final && input.length < HEAD_BYTES) return 0;
    let start = 0;
    for (; this.line <= (options.skipRows ?? 0); this.line++) {
      const next = nextLine(input, start);
      if (next === input.length) return final ? next : start;
      start = next;
    }
    const table = this.#startTable(input, start, final);
    if (!table) return final ? input.length : start;
    return this.#scanRows(table, input, table.layout.start, final);
  }

  /** In place of the first `scan`: detects the layout from a file's first chunk. The next `scan` starts at its rows. */
  scanHeader(chunk: Buffer): Pick<Table, "layout" | "profiles"> | undefined {
    return this.#target.options.skipRows ? undefined : this.#startTable(chunk, 0, chunk.length < HEAD_BYTES);
  }

  #startTable(input: Buffer, start: number, final: boolean): Table | undefined {
    const { options, rows, identifying } = this.#target;
    const { note, ...escapes } = this.#pass.escapes[0] ?? {};
    const head = { input, start, line: this.line, final, scratch: rows };
    const layout = detectLayout(head, { ...this.#target, options: { ...options, ...escapes } });
    if (!layout) return undefined;
    for (const one of [...layout.notes, ...(note ? [note] : [])]) this.#note(one);
    const splitter = new Splitter(layout.dialect, options.nullValues, this.#target.isSheet);
    const profiles = distinctNames(layout.names).map((name) => new ColumnProfile(identifying.has(foldName(name))));
    const header = Buffer.from(
      layout.names.map((name) => name && escapeText(name)).join(String.fromCharCode(SEPARATOR)),
    );
    this.#table = { layout, splitter, header, profiles };
    if (this.#pass.lastRow !== undefined) this.#totals = new Totals(profiles.length);
    if (this.#pass.seeksSubtotals) this.#candidates = new Candidates(profiles.length);
    this.line = layout.line;
    return this.#table;
  }

  finish(): ScanResult {
    if (!this.#table) return { rows: 0, columns: [], spoolGroup: "", width: 0, notes: [] };
    const { layout, profiles } = this.#table;
    const { columns, notes } = csvColumns(layout, profiles, this.#target);
    if (this.#emptyRows > 0)
      this.#note({
        topic: "empty rows",
        text: `Left out ${counted(this.#emptyRows, "row")} with nothing in any field.`,
      });
    return {
      rows: this.#rows,
      columns,
      spoolGroup: JSON.stringify(layout.names.map(foldName)),
      width: profiles.length,
      headerlessWidth: layout.hasHeader ? undefined : profiles.length,
      detected: {
        ...layout.detected,
        ...(this.#notes.has(COMMENTS_NOTE.topic) && { comment: "#" }),
        ...(this.#notes.has(TOTALS_NOTE.topic) && { skipFooter: 1 }),
      },
      notes: [...this.#notes.values(), ...notes],
    };
  }

  /** A quote or a backslash that breaks the usual rule may be far into a file, so other escapes are tried afterwards. */
  retry(): Scanner | undefined {
    return this.#nextPass && new CsvScanner(this.#target, this.#nextPass);
  }

  /** Adding up every file's columns would slow all scans, so further passes do it where a row looks like totals. */
  recheck(): Scanner | undefined {
    const { key, options } = this.#target;
    const { escapes } = this.#pass;
    const skips = options.subtotals === "skip";
    if (this.#labelledLine !== undefined && (skips || this.#labelledLine < this.#last.line))
      return new CsvScanner(this.#target, { escapes, seeksSubtotals: true });
    if (!this.#candidates) return this.#recheckLastRow(this.#pass);
    const lines = skips ? subtotalLines(this.#candidates, key) : new Set<number>();
    const notes = skips ? [] : refuseSubtotals(this.#candidates, this.#last.line, this.#target);
    for (const note of notes) this.#note(note);
    const pass = { escapes, subtotals: { lines, notes } };
    return lines.size > 0 ? new CsvScanner(this.#target, pass) : this.#recheckLastRow(pass);
  }

  #recheckLastRow(pass: Pass): Scanner | undefined {
    const { skipFooter, subtotals } = this.#target.options;
    const { cells, line } = this.#last;
    const isDecided = skipFooter !== undefined || subtotals === "keep" || this.#lastSubtotalLine > line;
    const isOpen = !this.#totals && !isDecided && this.#rows > 1;
    const startsOddly =
      cells[0] === "" ? this.#rowsWithoutFirstValue === 1 : this.#table?.profiles[0]?.firstWord?.line === line;
    if (!isOpen || !mayBeTotals(cells, startsOddly)) return undefined;
    return new CsvScanner(this.#target, { ...pass, lastRow: this.#rows });
  }

  #scanRows(table: Table, input: Buffer, start: number, final: boolean): number {
    const { layout, splitter, header, profiles } = table;
    const { rows, id } = this.#target;
    const { ends } = splitter;
    const width = profiles.length;
    const comment = this.#comment;
    const subtotals = this.#pass.subtotals?.lines;
    let [lastStart, lastEnd, lastLine] = [0, 0, 0];
    let at = start;
    while (at < input.length) {
      if (comment.length > 0 && startsWith(input, at, comment)) {
        const next = nextLine(input, at);
        if (!final && next === input.length) break;
        this.line++;
        at = next;
        continue;
      }
      rows.reserve(input.length - at);
      const out = rows.bytes;
      const first = rows.begin(id, this.#rows + 1, this.line);
      if (input[at] === BYTE_ORDER_MARK[0] && startsWith(input, at, BYTE_ORDER_MARK)) {
        // Files that were joined each bring their mark, before their header.
        const after = splitter.split(input, at + BYTE_ORDER_MARK.length, final, out, first);
        if (after === Split.incomplete) break;
        if (after >= 0 && header.equals(out.subarray(first, ends[splitter.count - 1]))) {
          this.#note(REPEATED_HEADER_NOTE);
          this.line += splitter.lines;
          at = after;
          continue;
        }
      }
      const next = splitter.split(input, at, final, out, first);
      if (next === Split.incomplete) break;
      if (next < 0) throw this.#unsplittable(next, input, at);
      if (next - at > MAX_RECORD_BYTES) throw recordTooLong({ key: this.#target.key, line: this.line });
      const end = ends[splitter.count - 1] as number;

      if (splitter.blank) {
        if (splitter.count > 1) this.#emptyRows++;
        else if (width === 1) this.#emptyLines++;
      } else if (out[first] === HASH && end > first && this.#isComment(layout, cellsOf(out, first, end))) {
        this.#note(COMMENTS_NOTE);
      } else if (splitter.count !== width) {
        this.#refuseRagged(input, at, next);
      } else if (
        end - first === header.length &&
        out[first] === header[0] &&
        repeatsHeader(table, out.subarray(first, end))
      ) {
        this.#note(REPEATED_HEADER_NOTE);
      } else if (subtotals?.has(this.line)) {
        this.#lastSubtotalLine = this.line;
      } else if (this.#totals && this.#isTotals(this.#totals, cellsOf(out, first, end))) {
        this.#note(TOTALS_NOTE);
      } else {
        for (let column = 0, from = first; column < width; column++) {
          const to = ends[column] as number;
          const profile = profiles[column] as ColumnProfile;
          if (to > from) profile.addField(out, from, to, this.line);
          // A label is a word, so a column that has none needs no test.
          if (profile.firstWord !== undefined && this.#seeksLabel && isTotalLabel(out, from, to)) {
            this.#labelledLine = this.line;
            this.#seeksLabel = false;
          }
          from = to + 1;
        }
        this.#candidates?.add(out, first, ends, this.line);
        if (ends[0] === first) this.#rowsWithoutFirstValue++;
        rows.accept(end);
        lastStart = first;
        lastEnd = end;
        lastLine = this.line;
        this.#rows++;
        this.#emptyRows += this.#emptyLines;
        this.#emptyLines = 0;
      }
      this.line += splitter.lines;
      at = next;
    }
    if (lastEnd > 0) this.#last = { cells: cellsOf(rows.bytes, lastStart, lastEnd), line: lastLine };
    return at;
  }

  #isComment({ comments }: Layout, cells: readonly string[]): boolean {
    return comments !== undefined && this.#decide(comments.judge(cells));
  }

  #isTotals(totals: Totals, cells: readonly string[]): boolean {
    if (this.#rows + 1 === this.#pass.lastRow) return this.#decide(totals.judge(cells));
    totals.add(cells);
    return false;
  }

  /** Whether to leave out the current row. */
  #decide(verdict: boolean | Doubt): boolean {
    if (typeof verdict === "boolean") return verdict;
    const { key, hasOlderReader } = this.#target;
    this.#note(refuseDoubt(verdict, { key, line: this.line }, hasOlderReader));
    return false;
  }

  #note(note: FileNote): void {
    if (!this.#notes.has(note.topic)) this.#notes.set(note.topic, note);
  }

  /** Fails for a row of the wrong width, unless it is only spaces or DOS's end-of-file mark. */
  #refuseRagged(input: Buffer, start: number, end: number): void {
    const row = input.toString("utf8", start, end);
    if (!this.#table || row.replace("\x1a", "").trim() === "") return;
    const { layout, splitter } = this.#table;
    const { key, options } = this.#target;
    if (input.includes(BACKSLASH)) this.#planRetry(({ quote }) => quote === undefined);
    const ways = [
      `\`fileOptions.delimiter\` if it isn't ${quoted(layout.dialect.delimiter)}`,
      this.#rows === 0 && options.skipRows === undefined && "`skipRows` if a title is above the header",
      row.startsWith("#") && "`comment` if it is one",
      this.#rows > 0 && splitter.count < layout.names.length && "`skipFooter` if the table has ended",
    ];
    throw new BadFileError(
      { key, line: this.line },
      `the row has ${counted(splitter.count, "field")} where the first has ${layout.names.length} (${excerpt(row.replace(/[\r\n]+$/, ""))})`,
      `Correct the row, or set ${ways.filter(Boolean).join(", or ")}.`,
    );
  }

  #unsplittable(fault: number, input: Buffer, at: number): BadFileError {
    const place = { key: this.#target.key, line: this.line };
    if (fault === Split.tooWide) return tooManyColumns(place);
    this.#planRetry(({ quote }) => quote === undefined || this.#table?.layout.dialect.delimiter === "\t");
    const column = this.#table && distinctNames(this.#table.layout.names)[this.#table.splitter.count];
    const row = input.toString("utf8", at, nextLine(input, at)).trimEnd();
    const problem = fault === Split.unclosedQuote ? "a quote is never closed" : "text follows a closing quote";
    return new BadFileError(
      { ...place, column },
      `${problem} (${excerpt(row)})`,
      `Correct the row, or set \`fileOptions.quote\` ('' if fields are never quoted) or \`${row.startsWith("#") ? "comment" : "escape"}\`.`,
    );
  }

  #planRetry(mayHelp: (escapes: Escapes) => boolean): void {
    const left = this.#pass.escapes.slice(1);
    const next = left.findIndex(mayHelp);
    if (next >= 0) this.#nextPass = { escapes: left.slice(next) };
  }
}

/** Joining files leaves their headers between the rows. In a table of only text, such a row could be data. */
function repeatsHeader({ header, profiles }: Table, row: Buffer): boolean {
  return row.equals(header) && profiles.some(({ shapes }) => shapes !== 0 && !(shapes & ValueShape.word));
}

const REPEATED_HEADER_NOTE: FileNote = {
  topic: "repeated header",
  text: "Rows that repeat the header were left out.",
  improvement: "An earlier release delivered repeated headers as data. A backfill would leave them out.",
};

const COMMENTS_NOTE: FileNote = {
  topic: "comments",
  text: "Lines that start with # were left out as comments. Set `fileOptions.comment` to '#' to confirm that, or to '' if they are data.",
};
