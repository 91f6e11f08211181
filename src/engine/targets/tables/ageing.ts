import { ROW_ID } from "../../../domain/added-columns.js";
import type { Entry } from "../../../domain/contents.js";
import { movedBy, windowLength } from "../../../domain/criteria.js";
import { isKeyed } from "../../../domain/definition.js";
import type { Generation } from "../../../domain/generation.js";
import type { LedgerRecord } from "../../../domain/ledger.js";
import { sharedColumns, wholeColumns } from "../../../domain/retention.js";
import { columnNamed, FILE_COLUMN } from "../../../domain/schema.js";
import { QUARTER_HOUR } from "../../../domain/slices.js";
import { type Column, isMoment } from "../../../domain/type-model.js";
import { clockOf } from "../../../domain/where-values.js";
import { isAdmitted } from "../../../workbench/rows/admission.js";
import { ADMITTED, ROW_IDENTITY } from "../../../workbench/rows/archived-rows.js";
import { without } from "../../../workbench/rows/pairing.js";
import type { Revision } from "../../../workbench/rows/revision.js";
import { both, kept, matchOf, type Rows, where, within } from "../../../workbench/rows/rows.js";
import { keysOf, shown, winnersOf } from "../../../workbench/rows/winners.js";
import { identifier } from "../../../workbench/sql/sql.js";
import { entryRows } from "../../archive/entry-rows.js";
import type { Job } from "../../entity/job.js";
import type { Ageing, PendingCommit } from "../../pipeline/target.js";
import { type LiveWindows, liveWindows } from "../../plan/window-due.js";
import { rowsByFile } from "../../schema/file-rows.js";
import { addressOf } from "./address.js";
import { insertionInto } from "./batches.js";
import { changedCounts } from "./changed-counts.js";
import { batchCommit } from "./shadow.js";
import type { ShareTable } from "./share-table.js";

type Windows = LiveWindows["windows"];

/** Works out from the archive what moving a table's windows to the job's `target` does. It reads neither source nor share. */
export async function planAgeing(job: Job, table: ShareTable, live: Generation): Promise<Ageing> {
  const { at, target } = job.windows;
  const { windows, basis, quiet } = liveWindows(job.state, live, target);
  if (windows.length === 0 || quiet || at === target) return { quiet };
  const { definition } = live;
  const bench = await job.bench();
  const entries = await table.entries(live);
  const until = await firstDeparture(job, live, entries, windows);
  if (at < target && target <= until) return { quiet: { basis, until } };

  const columns = wholeColumns(live);
  const keys = keysOf(definition, columns);
  const [was, is] = [
    await entryRows(job, entries, columns, definition, at),
    await entryRows(job, entries, columns, definition, target),
  ];
  // A clock that has been put back admits rows again.
  const isInside = windows.map(([name, window]) => isAdmitted({ [name]: window }, columns, Math.max(at, target)));
  const crossing = where(at < target ? was : is, `${ADMITTED} AND NOT (${isInside.join(" AND ")})`);
  const address = ageingAddress(job, live, windows);
  const touched = await matchOf(bench, crossing, keys.length > 0 ? keys : address);
  const shownOf = (rows: Rows): ReturnType<typeof kept> =>
    kept(bench, shown(winnersOf(within(rows, touched), definition, entries), definition));
  const [before, after] = [await shownOf(was), await shownOf(is)];
  const gone = await kept(bench, without(before, after, ROW_IDENTITY, "all"));
  const come = await kept(bench, without(after, before, ROW_IDENTITY, "all"));
  if (gone.rows + come.rows === 0) return {};

  async function prepare(): Promise<PendingCommit> {
    const remove = await matchOf(bench, both(gone, come), address);
    const batch = { ...(await insertionInto(bench, live, live, within(after, remove))), remove };
    await table.share.exports?.check(table.name, batch);
    const change = {
      generation: live.id,
      update: { rows: live.rows - gone.rows + come.rows },
      windowsAt: target,
      sliceCounts: await changedCounts(job, live, { gone, come }),
    };
    return batchCommit(table, batch, { change, records: await recounted(job, live, { gone, come }) }, { gone, come });
  }
  return { change: { removed: gone.rows, added: come.rows, prepare } };
}

/** An instant up to which no admitted row ages out. It reads only the columns that `where` names. */
async function firstDeparture(
  job: Job,
  live: Generation,
  entries: readonly Entry[],
  windows: Windows,
): Promise<number> {
  const known = windows.flatMap(([name, window]) => {
    const column = columnNamed(live.columns, name);
    return column && isMoment(column.type) ? [{ column, window }] : [];
  });
  const lowest = known.map(({ column: { name } }) => {
    const value = identifier(name);
    return `CAST(epoch_ms(min(${value}) FILTER (isfinite(${value}))) AS DOUBLE)`;
  });
  const { from } = where(await entryRows(job, entries, live.columns), ADMITTED);
  const [row] = await (await job.bench()).query<{ oldest: (number | null)[] }>(
    `SELECT [${lowest.join(", ")}] AS oldest FROM ${from}`,
  );
  const departures = known.flatMap(({ column: { type }, window }, at) => {
    const earliest = row?.oldest[at];
    if (earliest == null) return [];
    const oldest = Math.min(earliest, job.windows.target) - 1;
    const isInstant = window.timezone === undefined || (type.kind === "timestamp" && type.zoned);
    // Clocks change only at whole quarters of an hour, so the start of a wall-clock time's quarter is never too late.
    const instant = isInstant
      ? oldest
      : clockOf(window.timezone).instantOf(Math.floor(oldest / QUARTER_HOUR) * QUARTER_HOUR) - 1;
    // Around a change of the clock, the earlier of the two is never too late.
    return Math.min(instant + windowLength(window), movedBy(window, instant, 1));
  });
  return Math.min(Number.MAX_SAFE_INTEGER, ...departures);
}

/** The share's columns by which the rows that age out are removed. Without keys, their own dates single them out best. */
function ageingAddress(job: Job, live: Generation, windows: Windows): Column[] {
  const shared = sharedColumns(live);
  const usual = addressOf(job, live.definition, shared);
  if (isKeyed(live.definition.pattern)) return usual;
  // Not every share holds nanoseconds.
  const isExact = ({ type }: Column): boolean =>
    type.kind === "date" || (type.kind === "timestamp" && type.unit === "us");
  const dated = windows.flatMap(([name]) => columnNamed(shared, name) ?? []).find(isExact);
  const best = dated ?? columnNamed(shared, ROW_ID);
  return best ? [best] : usual;
}

/** The ledger records whose counts change. Only without keys do those count just the rows that are shown. */
async function recounted(job: Job, live: Generation, { gone, come }: Revision): Promise<LedgerRecord[]> {
  if (isKeyed(live.definition.pattern) || !columnNamed(live.columns, FILE_COLUMN.name)) return [];
  const [out, into] = [await rowsByFile(job, gone), await rowsByFile(job, come)];
  return [...new Set([...out.keys(), ...into.keys()])].flatMap((key) => {
    const record = job.state.ledger(live.id).get(key);
    return record ? { ...record, rows: Math.max(0, record.rows - (out.get(key) ?? 0) + (into.get(key) ?? 0)) } : [];
  });
}
