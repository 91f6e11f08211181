import { type Entry, withTerms } from "../../../domain/contents.js";
import { type Definition, isKeyed } from "../../../domain/definition.js";
import { namesMissing } from "../../../domain/entitlement.js";
import type { Generation } from "../../../domain/generation.js";
import { quoted } from "../../../domain/phrases.js";
import { type Extent, NOTHING } from "../../../domain/plan.js";
import { decidable } from "../../../domain/retention.js";
import { columnNamed, isAdded } from "../../../domain/schema.js";
import { extentOf } from "../../../workbench/rows/measures.js";
import { commonColumns, unpaired } from "../../../workbench/rows/pairing.js";
import { both, kept, matchOf, type Rows, where, within } from "../../../workbench/rows/rows.js";
import { isShown, keysOf, shown, undeleted } from "../../../workbench/rows/winners.js";
import { entryRows, isFrom, narrowedTo } from "../../archive/entry-rows.js";
import { isKnownAdmitted } from "../../archive/lost-rows.js";
import type { Workspace } from "../../entity/job-parts.js";
import { winnersIn } from "../../schema/file-rows.js";
import { notFrozenSql } from "../rows/frozen-rows.js";
import type { KeptHistory } from "../rows/kept-history.js";
import { expiredCondition, type Held, isComparable, missingRows, verdictsOn } from "./missing-rows.js";
import { sliceColumnName } from "./position.js";
import { ageNames, type Comparing, type Presence } from "./presence.js";
import type { TableSourceContext } from "./source-table.js";
import { keptCondition } from "./verdict-rule.js";

/** The share's rows that the source lacks: `fresh` expired ones, those that a backfill has `alreadyKept`, and `deleted` ones. */
export interface ExpiredRows {
  readonly fresh: Extent;
  readonly alreadyKept: Extent;
  readonly deleted: Extent;
  /** Whether the `fresh` rows may as well have been deleted. */
  readonly isUndecided: boolean;
  /** The missing rows that `where` now excludes, which are no loss. Absent if which are missing is unknown. */
  readonly excluded?: Extent;
  readonly obstacle?: string;
  /** The expired winners themselves, shown or not. */
  readonly rows: Rows;
}

/** The generation to search for expired rows, and what says which of those are no loss. */
export interface ExpiryQuery extends Comparing {
  readonly adopting: boolean;
  /** Frozen rows are carried forward, so they are no loss. */
  readonly freezes: boolean;
  /** The generation that a rollback restores. Its rows stay, so they are no loss. */
  readonly previous?: Generation;
}

export type ExpirySearch = TableSourceContext & ExpiryQuery;

/** Sorts the live rows that the source lacks, less those that are frozen or that a rollback restores. */
export async function expiredRows(search: ExpirySearch, presence: Presence): Promise<ExpiredRows> {
  const { job, table, live, previous } = search;
  const { column } = presence;
  const bench = await job.bench();
  const held = { ...live, entries: await table.entries(live) };
  const counts = search.freezes ? notFrozenSql(job, sliceColumnName(job, live.definition), live.columns) : "true";
  const all = await missingRows(job, held, presence);
  const verdicts = await verdictsOn(job, held, presence, all);
  const isExpired = expiredCondition(held, presence, verdicts);
  const missing = previous ? await notRestored(search, previous, presence, where(all, counts)) : where(all, counts);

  // Rows that `where` excludes are no loss. A condition on a column that the rows lack is ignored.
  const filter = decidable(live, search.current.where);
  const isShared = isKnownAdmitted(held.entries, filter, missing.columns, job.windows.at);
  const wasKept = keptCondition(live, held.entries);
  const extent = async (condition: string): Promise<Extent> =>
    all.rows === 0
      ? NOTHING
      : extentOf(bench, where(shown(missing, live.definition), condition), column, job.transfer.timezone);
  const isKnown = isComparable(held, presence);
  const [name = ""] = [...ageNames(job, search), ...live.definition.primaryKeys];
  return {
    fresh: await extent(`${isShared} AND ${isExpired} AND NOT ${wasKept}`),
    alreadyKept: await extent(`${isShared} AND ${wasKept}`),
    deleted: await extent(`${isShared} AND NOT ${isExpired}`),
    isUndecided: verdicts.verdict === "undecided",
    excluded:
      isKnown && Object.keys(filter).length > 0
        ? { ...(await extent(`NOT ${isShared}`)), from: null, to: null }
        : undefined,
    obstacle: isKnown
      ? undefined
      : `${quoted(name)} can't be compared with the source, so which rows it still has is unknown`,
    rows: where(missing, isExpired),
  };
}

/** The expired rows and tombstones, and the rows that had lost to them, for a new generation that keeps them. */
export async function expiredHistory(
  { job, table, live, current }: ExpirySearch,
  { rows }: ExpiredRows,
): Promise<KeptHistory> {
  const entries = await table.entries(live);
  const winners = where(
    rows,
    `${isShown(live.definition, rows.columns)} OR NOT ${isFrom(unrankable(entries, current))}`,
  );
  const history = await withLosers(job, { ...live, entries }, winners);
  return {
    entries: withTerms(await narrowedTo(job, entries, history), (terms) => ({ ...terms, kept: true })),
    from: live,
  };
}

/** Some winners, and the rows that have lost to them since their keys were last deleted. */
export async function withLosers(job: Workspace, { definition, columns, entries }: Held, winners: Rows): Promise<Rows> {
  const keys = keysOf(definition, columns);
  if (keys.length === 0) return winners;
  const all = await entryRows(job, entries, columns, definition);
  return undeleted(within(all, await matchOf(await job.bench(), winners, keys)), definition);
}

/**
 * The entries of other tenants' keys that lack a column by which `definition` ranks rows. A key that one of them has won is
 * left out of kept history, or the rows that it had beaten would come back.
 */
function unrankable(entries: readonly Entry[], { pattern, primaryKeys, cursor }: Definition): Entry[] {
  const ranking = isKeyed(pattern) ? [...primaryKeys, ...(cursor === null ? [] : [cursor])] : [];
  return entries.filter(({ terms: { keysOnly } }) => keysOnly && namesMissing(ranking, keysOnly).length > 0);
}

/** Those of the `missing` rows that the previous generation doesn't have too. */
async function notRestored(
  search: ExpirySearch,
  previous: Generation,
  { column }: Presence,
  missing: Rows,
): Promise<Rows> {
  const { job, live } = search;
  const bench = await job.bench();
  const common = commonColumns(live.columns, previous.columns).filter((one) => !isAdded(one));
  // A backfill may have given a row other values, and it is still the row that the previous generation has.
  const keys = isKeyed(live.definition.pattern) ? live.definition.primaryKeys : [];
  const identity = [...keys, ...(column ? [column.name] : [])].flatMap((name) => columnNamed(common, name) ?? []);
  const pairings = [{ on: common }, ...(identity.length > 0 ? [{ on: identity }] : [])];
  const all = await winnersIn(search, previous);
  const restored = await kept(bench, identity.length > 0 ? within(all, await matchOf(bench, missing, identity)) : all);
  const part = (rows: Rows, { definition }: Generation, shows: boolean): Rows =>
    where(rows, `(${isShown(definition, rows.columns)}) = ${shows}`);
  const left = (shows: boolean): Promise<Rows> =>
    unpaired(bench, part(missing, live, shows), part(restored, previous, shows), pairings);
  return kept(bench, both(await left(true), await left(false)));
}
