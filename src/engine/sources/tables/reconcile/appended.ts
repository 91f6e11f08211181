import type { Entry } from "../../../../domain/contents.js";
import { hasName, isWhereWithin } from "../../../../domain/entitlement.js";
import type { Generation } from "../../../../domain/generation.js";
import { columnNamed } from "../../../../domain/schema.js";
import { type Column, isShaped } from "../../../../domain/type-model.js";
import { admitted, isAdmitted, isAdmittedByAny } from "../../../../workbench/rows/admission.js";
import { ADMITTED, ROW_IDENTITY } from "../../../../workbench/rows/archived-rows.js";
import { commonColumns, unpaired, without } from "../../../../workbench/rows/pairing.js";
import { both, kept, type Rows, where, within } from "../../../../workbench/rows/rows.js";
import { fromBound } from "../../../../workbench/sql/conditions.js";
import { identifier } from "../../../../workbench/sql/sql.js";
import { entryRows, forgetting } from "../../../archive/entry-rows.js";
import type { TableRun } from "../../../pipeline/rows.js";
import { notFrozenSql } from "../../rows/frozen-rows.js";
import { bucketKeyOf } from "../hashing.js";
import { sliceColumnName } from "../position.js";
import { outdatedCondition, undelivered } from "../unarchived.js";
import { keptCondition } from "../verdict-rule.js";
import { type Compared, hiddenByOldWhere, isNewlySelected, newlyAdmitted } from "./compared.js";

/** What an appended table lacks of its source. */
export interface AppendedChanges {
  readonly rows: Rows;
  /** How many delivered rows have other values in the source now. Only a backfill can change them. */
  readonly changed: number;
  /** Whether any row is left out for that reason, shown or not. */
  readonly leavesOut: boolean;
  /** The archived rows that aren't shown, and that may be copies or earlier versions of `rows`. Undefined for none. */
  readonly hidden: Rows | undefined;
}

/**
 * Below the cursor, a row that has taken the place of a delivered one, with the same cursor value, is a new version of it.
 * Adding it would count the row twice.
 */
export async function appendedChanges(
  run: TableRun,
  { live, read, touched, rows: source, start }: Compared,
): Promise<AppendedChanges> {
  const { job, table, attempt } = run;
  const { definition, position } = live;
  const bench = await job.bench();
  const entries = await table.entries(live);
  const all = await entryRows(job, entries, live.columns);
  const archived = await kept(bench, touched ? within(all, touched) : all);
  const isHidden = hiddenByOldWhere(run, live.columns);
  const held = where(archived, `NOT ${isHidden}`);
  const isUnfrozen = notFrozenSql(job, sliceColumnName(job, definition), source.columns);
  const isDue = `${fromBound(start)} OR (${isUnfrozen} AND NOT ${newlyAdmitted(run, live, source.columns)})`;
  const lacked = await kept(bench, await undelivered(run, live, where(source, isDue), held));

  const common = commonColumns(source.columns, live.columns).filter(
    ({ type }) => !table.respellsJson || !isShaped(type),
  );
  const isShown = isAdmitted(attempt.spec.definition.where, source.columns, job.windows.at);
  const partial = common.filter(({ name }) => hasName(position.partial ?? [], name));
  const cursor = columnNamed(common, definition.cursor ?? "");
  const isOld = `NOT coalesce(${fromBound(start)}, false)`;
  const isRead = isAdmittedByAny(read.extract.need.wheres ?? [{}], live.columns);
  const isComparable = `NOT ${keptCondition(live, entries)} AND NOT ${outdatedCondition(live, cursor)}`;
  const always = common.filter((column) => !partial.includes(column));
  /** Of the old rows on one side of `where`: those that are new, and those that are gone, with none in their place. */
  const sideOf = (by: Column, isInSource: string, isHeld: string): { come: Rows; gone: Rows } => {
    const replaced = without(where(held, `${isHeld} AND ${isComparable}`), where(source, isInSource), always, "once");
    const come = where(lacked, `${isOld} AND ${isInSource}`);
    return { come: without(come, replaced, [by], "once"), gone: without(where(replaced, isOld), come, [by], "once") };
  };
  let old: Rows | undefined;
  const hidden = entries.every(({ terms }) => isWhereWithin(attempt.spec.definition.where, terms.where))
    ? []
    : [where(archived, isHidden)];
  if (cursor && lacked.rows > 0 && (await bench.count(where(lacked, isOld).from)) > 0) {
    // The rows that `where` hides mustn't double either, since a revert or kept history may show them. So a row that
    // has moved out of `where` isn't archived again, and one that has moved in takes the place of its hidden version.
    const shown = sideOf(cursor, isShown, ADMITTED);
    const others = sideOf(cursor, `NOT ${isShown}`, `NOT ${ADMITTED} AND ${isRead}`);
    old = both(shown.come, without(others.come, shown.gone, [cursor], "once"));
    hidden.push(others.gone);
  }
  const rows = old ? await kept(bench, both(where(lacked, `NOT (${isOld})`), old)) : lacked;
  const countShown = (some: Rows): Promise<number> => bench.count(where(some, isShown).from);
  const changed = rows.rows < lacked.rows ? (await countShown(lacked)) - (await countShown(rows)) : 0;

  // A column that came later is NULL in the delivered rows, and the source may have filled it.
  const late = partial.filter((column) => !isNewlySelected(live, column));
  const isFilled = `(${isDue}) AND ${isShown} AND (${[...late.map(({ name }) => `${identifier(name)} IS NOT NULL`), "false"].join(" OR ")})`;
  const unequal = without(where(source, isFilled), held, [...always, ...late], "once");
  const filled =
    late.length > 0 ? (await bench.count(unequal.from)) - (await bench.count(where(lacked, isFilled).from)) : 0;
  return {
    rows,
    hidden: hidden.length > 0 ? hidden.reduce((a, b) => both(a, b)) : undefined,
    changed: changed + Math.max(0, filled),
    leavesOut: rows.rows < lacked.rows || filled > 0,
  };
}

/**
 * What a commit stores to forget the hidden copies of the rows that it delivers. A rollback, a revert or kept history
 * would show both.
 */
export async function withoutHiddenCopies(
  { job, table, attempt }: TableRun,
  live: Generation,
  candidates: Rows | undefined,
  delivered: Rows,
): Promise<Entry[]> {
  if (!candidates) return [];
  const { definition } = attempt.spec;
  const entries = await table.entries(live);
  const bench = await job.bench();
  const hidden = await kept(bench, candidates);
  const common = commonColumns(delivered.columns, live.columns);
  // The source may have changed a row since its copy was read.
  const pairings = [{ on: common }, { on: bucketKeyOf(definition, common) }];
  const others = await unpaired(bench, hidden, admitted(delivered, definition.where, job.windows.at), pairings);
  return forgetting(job, entries, await kept(bench, without(hidden, others, ROW_IDENTITY, "all")));
}
