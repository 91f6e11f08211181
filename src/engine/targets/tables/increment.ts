import type { Change } from "../../../../state/intents.js";
import { FILE } from "../../../domain/added-columns.js";
import { afterChange, type ContentsChange, type Entry, withStatus, withTerms } from "../../../domain/contents.js";
import { changedFields, type Definition, isKeyed } from "../../../domain/definition.js";
import { hasName, isSelected } from "../../../domain/entitlement.js";
import type { Generation } from "../../../domain/generation.js";
import { isEmpty } from "../../../domain/plan.js";
import { mixedData } from "../../../domain/reasons.js";
import {
  deselectedDetails,
  excludedColumns,
  hiddenColumns,
  type Layout,
  layoutAfter,
  sharedColumns,
  wholeColumns,
} from "../../../domain/retention.js";
import { columnNamed, ID_COLUMN, isAdded } from "../../../domain/schema.js";
import { rowShrinkage } from "../../../domain/shrink.js";
import type { Column } from "../../../domain/type-model.js";
import type { Batch, Match } from "../../../ports/table-share.js";
import { DELETED, ROW_IDENTITY } from "../../../workbench/rows/archived-rows.js";
import { columnDefinitions } from "../../../workbench/rows/conform.js";
import { without } from "../../../workbench/rows/pairing.js";
import { type Revision, stamped, withoutLoadTime } from "../../../workbench/rows/revision.js";
import { both, kept, matchOf, noRows, type Rows, rowsIn, under, where, within } from "../../../workbench/rows/rows.js";
import { checkRankable, keysOf, shown, tombstones, winnersOf } from "../../../workbench/rows/winners.js";
import { entryRows, isFrom, winnersAmong } from "../../archive/entry-rows.js";
import type { Attempt } from "../../pipeline/attempt.js";
import type { Increment, UnchangedTable } from "../../pipeline/rows.js";
import { checkNamedColumns } from "../../schema/named-columns.js";
import { addressOf } from "./address.js";
import { checkKeys, emptyBatch, insertionInto } from "./batches.js";
import { changedCounts } from "./changed-counts.js";
import type { CheckedRows, TableWrite } from "./checked.js";
import { schemaEvents } from "./schema-events.js";
import { isUnconcerned } from "./unconcerned.js";

/** What a change to the contents does to the rows that are shown. */
interface Effect {
  /** The rows that the share has, and that the batch removes. */
  readonly gone: Rows;
  readonly come: Rows;
  /** How many of the rows that go go by a delete flag or by `where`. The shrink guard passes over those, and not over deleted rows. */
  readonly flagged: number;
}

