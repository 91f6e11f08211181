import { LOADED_AT } from "../../../domain/added-columns.js";
import {
  afterChange,
  type ContentsChange,
  type Entry,
  withOnlyRows,
  withSelectedColumns,
  withStatus,
  withTerms,
} from "../../../domain/contents.js";
import type { Generation } from "../../../domain/generation.js";
import { Blocked } from "../../../domain/plan.js";
import { wholeColumns, withWithdrawnColumns } from "../../../domain/retention.js";
import { LOADED_COLUMN } from "../../../domain/schema.js";
import { isShaped } from "../../../domain/type-model.js";
import { without } from "../../../workbench/rows/pairing.js";
import { type Revision, revisionBetween, withoutLoadTime } from "../../../workbench/rows/revision.js";
import { both, kept, matchOf, noRows, type Rows, under, within } from "../../../workbench/rows/rows.js";
import { keysOf, shown } from "../../../workbench/rows/winners.js";
import { neededColumns } from "../../archive/demand.js";
import { entryRows, winnersAmong } from "../../archive/entry-rows.js";
import { type RevisedRows, stampOf, type TableContext, type TableRun } from "../../pipeline/rows.js";
import { undecidedBlocker, unmaskedBlocker } from "../../plan/excluded-rows.js";

function stampSql(displaced: Generation): string {
  return `make_timestamptz(${Math.round(stampOf(displaced) * 1000)})`;
}

/** What is left in the share of the rows that took a displaced generation's place. */
export async function writtenOver(
  { job, table }: TableContext,
  live: Generation,
  displaced: Generation,
): Promise<Rows> {
  const stamp = { columns: [LOADED_COLUMN], from: `(SELECT ${stampSql(displaced)} AS ${LOADED_AT})` };
  return table.inShare(live, live.columns, { match: await matchOf(await job.bench(), stamp, stamp.columns) });
}

/**
 * Takes a revision back, in the contents and in the share. Keys or files that a sync has delivered since stay as they
 * are, and nothing comes back that the config excludes. `selects` tells the files that may come back.
 */
export async function reversal(
  run: TableRun,
  live: Generation,
  displaced: Generation,
  selects: (file: string | null) => boolean = () => true,
): Promise<RevisedRows> {
  const { job, table, attempt } = run;
  const { definition } = attempt.spec;
  const blocker = undecidedBlocker(live, definition.where, "rollback") ?? unmaskedBlocker(job, live, definition);
  if (blocker) throw new Blocked(blocker);
  const bench = await job.bench();
  const contents = job.state.contents(displaced.id);
  const [saved, replaced, added] = [await table.entries(displaced), contents.list("replaced"), contents.list("added")];
  const addedIds = new Set(added.map(({ id }) => id));
  const lastId = [...saved, ...replaced, ...added].reduce((last, { id }) => Math.max(last, id), 0);
  const entries = await table.entries(live);
  const later = entries.filter(
    ({ id, loadedAt }) => !addedIds.has(id) && (id > lastId || (loadedAt ?? 0) >= displaced.createdAt + 1),
  );
  const laterFiles = new Set(later.map(({ file }) => file));
  const needed = neededColumns(withWithdrawnColumns(definition, live), job.route);
  const returning = (some: readonly Entry[]): Entry[] =>
    withTerms(
      withStatus(
        some.filter(({ file }) => selects(file) && (file === null || !laterFiles.has(file))),
        "live",
      ),
      (terms) => withSelectedColumns(withOnlyRows(terms, definition.where), needed),
    );
  const change = { add: returning(replaced), remove: entries.filter(({ id }) => addedIds.has(id)) };
  const columns = wholeColumns(live);
  const rowsOf = (some: readonly Entry[]): Promise<Rows> => entryRows(job, some, columns);
  const gone = await writtenOver(run, live, displaced);
  const come = under(shown(await rowsOf(returning(saved)), definition), columns);
  const keys = keysOf(definition, columns);
  if (keys.length === 0) {
    // After an undo, the rows that the revision wrote and took out no longer say what its change of the contents did.
    const isExact = contents.list("undone").length === 0;
    const recorded = isExact ? { gone, come } : undefined;
    return { ...(await plainReversal(run, live, change, recorded)), change, flagged: 0 };
  }

  // Where the contents give a key another winner, the share gets that. For any other key the revision only mended the
  // share, and the rows that it took out come back.
  // An undo has changed its keys since, so the rows that the revision took out say nothing of those.
  const undone = await rowsOf(contents.list("undone"));
  const touched = await matchOf(bench, both(await rowsOf([...change.add, ...change.remove]), undone), keys);
  const shownOf = async (some: readonly Entry[]): Promise<Rows> =>
    under(shown(await winnersAmong(job, some, { definition, columns, keys: touched }), definition), columns);
  const [before, after] = [await shownOf(entries), await kept(bench, await shownOf(afterChange(entries, change)))];
  const differing = await revisionBetween(bench, { gone: before, come: after }, withoutLoadTime(columns));
  const rewon = both(both(differing.gone, differing.come), under(undone, columns));
  const own = both(both(before, after), gone);
  const match = await matchOf(bench, within(own, await matchOf(bench, rewon, keys)), keys);
  // A sync has since settled the keys that it brought, and those that any version of a file which it replaced had.
  const changedIds = new Set([...change.add, ...change.remove].map(({ id }) => id));
  const overtaken = [...replaced, ...added].filter(({ id }) => !changedIds.has(id));
  const synced = await entryRows(job, [...later, ...overtaken], keys);
  const mended = (rows: Rows): Rows => without(without(rows, rewon, keys, "all"), synced, keys, "all");
  return {
    gone: both(await table.inShare(live, live.columns, { match }), mended(gone)),
    come: both(within(after, match), mended(come)),
    change,
    flagged: 0,
  };
}

/**
 * Takes back a revision of a table without keys. `recorded` has the rows that it wrote and took out. The share also
 * loses any other row that the contents no longer give, such as one that `where` has come to exclude.
 */
async function plainReversal(
  { job, table, attempt }: TableRun,
  live: Generation,
  { add, remove }: ContentsChange,
  recorded: Revision | undefined,
): Promise<Revision> {
  const bench = await job.bench();
  const columns = wholeColumns(live);
  const shownOf = async (some: readonly Entry[]): Promise<Rows> =>
    under(shown(await entryRows(job, some, columns), attempt.spec.definition), columns);
  const [before, after] = [await shownOf(remove), await shownOf(add)];
  const exact = withoutLoadTime(columns);
  const { gone, come } = recorded ?? { gone: noRows(before), come: without(after, before, exact, "once") };
  const compared = exact.filter(({ type }) => !table.respellsJson || !isShaped(type));
  const less = (rows: Rows, others: Rows): Rows => without(rows, others, compared, "once");
  const surplus = await kept(bench, less(less(before, gone), less(after, come)));
  if (surplus.rows === 0) return { gone, come };
  const held = await kept(bench, less(await table.inShare(live, live.columns), gone));
  return { gone: both(gone, less(held, less(held, surplus))), come };
}
