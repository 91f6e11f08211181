import { createReadStream, createWriteStream } from "node:fs";
import { dirname } from "node:path";
import { createInterface } from "node:readline";
import { pipeline } from "node:stream/promises";
import { writingTo } from "../../../domain/errors.js";
import type { FileOptions } from "../../../domain/file-options.js";
import { TOTAL_LABEL } from "../csv/total-labels.js";
import { checkExpansion, MAX_COLUMNS, MAX_RECORD_BYTES, MIB, recordTooLong, tooManyColumns } from "../limits.js";
import { escapeText, SEPARATOR } from "../spool-format.js";
import { type CellValue, cellFault, cellValue } from "./cell-values.js";
import { type MergedCells, NUMBER_MARK } from "./merged-cells.js";
import { type CellRange, type StoredRow, sheetRows } from "./sheet-rows.js";
import type { Sheet, Workbook } from "./workbook.js";

export const CELL_DELIMITER = String.fromCharCode(SEPARATOR);

/** More than the rows above any header. */
const KEPT_FAULTS = 100;
/** Text that a CSV's column could take for a number, a date or a boolean. */
const LOOKS_TYPED = /^[-+.\d]|^(true|false)$|^\p{L}{3,9}[ .,-]+\d.*\d$/iu;

export interface CellAt extends CellValue {
  readonly row: number;
}

interface NotableCell extends CellAt {
  readonly column: number;
  readonly fact: "fault" | "lookalike" | "zeroResult";
}

/** What the text of a column's cells doesn't show. */
export interface ColumnFacts {
  /** The first cells that can't be read, and the last. */
  readonly faults: CellAt[];
  /** The last cell of text that looks like a value of another type. */
  lookalike?: CellAt;
  /** The last cell whose formula has the result 0. */
  zeroResult?: CellAt;
}

/**
 * A sheet as delimited text: a line for each row, with cells escaped as the spool has them. The sheet is first copied to
 * a scratch file, since its width and its merged cells are known only at its end.
 */
export class SheetText {
  readonly merged: CellRange[] = [];
  /** The first column with a value, which is the text's first. */
  left = Number.POSITIVE_INFINITY;
  /** Whether some formula has a result other than 0. */
  hasResults = false;
  readonly #workbook: Workbook;
  readonly #options: FileOptions;
  readonly #path: string;
  readonly #columns = new Map<number, ColumnFacts>();
  /** The rows that may turn out to be a footer. */
  readonly #lastRows: NotableCell[][] = [];
  #right = -1;

  constructor(workbook: Workbook, options: FileOptions, path: string) {
    this.#workbook = workbook;
    this.#options = options;
    this.#path = path;
  }

  async load(sheet: Sheet): Promise<void> {
    await writingTo(dirname(this.#path), pipeline(this.#copy(sheet), createWriteStream(this.#path)));
  }

  /** Every line has as many fields as the sheet has columns, except that an empty row is an empty line. */
  async *chunks(mergedCells: MergedCells): AsyncGenerator<Buffer> {
    mergedCells.rewind();
    const input = createReadStream(this.#path);
    let [text, row, produced] = ["", 0, 0];
    try {
      for await (const line of createInterface({ input })) {
        row++;
        if (line !== "") {
          const stored = line.split(CELL_DELIMITER);
          const cells = stored.concat(Array(this.#right + 1 - stored.length).fill(""));
          mergedCells.apply(row, cells);
          text += cells
            .slice(this.left)
            .map((cell) => cell.slice(1))
            .join(CELL_DELIMITER);
        }
        text += "\n";
        if (text.length < MIB) continue;
        produced += text.length;
        checkExpansion(this.#workbook, produced, this.#workbook.archive.size);
        yield Buffer.from(text);
        text = "";
      }
      yield Buffer.from(text);
    } finally {
      input.destroy();
    }
  }

  /** By the sheet's column number, for all but the last `footerRows` rows. Call it once. */
  columnFacts(footerRows: number): ReadonlyMap<number, ColumnFacts> {
    this.#record(this.#lastRows.slice(0, Math.max(this.#lastRows.length - footerRows, 0)).flat());
    return this.#columns;
  }

  async *#copy(sheet: Sheet): AsyncGenerator<string> {
    let [last, produced] = [0, 0];
    for await (const rows of sheetRows(this.#workbook, sheet, this.merged)) {
      let text = "";
      for (const row of rows) {
        text += `${"\n".repeat(row.number - last - 1)}${this.#line(row)}\n`;
        last = row.number;
        checkExpansion(this.#workbook, produced + text.length, this.#workbook.archive.size);
      }
      produced += text.length;
      yield text;
    }
  }

  /** In the scratch file a value follows one character, which is `NUMBER_MARK` for a number. */
  #line({ number: row, cells }: StoredRow): string {
    const { key } = this.#workbook;
    const { nullValues, decimalSeparator, skipRows = 0, skipFooter = 1 } = this.#options;
    const notable: NotableCell[] = [];
    let [line, at] = ["", 0];
    for (const cell of cells) {
      const value = cellValue(this.#workbook, cell);
      if (value.text === "") continue;
      const isNumber = value.kind === "number";
      const text = isNumber && decimalSeparator === "," ? value.text.replace(".", ",") : value.text;
      const escaped = isNumber ? NUMBER_MARK + text : ` ${escapeText(text)}`;
      line += CELL_DELIMITER.repeat(cell.column - at) + escaped;
      at = cell.column;
      if (line.length > MAX_RECORD_BYTES) throw recordTooLong({ key, row });
      this.left = Math.min(this.left, at);
      this.#right = Math.max(this.#right, at);
      if (this.#right - this.left >= MAX_COLUMNS) throw tooManyColumns({ key, row });
      const isZeroResult = cell.hasFormula && cell.value === "0";
      if (isZeroResult) notable.push({ row, column: at, text, kind: "formula", fact: "zeroResult" });
      else if (cell.hasFormula && value.kind !== "formula") this.hasResults = true;
      if (isNumber || nullValues?.includes(text)) continue;
      if (cellFault(value)) notable.push({ ...value, row, column: at, fact: "fault" });
      else if (value.kind === "text" && LOOKS_TYPED.test(text) && !TOTAL_LABEL.test(text))
        notable.push({ ...value, row, column: at, fact: "lookalike" });
    }
    if (line !== "" && row > skipRows && this.#lastRows.push(notable) > skipFooter)
      this.#record(this.#lastRows.shift() ?? []);
    return line;
  }

  #record(cells: readonly NotableCell[]): void {
    for (const cell of cells) {
      const facts = this.#columns.get(cell.column) ?? { faults: [] };
      this.#columns.set(cell.column, facts);
      if (cell.fact === "fault") facts.faults[Math.min(facts.faults.length, KEPT_FAULTS)] = cell;
      else facts[cell.fact] = cell;
    }
  }
}
