import type { TimeHistogram } from "../../src/domain/bound.js";
import type { Span } from "../../src/domain/contents.js";
import type { Column } from "../../src/domain/type-model.js";
import { asHistogram, QUARTER_SECONDS, type Quarter } from "../../src/workbench/rows/histogram.js";
import { bounded } from "../../src/workbench/sql/conditions.js";
import type { HeldColumn } from "./catalog.js";
import { compared, inUtc, requireColumn } from "./expressions.js";
import type { Session } from "./session.js";

/** The histogram of a column of a table or a view. */
export async function histogram(
  session: Session,
  table: string,
  held: readonly HeldColumn[],
  column: Column,
  span?: Span,
): Promise<TimeHistogram> {
  const moment = inUtc(requireColumn(held, column.name));
  // TIME_SLICE can slice by minutes only a TIMESTAMP_NTZ.
  const slice = `TIME_SLICE(CAST(${moment} AS TIMESTAMP_NTZ(9)), ${QUARTER_SECONDS / 60}, 'MINUTE')`;
  const within = span ? ` WHERE ${bounded(span, (bound, operator) => compared(held, operator, bound))}` : "";
  const quarters: Quarter[] = [];
  await session.stream(
    `SELECT CAST(DATE_PART(EPOCH_SECOND, ${slice}) AS VARCHAR), CAST(COUNT(*) AS VARCHAR) FROM ${table}${within} GROUP BY 1`,
    ([start, n]) => {
      if (start && n) quarters.push({ start, n });
    },
  );
  return asHistogram(quarters);
}
