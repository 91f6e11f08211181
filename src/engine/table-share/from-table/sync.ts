import { type Column, sqlType } from "../../../domain/column-type.js";
import type { Generation } from "../../../domain/generation.js";
import { columnNamed, isAdded, LOADED_COLUMN, unify } from "../../../domain/schema.js";
import { commonColumns, type Rows, rowsIn, save, without } from "../../../workbench/rows.js";
import { identifier } from "../../../workbench/sql.js";
import { applyToLive, recordUnchanged } from "../apply.js";
import { refuseConflicts } from "../conflict.js";
import type { TableRun } from "../table-run.js";
import { advance, windowDigest, windowStart } from "./position.js";
import type { SourceTable } from "./source-table.js";

const SHAPED = ["json", "list", "struct", "map"];

/** Reads from the cursor on, or everything if there is none, and delivers what the share doesn't have. */
export async function syncFromTable(run: TableRun, source: SourceTable, live: Generation): Promise<void> {
  const { job, attempt } = run;
  const { definition } = attempt.order;
  const window = await source.read(definition, await windowStart(job, definition, live));
  if ((await windowDigest(job, definition, window)) === live.position.digest) {
    return recordUnchanged(run, live, [window], {});
  }

  const base = live.columns.filter((column) => !isAdded(column));
  const { columns, conflicts } = unify(base, [window]);
  await refuseConflicts(run, live, conflicts, ({ from }) => from);
  const isPartial = ({ name }: Column): boolean => !columnNamed(base, name) || !columnNamed(window.columns, name);
  const partial = [
    ...new Set([...(live.position.partial ?? []), ...columns.filter(isPartial).map(({ name }) => name)]),
  ];
  const fresh = definition.pattern === "append" ? await undelivered(run, live, window, partial) : window;

  const { path } = await save(await job.bench(), fresh, job.context.now());
  attempt.done.rows = await applyToLive(run, live, {
    columns: [...columns, LOADED_COLUMN],
    parts: [{ path, columns: window.columns }],
    position: await advance(job, definition, window, { columns, position: { ...live.position, partial } }),
  });
}

/** Without keys, a row that is read again is known by its values. Equal rows are counted, so true repeats arrive. */
async function undelivered(
  { job, target, attempt }: TableRun,
  live: Generation,
  window: Rows,
  partial: readonly string[],
): Promise<Rows> {
  const bench = await job.bench();
  const common = commonColumns(window.columns, live.columns);
  const cursor = columnNamed(common, attempt.order.definition.cursor ?? "");
  const values = cursor && { columns: [cursor], from: `(SELECT DISTINCT ${typed(cursor)} FROM ${window.from})` };
  const match = values && { columns: values.columns, path: (await save(bench, values)).path };
  const held = await rowsIn(bench, await target.scan(live, "rows", { match }), live.columns);

  const unmatched = without(window, held, common, "once");
  // The share has NULL where a column was added later, and may spell nested values in its own way.
  const isPartial = (column: Column): boolean => partial.some((name) => columnNamed([column], name));
  const steady = common.filter((column) => !isPartial(column) && !SHAPED.includes(column.type.kind));
  return steady.length === common.length
    ? unmatched
    : without(unmatched, without(held, window, common, "once"), steady, "once");
}

function typed({ name, type }: Column): string {
  return `CAST(${identifier(name)} AS ${sqlType(type)}) AS ${identifier(name)}`;
}
