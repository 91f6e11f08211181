import type { FileNote } from "../../../domain/file-profile.js";
import { excerpt } from "../bad-file.js";
import { isMissing } from "../values/missing.js";
import { ColumnSums, numbersOf } from "./column-sums.js";
import type { Doubt } from "./doubt.js";
import { BARE_LABEL, LONG_LABEL } from "./total-labels.js";

export const TOTALS_NOTE: FileNote = {
  topic: "totals",
  text: "Its last row has the totals of the rows above, and was left out. Set `fileOptions.skipFooter` to 1 to confirm that, or to 0 if it is data.",
  improvement: "An earlier release delivered rows of totals as data. A backfill would leave them out.",
};

/**
 * Whether a table's last row needs `Totals` to judge it: it has their label, or only numbers after its first cell.
 * `startsOddly` says that this cell is unlike those of all the rows above.
 */
export function mayBeTotals(cells: readonly string[], startsOddly: boolean): boolean {
  const label = cells.find((cell) => cell.trim() !== "")?.trim();
  if (cells.length < 2 || label === undefined) return false;
  return (
    LONG_LABEL.test(label) ||
    BARE_LABEL.test(label) ||
    (startsOddly && cells.slice(1).every((cell) => isMissing(cell) || numbersOf(cell)))
  );
}

/** Adds up a table's columns, to tell a last row of totals from data. */
export class Totals {
  readonly #sums: ColumnSums;
  /** The positions of the columns that have a number. */
  readonly #numeric = new Set<number>();
  /** The labels of totals that rows have, each after its column's position. */
  readonly #labels = new Set<string>();

  constructor(width: number) {
    this.#sums = new ColumnSums(width);
  }

  /** Adds a row that is above the last. */
  add(cells: readonly string[]): void {
    for (const [at, cell] of cells.entries()) {
      this.#sums.addCell(at, cell);
      if (numbersOf(cell)) this.#numeric.add(at);
      else if (BARE_LABEL.test(cell.trim())) this.#labels.add(`${at} ${cell}`);
    }
  }

  /** Whether the last row, which `mayBeTotals`, is one of totals, or the doubt if the sums don't decide that. */
  judge(cells: readonly string[]): boolean | Doubt {
    const labelAt = cells.findIndex((cell) => cell.trim() !== "");
    const label = cells[labelAt] ?? "";
    const addends = cells.flatMap((cell, at) => (this.#sums.isSum(at, cell) ? this.#sums.addends(at) : []));
    const doubt = {
      what: "the last row may be a row of totals",
      row: excerpt(cells.join(", ")),
      nextStep: "Set `fileOptions.skipFooter` to the number of last lines that aren't data, or to 0 if all are.",
    };
    if (!BARE_LABEL.test(label.trim())) {
      // Any row may have the sum of two values by chance, so that counts only beside another sign.
      const hasSign = LONG_LABEL.test(label) || cells.slice(1).some((cell) => cell.trim() === "");
      return addends.some((count) => count >= (hasSign ? 2 : 3)) && doubt;
    }
    // A label that other rows have too is a value of its column.
    if (this.#numeric.size === 0 || this.#labels.has(`${labelAt} ${label}`)) return false;
    if (addends.some((count) => count > 0)) return this.#labels.size === 0 || doubt;
    const hasOtherText = cells.some(
      (cell, at) => at > labelAt && !isMissing(cell) && !/^=/.test(cell) && !numbersOf(cell),
    );
    return (!hasOtherText || this.#numeric.has(labelAt)) && doubt;
  }
}
