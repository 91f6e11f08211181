import { FILE, LOADED_AT } from "../../../domain/added-columns.js";
import type { Generation } from "../../../domain/generation.js";
import { columnNamed, LOADED_COLUMN } from "../../../domain/schema.js";
import { without } from "../../../workbench/rows/pairing.js";
import { eachPart, everything, type Held, keysOf, type Revision } from "../../../workbench/rows/revision.js";
import { matchOf, where } from "../../../workbench/rows/rows.js";
import { stampOf, type TableContext } from "../../pipeline/rows.js";

function stampSql(displaced: Generation): string {
  return `make_timestamptz(${Math.round(stampOf(displaced) * 1000)})`;
}

/** What is left in the table of the rows that took a displaced generation's place. */
export async function writtenOver(
  { job, table }: TableContext,
  live: Generation,
  displaced: Generation,
): Promise<Held> {
  const stamp = { columns: [LOADED_COLUMN], from: `(SELECT ${stampSql(displaced)} AS ${LOADED_AT})` };
  return table.held(live, live.columns, { match: await matchOf(await job.bench(), stamp, stamp.columns) });
}

/**
 * The rows that go and come to take a revision back. Keys or files that a sync has delivered since stay as they are.
 */
export async function reversal(run: TableContext, live: Generation, displaced: Generation): Promise<Revision> {
  const { job, table } = run;
  const { columns } = live;
  const saved = await table.held(displaced, columns);
  const gone = await writtenOver(run, live, displaced);
  const keys = keysOf(live.definition, columns);
  const unit = keys.length > 0 ? keys : [columnNamed(columns, FILE) ?? []].flat();
  if (unit.length === 0) return { gone, come: saved };

  const match = await matchOf(await job.bench(), everything(saved), unit);
  const later = where(everything(await table.held(live, columns, { match })), `${LOADED_AT} > ${stampSql(displaced)}`);
  return { gone, come: eachPart(saved, (part) => without(part, later, unit, "all")) };
}
