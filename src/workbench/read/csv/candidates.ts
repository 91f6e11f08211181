import { cellsOf } from "../spool-format.js";
import { isMissing } from "../values/missing.js";
import { ColumnSums, numbersOf } from "./column-sums.js";
import { BARE_LABEL, CLOSING_LABEL, isTotalLabel, SUBTOTAL_LABEL, TOTAL_LABEL } from "./total-labels.js";

/** Bounds the memory that one file's candidates take. */
export const MOST_CANDIDATE_CELLS = 500_000;

/** A row with a number and a label such as `North total`, which only arithmetic can tell from data. */
export interface Candidate {
  readonly line: number;
  readonly cells: readonly string[];
  readonly label: string;
  /** The positions of the numbers that may be sums, and of all that don't repeat the row beside it. */
  readonly amounts: readonly number[];
  readonly ownNumbers: readonly number[];
  /** The same for rows that have one kind of label in one column. */
  readonly form: string;
  /** More than a word that may be part of a name suggests a total: the label's kind, or a gap in the row. */
  readonly looksLikeTotal: boolean;
  /** It has text besides its label, which the row beside it lacks. */
  readonly hasOwnText: boolean;
  /** It lacks a value that the row beside it has. */
  readonly hasGap: boolean;
}

interface Labelled {
  readonly line: number;
  readonly cells: readonly string[];
}

/** Collects a table's candidates, and adds up the rows between them. */
export class Candidates {
  readonly width: number;
  readonly rows: Candidate[] = [];
  /** The sums of the other rows above each candidate, as far as the one before it, and lastly of those below all. */
  readonly between: ColumnSums[];
  /** The first candidate past the limit. It and all later rows are ignored. */
  overflowLine: number | undefined;
  /** The last row that was no candidate, in the spool's form. */
  #previous: Buffer = Buffer.alloc(0);
  #previousLength = -1;
  /** The candidates that have no such row above them, and are compared with the first below. */
  #leading: Labelled[] = [];

  constructor(width: number) {
    this.width = width;
    this.between = [new ColumnSums(width)];
  }

  /** Adds a row in the spool's form, whose fields start at `first` and have the given `ends`. */
  add(bytes: Buffer, first: number, ends: Int32Array, line: number): void {
    if (this.overflowLine !== undefined) return;
    const end = ends[this.width - 1] as number;
    const cells = hasTotalLabel(bytes, first, ends, this.width) ? cellsOf(bytes, first, end) : undefined;
    if (cells?.some(numbersOf)) {
      this.#addCandidate({ line, cells });
      return;
    }
    const sums = this.between.at(-1) as ColumnSums;
    for (let column = 0, from = first; column < this.width; column++) {
      const to = ends[column] as number;
      if (to > from) sums.addField(column, bytes, from, to);
      from = to + 1;
    }
    if (end - first > this.#previous.length) this.#previous = Buffer.allocUnsafe(2 * (end - first));
    this.#previousLength = bytes.copy(this.#previous, 0, first, end);
    if (this.#leading.length > 0) for (const row of this.#leading.splice(0)) this.#describe(row);
  }

  #addCandidate(row: Labelled): void {
    if (this.between.length * this.width > MOST_CANDIDATE_CELLS) {
      this.overflowLine = row.line;
      return;
    }
    this.between.push(new ColumnSums(this.width));
    if (this.#previousLength < 0) this.#leading.push(row);
    else this.#describe(row);
  }

  #describe(row: Labelled): void {
    this.rows.push(candidateOf(row, cellsOf(this.#previous, 0, this.#previousLength)));
  }
}

/** Whether a row in the spool's form has a cell that matches `TOTAL_LABEL`. */
function hasTotalLabel(bytes: Buffer, first: number, ends: Int32Array, width: number): boolean {
  for (let column = 0, from = first; column < width; column++) {
    const to = ends[column] as number;
    if (isTotalLabel(bytes, from, to)) return true;
    from = to + 1;
  }
  return false;
}

/** `beside` is the nearest row of data. A subtotal repeats what its group's rows have in common, or leaves it out. */
function candidateOf({ line, cells }: Labelled, beside: readonly string[]): Candidate {
  const positions = [...cells.keys()];
  const textAt = (at: number): string => cells[at] ?? "";
  const labels = positions.filter((at) => TOTAL_LABEL.test(textAt(at)));
  const labelAt = labels.find((at) => CLOSING_LABEL.test(textAt(at))) ?? labels[0] ?? 0;
  const label = textAt(labelAt);
  const numbers = positions.filter((at) => numbersOf(textAt(at)));
  const isOwn = (at: number): boolean => textAt(at) !== beside[at];
  const isGap = (at: number): boolean => isMissing(textAt(at)) || /^(all|\*)$/i.test(textAt(at));
  const hasGap = positions.some((at) => isGap(at) && !isMissing(beside[at] ?? "") && isOwn(at));
  const hasOwnText = positions.some((at) => isOwn(at) && !isGap(at) && !labels.includes(at) && !numbers.includes(at));
  const kind = BARE_LABEL.test(label) ? "bare" : CLOSING_LABEL.test(label) ? "closing" : "opening";
  const looksLikeTotal = SUBTOTAL_LABEL.test(label) || (!hasOwnText && (hasGap || kind !== "opening"));
  // The third of some numbered rows has the sum of the first two.
  const isSerial = (at: number): boolean =>
    textAt(at) === "3" && beside[at] === "2" && (at < labelAt || !looksLikeTotal);
  return {
    line,
    cells,
    label,
    amounts: numbers.filter((at) => !isSerial(at)),
    ownNumbers: numbers.filter(isOwn),
    form: `${labelAt} ${kind} ${looksLikeTotal}`,
    looksLikeTotal,
    hasOwnText,
    hasGap,
  };
}