/** Works out from the archive what a sync changes, and makes one batch of that. It doesn't read the share. */
export async function checkIncrement(write: TableWrite, increment: Increment): Promise<CheckedRows> {
  const { job, table, attempt } = write;
  const { definition } = attempt.spec;
  const { live, forecast, columns, read, files, position = live.position } = increment;
  checkNamedColumns(attempt, columns);
  const layout = layoutAfter(live, definition, columns);
  // The rows that the table has when it gains `_freshet_id` have NULL there.
  const gainsIds = live.withheld.length === 0 && layout.withheld.length > 0;
  const withoutIds = gainsIds ? withTerms(await table.entries(live), (terms) => ({ ...terms, withoutId: true })) : [];
  const effect = await effectOf(write, increment, layout);
  const { inserts, flagged } = effect ?? { inserts: emptyBatch(live, layout), flagged: 0 };
  const overwrites =
    definition.pattern === "overwrite" && increment.change.add.length + increment.change.remove.length > 0;
  const removed = overwrites ? live.rows : (effect?.removed ?? 0);
  const rowsAfter = live.rows - removed + inserts.rows;
  const size = rowShrinkage({ before: live.rows, after: rowsAfter, flagged }, forecast);
  const measured = {
    size,
    forecast,
    counts: {
      rows: inserts.rows + flagged + forecast.deleted.rows,
      ...increment.counts,
      ...(rowIdentity(definition, layout) !== ROW_IDENTITY && { rows: inserts.rows + flagged }),
    },
  };
  const isIdle = removed + inserts.rows + inserts.changes.length === 0;
  const entries = [...withoutIds, ...changedEntries(write, live, increment.change), ...(increment.stored ?? [])];
  const found = files?.evidence ?? increment.evidence ?? [];
  const rebuilt = movesBaseline(attempt, live, read);
  const mixed = mixedData(live.definition, definition, files?.newlySelected ?? 0);
  // Even without new rows the cursor moves, past rows that the baseline's `where` might have admitted.
  const used =
    files || increment.change.add.length > 0 || !isIdle
      ? mixed
      : mixed.filter((one) => "field" in one && one.field === "where");
  const change: Change = {
    generation: live.id,
    update: { ...layout, rows: rowsAfter, position, ...(rebuilt && { definition }) },
    replaces: rebuilt ? ["ledger", "evidence"] : definition.pattern === "overwrite" ? ["ledger"] : [],
    evidence: rebuilt ? [] : [...used, ...found],
    events: schemaEvents(live.columns, columns),
    overwrites,
    forgets: files !== undefined,
    erase: !isEmpty(forecast.excluded),
  };
  const pending = { ...measured, change, records: files?.records, entries };
  if (!effect || (isIdle && !(overwrites && !files))) return { ...pending, kind: "state", isIdle: true };
  if (definition.pattern === "merge")
    await checkKeys(await job.bench(), inserts, definition, await table.entries(live));
  const isUnaddressed =
    !overwrites && removed > 0 && !isKeyed(definition.pattern) && !(await removesWholeFiles(write, increment));
  const batch: Batch = isUnaddressed
    ? await rewriting(write, increment, layout, effect)
    : { ...inserts, remove: overwrites ? "all" : await removal(write, inserts.columns, effect, removed) };
  await table.share.exports?.check(table.name, batch);
  const eraseDeleted = table.share.storage?.eraseDeleted && removed > 0 && (await deletesRows(write, layout, effect));
  const sliceCounts = definition.pattern === "overwrite" ? undefined : await changedCounts(job, live, effect);
  const gone = overwrites ? "all" : removed > 0 ? effect.gone : undefined;
  return {
    ...pending,
    change: { ...change, eraseDeleted, sliceCounts },
    kind: "batch",
    batch,
    added: inserts.rows,
    shown: { gone, come: effect.come },
  };
}

/** Whether any of the rows that a sync removes has no successor. Without keys, a changed row can't be told from a deleted one. */
async function deletesRows({ job, attempt }: TableWrite, layout: Layout, { gone, come }: Effect): Promise<boolean> {
  const { definition } = attempt.spec;
  if (!isKeyed(definition.pattern)) return true;
  const keys = keysOf(definition, wholeColumns(layout));
  return (await (await job.bench()).count(without(under(gone, keys), under(come, keys), keys, "all").from)) > 0;
}

/** A change's effect, with a batch of the rows that come. Undefined if it is known to have none, without a query. */
async function effectOf(
  write: TableWrite,
  increment: Increment,
  layout: Layout,
): Promise<(Effect & { readonly inserts: Batch; readonly removed: number }) | undefined> {
  const { live } = increment;
  if (emptyBatch(live, layout).changes.length === 0 && (await isUnconcerned(write, increment))) return undefined;
  const bench = await write.job.bench();
  const effect = await (isKeyed(write.attempt.spec.definition.pattern) ? keyedEffect : plainEffect)(
    write,
    increment,
    layout,
  );
  return {
    ...effect,
    inserts: await insertionInto(bench, live, layout, effect.come),
    removed: await bench.count(effect.gone.from),
  };
}

/** Without keys, an entry's rows are shown or not whatever the other entries hold. */
async function plainEffect(write: TableWrite, increment: Increment, layout: Layout): Promise<Effect> {
  const { job, attempt } = write;
  const { change } = increment;
  const { definition } = attempt.spec;
  const shownOf = async (entries: readonly Entry[]): Promise<Rows> =>
    shown(await entryRows(job, entries, wholeColumns(layout)), definition);
  const [gone, come] = [
    await shownOf(definition.pattern === "overwrite" ? [] : change.remove),
    await shownOf(change.add),
  ];
  const identity = rowIdentity(definition, layout);
  if (identity === ROW_IDENTITY || !(await removesWholeFiles(write, increment))) return { gone, come, flagged: 0 };
  return {
    gone: await kept(await job.bench(), without(gone, come, identity, "all")),
    come: without(come, gone, identity, "all"),
    flagged: 0,
  };
}

