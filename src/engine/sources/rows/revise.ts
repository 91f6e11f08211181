import { FILE } from "../../../domain/added-columns.js";
import { afterChange, type ContentsChange, type Entry, joinChanges } from "../../../domain/contents.js";
import type { Definition } from "../../../domain/definition.js";
import type { Generation } from "../../../domain/generation.js";
import { wholeColumns } from "../../../domain/retention.js";
import { columnNamed, ID_COLUMN } from "../../../domain/schema.js";
import { type Column, isShaped } from "../../../domain/type-model.js";
import type { Match } from "../../../ports/table-share.js";
import { digestOf } from "../../../workbench/rows/measures.js";
import { without } from "../../../workbench/rows/pairing.js";
import { type Revision, revisionBetween, withoutLoadTime } from "../../../workbench/rows/revision.js";
import { both, kept, matchOf, noRows, type Rows, under, where, within } from "../../../workbench/rows/rows.js";
import { checkRankable, keysOf, shown, tombstones, winnersOf } from "../../../workbench/rows/winners.js";
import { entryRows, isFrom } from "../../archive/entry-rows.js";
import type { Workspace } from "../../entity/job-parts.js";
import type { RevisedRows, TableContext } from "../../pipeline/rows.js";

/** A change to the contents, and the part of the share that is to be brought to what they then give. */
export interface Revisal {
  readonly definition: Definition;
  readonly live: Generation;
  /** The table's columns afterwards. */
  readonly columns: readonly Column[];
  readonly change: ContentsChange;
  /** Picks the part's rows, from the share's or the archive's. Under primary keys, the part is all rows of their keys. */
  scope(rows: Rows): Rows;
  /** Some of the share's rows, among which are all that are in scope. */
  readonly held: Rows;
  /** Some of the live entries, among which are all with rows in scope. Default: all. */
  readonly entries?: readonly Entry[];
  /** Gives a further change, for the keys whose winners the change takes out and doesn't replace. */
  others?(search: KeySearch): Promise<ContentsChange>;
}

/** Keys whose winners only the source can tell. `entries` are the contents after the change so far. */
export interface KeySearch extends Pick<Revisal, "live" | "columns"> {
  readonly keys: Match;
  readonly entries: readonly Entry[];
}

/** A part's rows: as the share has them, as the contents gave them, and as they will give them. */
interface Sides {
  readonly change: ContentsChange;
  readonly held: Rows;
  readonly before: Rows;
  readonly after: Rows;
  /** The winners afterwards that aren't shown. */
  readonly tombstones?: Rows;
}

/** Works out the rows that the share must lose and gain in one part. */
export async function revise(context: TableContext, revisal: Revisal): Promise<RevisedRows> {
  return revisionOf(context, revisal, await sidesOf(context, revisal));
}

/**
 * `revise` for a comparison. `found` has the rows that differ in the columns `compared`. The revision has those, and any
 * that only get another `_freshet_id`.
 */
export async function auditedRevision(
  context: TableContext,
  revisal: Revisal & { readonly compared: readonly Column[] },
): Promise<RevisedRows & { readonly found: Revision }> {
  const bench = await context.job.bench();
  const { change, held, after } = await sidesOf(context, revisal);
  const sides = { gone: held, come: after };
  const found = await revisionBetween(bench, sides, revisal.compared);
  const hasIds = revisal.live.withheld.length > 0;
  return {
    found,
    ...(hasIds ? await revisionBetween(bench, sides, [...revisal.compared, ID_COLUMN]) : found),
    change,
    flagged: 0,
  };
}

async function sidesOf({ job, table }: TableContext, revisal: Revisal): Promise<Sides> {
  const { definition, live, scope } = revisal;
  const bench = await job.bench();
  const columns = wholeColumns({ ...live, columns: revisal.columns });
  const keys = keysOf(definition, columns);
  const entries = (keys.length === 0 && revisal.entries) || (await table.entries(live));
  const rowsOf = (some: readonly Entry[]): Promise<Rows> => entryRows(job, some, columns, definition);
  const visible = (winners: Rows): Rows => under(shown(winners, definition), columns);
  const [old, changed] = [await rowsOf(entries), await rowsOf(afterChange(entries, revisal.change))];
  const held = scope(revisal.held);
  if (keys.length === 0)
    return { change: revisal.change, held, before: visible(scope(old)), after: visible(scope(changed)) };

  const touched = [scope(old), scope(changed), held].map((rows) => under(rows, keys));
  const match = await matchOf(bench, touched.reduce(both), keys);
  const before = await kept(bench, winnersOf(within(old, match), definition));
  const change = await withOthers(job, revisal, { entries, before, candidates: within(changed, match) });
  const candidates = within(change === revisal.change ? changed : await rowsOf(afterChange(entries, change)), match);
  await checkRankable(bench, definition, candidates, where(candidates, isFrom(change.add)));
  const winners = await kept(bench, winnersOf(candidates, definition));
  const own = [visible(before), visible(winners), held].map((rows) => under(rows, keys));
  return {
    change,
    held: await table.inShare(live, revisal.columns, { match: await matchOf(bench, own.reduce(both), keys) }),
    before: visible(before),
    after: visible(winners),
    tombstones: tombstones(winners, definition),
  };
}

/** The change, with what `others` adds for the keys whose winner goes and that no new row wins. */
async function withOthers(
  job: Workspace,
  { definition, live, columns, change, scope, others }: Revisal,
  {
    entries,
    before,
    candidates,
  }: { readonly entries: readonly Entry[]; readonly before: Rows; readonly candidates: Rows },
): Promise<ContentsChange> {
  if (!others || change.remove.length === 0) return change;
  const keys = keysOf(definition, columns);
  const leaving = where(scope(before), isFrom(change.remove));
  const renewed = where(scope(winnersOf(candidates, definition)), isFrom(change.add));
  // A new row that ranks lower than the one that goes may still lose to a row that the archive lacks.
  const cursor = definition.pattern === "merge" ? columnNamed(columns, definition.cursor ?? "") : undefined;
  const rank = [cursor ?? [], columnNamed(columns, FILE) ?? []].flat();
  const match = await matchOf(await job.bench(), without(leaving, renewed, [...keys, ...rank], "all"), keys);
  if (match.rows === 0) return change;
  const more = await others({ live, columns, keys: match, entries: afterChange(entries, change) });
  return joinChanges(change, more);
}

async function revisionOf({ job, table }: TableContext, { definition }: Revisal, sides: Sides): Promise<RevisedRows> {
  const bench = await job.bench();
  const { change, held, before, after } = sides;
  const compared = withoutLoadTime(held.columns);
  const plain = compared.filter(({ type }) => !table.respellsJson || !isShaped(type));
  // The share's own JSON can't be compared. A row's is taken to be right if the archive has that row unchanged.
  const changed = plain.length < compared.length ? without(after, before, compared, "once") : noRows(after);
  const revision = await revisionBetween(bench, { gone: held, come: without(after, changed, compared, "once") }, plain);
  const buried = sides.tombstones && without(revision.gone, sides.tombstones, keysOf(definition, held.columns), "all");
  const flagged = buried ? (await bench.count(revision.gone.from)) - (await bench.count(buried.from)) : 0;
  const [found, due] = [
    await digestOf(bench, { ...held, columns: plain }),
    await digestOf(bench, under(before, plain)),
  ];
  const intact = { isIntact: found === due, isCountIntact: Number.parseInt(found, 10) === Number.parseInt(due, 10) };
  return { gone: revision.gone, come: await kept(bench, both(revision.come, changed)), change, flagged, ...intact };
}
