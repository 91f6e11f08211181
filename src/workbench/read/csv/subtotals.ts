import type { FileNote } from "../../../domain/file-profile.js";
import { BadFileError, excerpt } from "../bad-file.js";
import type { ScanTarget } from "../scanner.js";
import type { Candidate, Candidates } from "./candidates.js";
import { ColumnSums } from "./column-sums.js";
import { refuseDoubt } from "./doubt.js";
import { BARE_LABEL, SUBTOTAL_LABEL } from "./total-labels.js";

/** How many groups a total is tried against. The whole table is tried too. */
const MOST_NESTED = 64;

/** What the sums show if each subtotal is taken to stand on one side of its group. */
interface Reading {
  /** The rows that have a group's sum, each with how far that is from chance, from 0 to 1. */
  readonly sums: Map<Candidate, number>;
  /** The rows that some subtotal counts, which shows that they are data. */
  readonly counted: Set<Candidate>;
}

/** By default a file with subtotals fails. An older reader's table goes on getting them, with the returned notes. */
export function refuseSubtotals(
  candidates: Candidates,
  lastLine: number,
  { key, hasOlderReader }: ScanTarget,
): FileNote[] {
  const { sums } = bestReading(candidates);
  const forms = provenForms(candidates, sums);
  // A last row by itself is for `Totals` to judge.
  const row = candidates.rows.find((one) => one.line !== lastLine && sums.has(one) && forms.has(one.form));
  if (!row) return [];
  const doubt = {
    what: "a row has the sum of the rows beside it, as a subtotal does",
    row: excerpt(row.cells.join(", ")),
    nextStep: "Set `fileOptions.subtotals` to `skip` to leave such rows out, or to `keep` if they are data.",
  };
  return [refuseDoubt(doubt, { key, line: row.line }, hasOlderReader)];
}

/** The lines that `subtotals: skip` leaves out. Fails for a row that is labelled as they are, but doesn't add up. */
export function subtotalLines(candidates: Candidates, key: string): Set<number> {
  const { rows, overflowLine } = candidates;
  if (overflowLine !== undefined) {
    const problem = `more than ${rows.length} rows are labelled as totals, which is too many to check`;
    throw new BadFileError({ key, line: overflowLine }, problem, "Split the file, or export it without subtotals.");
  }
  const { sums, counted } = bestReading(candidates);
  const forms = provenForms(candidates, sums);
  const subtotals = rows.filter((row) => sums.has(row) && (forms.has(row.form) || row.looksLikeTotal));
  const isLikeOne = ({ form, looksLikeTotal }: Candidate): boolean => forms.has(form) || looksLikeTotal;
  const odd = subtotals.length > 0 && rows.find((row) => isLikeOne(row) && !sums.has(row) && !counted.has(row));
  if (odd) {
    throw new BadFileError(
      { key, line: odd.line },
      `the row is labelled as a subtotal, but has no sum of the rows beside it (${excerpt(odd.cells.join(", "))})`,
      "Correct or remove the row, or leave out last rows with `fileOptions.skipFooter`. If all rows are data, set `subtotals` to `keep`.",
    );
  }
  return new Set(subtotals.map(({ line }) => line));
}

/** The forms whose rows add up at least as often as not. Among many rows of a category `Total`, some will by chance. */
function provenForms({ rows }: Candidates, sums: Reading["sums"]): Set<string> {
  const tallies = new Map<string, { evidence: number; misses: Set<string>; repeats: number }>();
  const labelled = new Set(rows.filter((row) => sums.has(row)).map(nameOf));
  for (const row of rows) {
    const tally = tallies.get(row.form) ?? { evidence: 0, misses: new Set(), repeats: 0 };
    tallies.set(row.form, tally);
    tally.evidence += sums.get(row) ?? 0;
    // A name that never adds up counts once, however many rows have it.
    if (!sums.has(row) && labelled.has(nameOf(row))) tally.repeats++;
    else if (!sums.has(row)) tally.misses.add(nameOf(row));
  }
  const proven = [...tallies].filter(([, one]) => one.evidence >= Math.max(1, one.misses.size + one.repeats));
  return new Set(proven.map(([form]) => form));
}