/** The columns in which a row that goes and one that comes are the same row. A snapshot's row may be the last one's. */
function rowIdentity({ snapshots }: Definition, layout: Layout): readonly Column[] {
  return snapshots.length > 0 && hasName(layout.withheld, FILE) ? withoutLoadTime(sharedColumns(layout)) : ROW_IDENTITY;
}

/** Picks the winners of the keys that the change touches, before it and after. A key is rewritten if its shown rows differ. */
async function keyedEffect(write: TableWrite, increment: Increment, layout: Layout): Promise<Effect> {
  const { live, change } = increment;
  const { job, table, attempt } = write;
  const { definition } = attempt.spec;
  const bench = await job.bench();
  const columns = wholeColumns(layout);
  const keys = keysOf(definition, columns);
  const entries = [...(await table.entries(live)), ...change.add];
  const former = await formerWinners(write, live, layout);
  const read = under(await entryRows(job, [...change.add, ...change.remove], keys), keys);
  const touched = await matchOf(bench, former ? both(read, under(former.replaced, keys)) : read, keys);
  const all =
    (await withArchived(write, increment, columns, touched)) ?? (await entryRows(job, entries, columns, definition));
  const rows = await kept(bench, within(all, touched));
  const remaining = where(rows, `NOT ${isFrom(change.remove)}`);
  await checkRankable(bench, definition, remaining, where(rows, isFrom(change.add)));
  const winners = await kept(bench, winnersOf(remaining, definition, entries));
  const earlier = former
    ? without(rows, without(rows, former.all, ROW_IDENTITY, "all"), ROW_IDENTITY, "all")
    : winnersOf(where(rows, `NOT ${isFrom(change.add)}`), definition, entries);
  const before = await kept(bench, shown(earlier, definition));
  const after = shown(winners, definition);
  const identity = rowIdentity(definition, layout);
  const differing = both(without(before, after, identity, "all"), without(after, before, identity, "all"));
  const changed = await matchOf(bench, differing, keys);
  if (changed.rows === 0) return { gone: noRows(rows), come: noRows(rows), flagged: 0 };
  const gone = await kept(bench, within(before, changed));
  const flags = where(tombstones(winners, definition), `NOT ${DELETED}`);
  const unflagged = gone.rows > 0 ? await bench.count(without(gone, flags, keys, "all").from) : 0;
  return {
    gone,
    come: stamped(within(after, changed), job.now(), `NOT ${isFrom(change.add)}`),
    flagged: gone.rows - unflagged,
  };
}

/** The added rows with those that the source has found in the archive. Undefined unless they are all that the `touched` keys have. */
async function withArchived(
  { job, attempt }: TableWrite,
  { archived, change }: Increment,
  columns: readonly Column[],
  touched: Match,
): Promise<Rows | undefined> {
  if (!archived) return undefined;
  const bench = await job.bench();
  const added = await entryRows(job, change.add, columns, attempt.spec.definition);
  if (columnDefinitions(added.columns) !== columnDefinitions(archived.rows.columns)) return undefined;
  const keysIn = ({ path, columns }: Match): Promise<Rows> => rowsIn(bench, [path], columns);
  const others = without(await keysIn(touched), await keysIn(archived.keys), touched.columns, "all");
  return (await bench.count(others.from)) === 0 ? both(archived.rows, added) : undefined;
}

/**
 * A hash of their values decides between a source table's rows that rank alike, so other columns may give other winners.
 * If the columns change, this gives `all` the winners under the live ones, and those that are `replaced` under the new.
 */
async function formerWinners(
  { job, table, attempt }: TableWrite,
  live: Generation,
  layout: Layout,
): Promise<Readonly<Record<"all" | "replaced", Rows>> | undefined> {
  const isSame = columnDefinitions(live.columns) === columnDefinitions(layout.columns);
  if (isSame || columnNamed(layout.columns, FILE)) return undefined;
  const { definition } = attempt.spec;
  const entries = await table.entries(live);
  const winnersUnder = async ({ columns }: Layout): Promise<Rows> =>
    under(await winnersAmong(job, entries, { definition, columns }), [
      ...keysOf(definition, layout.columns),
      ...ROW_IDENTITY,
    ]);
  const all = await kept(await job.bench(), await winnersUnder(live));
  return { all, replaced: without(all, await winnersUnder(layout), ROW_IDENTITY, "all") };
}

