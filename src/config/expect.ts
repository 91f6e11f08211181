import { type Expectations, isJudged } from "../domain/expectations.js";
import type { Checker } from "./checker.js";
import { deliversRows, type Route } from "./config.js";
import type { Path } from "./yaml-file.js";

/** Checks `expect` against what the entity delivers. */
export function checkExpectations(expect: Expectations, route: Route, at: Path, checker: Checker): void {
  if (!deliversRows(route)) {
    const message =
      "A file share gets files byte for byte, so their rows aren't read. Add export: { format: parquet } to deliver rows, or remove this.";
    if (expect.notNull?.length) checker.error([...at, "notNull"], message);
    if (expect.minRows) checker.error([...at, "minRows"], message);
    return;
  }
  // An error here would hold back the withdrawal of that column.
  for (const [index, name] of (expect.notNull ?? []).entries()) {
    if (!isJudged(route.definition, name))
      checker.warn(
        [...at, "notNull", index],
        "The share doesn't get this column's values, so it isn't checked. Correct or remove it.",
      );
  }
}
