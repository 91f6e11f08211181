import type { Spread } from "../../src/domain/bound.js";
import type { ColumnType } from "../../src/domain/column-type.js";
import { asSpread, QUARTER_SECONDS, type Quarter } from "../../src/workbench/spread.js";
import { ordered } from "./bounds.js";
import type { Session } from "./session.js";
import type { Field } from "./source-types.js";

/** Of a field of `from`, which is a table as `held`. */
export async function spread(session: Session, from: string, field: Field, type: ColumnType): Promise<Spread> {
  const moment = ordered(field, type);
  // The division would round a distant year's last microsecond up, into the next quarter.
  const whole = type.kind === "date" ? moment : `date_trunc('minute', ${moment})`;
  const start = `CAST(floor(extract(epoch FROM ${whole}) / ${QUARTER_SECONDS}) AS bigint) * ${QUARTER_SECONDS}`;
  return asSpread(
    await session.query<Quarter>(
      `SELECT ${start} AS start, count(*) AS n FROM ${from} WHERE isfinite(${moment}) GROUP BY 1 ORDER BY 1`,
    ),
  );
}