/** What a sync's batch removes. By key, that is any row with a key that it writes, so that no key is ever doubled. */
async function removal(
  { job, attempt }: TableWrite,
  shared: readonly Column[],
  { gone, come }: Revision,
  count: number,
): Promise<Match | undefined> {
  const { definition } = attempt.spec;
  const keys = keysOf(definition, shared);
  const bench = await job.bench();
  if (keys.length > 0 && keys.length === definition.primaryKeys.length)
    return matchOf(bench, both(under(gone, keys), under(come, keys)), keys);
  const byFile = isKeyed(definition.pattern) ? undefined : columnNamed(shared, FILE);
  return count > 0 ? matchOf(bench, gone, [byFile ?? ID_COLUMN]) : undefined;
}

/** Whether the rows that go are all the rows of some files. An undo may leave a part that a range backfill has replaced. */
async function removesWholeFiles({ table }: TableWrite, { live, columns, change }: Increment): Promise<boolean> {
  if (!columnNamed(columns, FILE)) return false;
  const files = new Set(change.remove.flatMap(({ file }) => file ?? []));
  return afterChange(await table.entries(live, files), { add: [], remove: change.remove }).length === 0;
}

/** The batch for rows that neither keys nor files pick out. It writes again those that stay and share an address with one that goes. */
async function rewriting(
  { job, table, attempt }: TableWrite,
  { live, change }: Increment,
  layout: Layout,
  { gone, come }: Revision,
): Promise<Batch> {
  const { definition } = attempt.spec;
  const bench = await job.bench();
  const remove = await matchOf(bench, gone, addressOf(job, definition, sharedColumns(layout)));
  const others = afterChange(await table.entries(live), { add: [], remove: change.remove });
  const staying = within(shown(await entryRows(job, others, wholeColumns(layout)), definition), remove);
  return { ...(await insertionInto(bench, live, layout, both(staying, come))), remove };
}

/** The entries that a sync's commit stores. What it replaces stays for `undo`, in place of what that had replaced. */
function changedEntries({ job, attempt }: TableWrite, live: Generation, { add, remove }: ContentsChange): Entry[] {
  const contents = job.state.contents(live.id);
  const isWhole = attempt.spec.definition.pattern === "overwrite";
  const older =
    remove.length === 0
      ? []
      : isWhole || add.some(({ terms }) => terms.snapshot)
        ? contents.list("replaced")
        : contents.ofFiles(new Set(remove.flatMap(({ file }) => file ?? [])), "replaced");
  const ended = { status: "replaced", endedAt: job.now(), endedBy: attempt.id } as const;
  const files = new Set(remove.map(({ file }) => file));
  const added = add.map((entry) => ({ ...entry, replaces: isWhole ? files.size > 0 : files.has(entry.file) }));
  return [...withStatus(older, "removed"), ...remove.map((entry) => ({ ...entry, ...ended })), ...added];
}

/** What the state records of a sync that has found the table to be as it should be. Undefined if there is nothing. */
export function unchangedTable(attempt: Attempt, { live, columns, position }: UnchangedTable): Change | undefined {
  const [generation, update] = [live.id, position && { position }];
  if (attempt.snapshot.reasons.length === 0 || !movesBaseline(attempt, live, columns))
    return update && { generation, update };
  return { generation, update: { ...update, definition: attempt.spec.definition }, replaces: ["evidence"] };
}

/**
 * Whether a sync makes its definition the baseline, as a backfill would. An `overwrite` sync does, since it has read
 * everything, unless the table keeps a column that it should drop, or withholds one that is selected.
 */
function movesBaseline({ spec, snapshot }: Attempt, live: Generation, read: readonly Column[] | undefined): boolean {
  if (spec.definition.pattern !== "overwrite" || changedFields(spec.definition, snapshot.definition).length > 0) {
    return false;
  }
  const { definition } = spec;
  const hidden = hiddenColumns(live);
  const isWithheld = ({ name }: Column): boolean => hasName(hidden, name);
  const unwanted = [...excludedColumns(live, definition), ...deselectedDetails(live, definition)];
  if (unwanted.length > 0 || hidden.some((name) => isSelected(definition, name))) return false;
  return (
    !read || live.columns.every((column) => isAdded(column) || isWithheld(column) || columnNamed(read, column.name))
  );
}
