import type { TimeHistogram } from "../../src/domain/bound.js";
import type { Span } from "../../src/domain/contents.js";
import type { ColumnType } from "../../src/domain/type-model.js";
import { asHistogram, QUARTER_SECONDS, type Quarter } from "../../src/workbench/rows/histogram.js";
import { bounded } from "../../src/workbench/sql/conditions.js";
import { compared, ordered } from "./bounds.js";
import type { Session } from "./session.js";
import type { SourceColumn } from "./source-types.js";

/** The histogram of a column. `from` is a table with the alias `held`. */
export async function histogram(
  session: Session,
  from: string,
  field: SourceColumn,
  type: ColumnType,
  span?: Span,
): Promise<TimeHistogram> {
  const moment = ordered(field, type);
  // Without truncating, the division would round a distant year's last microsecond up, into the next quarter.
  const whole = type.kind === "date" ? moment : `date_trunc('minute', ${moment})`;
  const within = bounded(span ?? {}, (bound, operator) => compared(field, operator, bound));
  // Exact arithmetic is slow, so it is done for each minute and not for each row.
  const minutes = `SELECT ${whole} AS minute, count(*) AS n FROM ${from} WHERE ${within} GROUP BY 1`;
  const start = `CAST(floor(extract(epoch FROM minute) / ${QUARTER_SECONDS}) AS bigint) * ${QUARTER_SECONDS}`;
  return asHistogram(
    await session.query<Quarter>(
      `SELECT ${start} AS start, sum(n) AS n FROM (${minutes}) AS minutes WHERE isfinite(minute) GROUP BY 1 ORDER BY 1`,
    ),
  );
}