function nameOf({ form, label }: Candidate): string {
  return `${form} ${label}`;
}

/** Subtotals stand below their groups or above them, and a grand total at either end. */
function bestReading({ rows, between, width }: Candidates): Reading {
  const below = readGroups(rows, between, width);
  const above = readGroups(rows.toReversed(), between.toReversed(), width);
  const weight = ({ sums }: Reading): number => [...sums.values()].reduce((all, one) => all + one + 0.1, 0);
  const best = weight(above) > weight(below) ? above : below;
  const others = rows.filter((row) => !best.sums.has(row));
  const data = others.filter((row) => best.counted.has(row) || !row.looksLikeTotal);
  const whole = ColumnSums.of(width, [...between, ...data.map(sumsOf)]);
  for (const row of others.filter((one) => one.looksLikeTotal && !best.counted.has(one))) {
    const evidence = evidenceOf(row, whole);
    if (evidence !== undefined) best.sums.set(row, evidence);
  }
  return best;
}

/** Compares each row with the rows before it: since the last subtotal, since the last candidate, and with earlier groups. */
function readGroups(rows: readonly Candidate[], between: readonly ColumnSums[], width: number): Reading {
  const reading: Reading = { sums: new Map(), counted: new Set() };
  const groups: ColumnSums[] = [];
  let open = new ColumnSums(width);
  let inside: Candidate[] = [];
  for (const [at, row] of rows.entries()) {
    const nearest = between[at] as ColumnSums;
    open.include(nearest);
    const group = ColumnSums.of(width, [open]);
    let evidence = evidenceOf(row, group);
    let depth = 0;
    const mayNest = row.looksLikeTotal || (inside.length === 0 && nearest.isEmpty);
    while (evidence === undefined && mayNest && depth < Math.min(groups.length, MOST_NESTED)) {
      group.include(groups.at(-++depth) as ColumnSums);
      evidence = evidenceOf(row, group);
    }
    if (evidence !== undefined) {
      for (const one of inside) reading.counted.add(one);
      groups.splice(groups.length - depth, depth, group);
    } else if (inside.length > 0) {
      evidence = evidenceOf(row, nearest);
      if (evidence !== undefined) groups.push(nearest);
    }
    if (evidence === undefined) {
      open.include(sumsOf(row));
      inside.push(row);
    } else {
      reading.sums.set(row, evidence);
      [open, inside] = [new ColumnSums(width), []];
    }
  }
  return reading;
}

/** Undefined unless the row has the group's sums. One is enough if it looks like a total, since others may be averages. */
function evidenceOf(row: Candidate, group: ColumnSums): number | undefined {
  const summed = row.amounts.filter((at) => group.isSum(at, row.cells[at] ?? ""));
  const isComplete = row.ownNumbers.every((at) => summed.includes(at));
  const addends = summed.map((at) => group.addends(at));
  const most = Math.max(0, ...addends);
  if (summed.length === 0 || group.isEmpty) return undefined;
  // A copy of one number, or a 0, is a sum only if no other number contradicts that.
  if (most < 2)
    return isComplete || (row.hasGap && row.looksLikeTotal && most > 0) ? most * evidenceOfCopy(row) : undefined;
  if (!isComplete && !row.looksLikeTotal) return undefined;
  return row.hasOwnText && !row.looksLikeTotal && addends.reduce((a, b) => a + b) === 2 ? 0.5 : 1;
}

/** A category `Total` often has the number of the row beside it. `North total` does so for a group of one row. */
function evidenceOfCopy({ label, looksLikeTotal }: Candidate): number {
  if (SUBTOTAL_LABEL.test(label)) return 1;
  return looksLikeTotal && !BARE_LABEL.test(label) ? 0.5 : 0;
}

function sumsOf({ cells }: Candidate): ColumnSums {
  const sums = new ColumnSums(cells.length);
  for (const [at, cell] of cells.entries()) sums.addCell(at, cell);
  return sums;
}
