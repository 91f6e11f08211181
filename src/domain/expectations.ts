import { offering } from "./advice.js";
import type { Definition } from "./definition.js";
import { isSelected } from "./entitlement.js";
import { maskOf } from "./masks.js";
import { stepFor } from "./next-step.js";
import { counted, listed, quoted } from "./phrases.js";
import type { Blocker } from "./plan.js";
import type { Names } from "./run.js";

/** An entity's `expect`. None of it is part of the definition. */
export interface Expectations {
  readonly notNull?: readonly string[];
  readonly minRows?: number;
  /** In milliseconds. */
  readonly newDataEvery?: number | "never";
}

/** The rows of a delivery that have NULL in one column. */
export interface NullRows {
  readonly column: string;
  readonly rows: number;
  /** Some of the files that they came from, and how many those are in all. A source table has none. */
  readonly files: readonly string[];
  readonly fileCount: number;
}

/** Whether a delivery can be blocked by a check. */
export function hasChecks({ notNull = [], minRows = 0 }: Expectations): boolean {
  return notNull.length > 0 || minRows > 0;
}

/** Whether `notNull` judges a column. It passes over one whose values the customer doesn't get in any form. */
export function isJudged(definition: Definition, column: string): boolean {
  return isSelected(definition, column) && maskOf(definition.mask, column) !== "null";
}

/** A sentence for each check that a delivery fails. They quote no value. */
export function failedChecks({ minRows = 0 }: Expectations, rowsAfter: number, nulls: readonly NullRows[]): string[] {
  const ofNulls = nulls.map(({ column, rows, files, fileCount }) => {
    const origin = files.length > 0 ? `, from ${listed(files, fileCount)}` : "";
    return `expect.notNull: ${quoted(column)} would be NULL in ${counted(rows, "row")}${origin}.`;
  });
  const size = `the table would have ${counted(rowsAfter, "row")}, and needs ${minRows.toLocaleString("en-US")}`;
  return [...ofNulls, ...(rowsAfter < minRows ? [`expect.minRows: ${size}.`] : [])];
}

export function checkBlocker(names: Names, failures: readonly string[], nulls: readonly NullRows[]): Blocker {
  const ways = nulls.some(({ fileCount }) => fileCount > 0)
    ? "Correct or remove the file, leave it out with a ! glob, or change expect"
    : "Correct the source, or change expect";
  const words = `${failures.join(" ")} None of it was delivered. ${ways}, and run again.`;
  const steps = [stepFor(names, { action: "run" }), stepFor(names, { action: "edit", setting: "expect" })];
  return { code: "check", ...offering(words, ...steps) };
}
