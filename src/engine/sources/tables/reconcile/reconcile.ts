import { afterChange, type Entry, withStatus, withTerms } from "../../../../domain/contents.js";
import { isKeyed } from "../../../../domain/definition.js";
import type { Generation, Position } from "../../../../domain/generation.js";
import { type Extent, NOTHING } from "../../../../domain/plan.js";
import type { Evidence } from "../../../../domain/reasons.js";
import { columnNamed, overridesOf } from "../../../../domain/schema.js";
import { columnNames } from "../../../../workbench/rows/conform.js";
import { extentOf } from "../../../../workbench/rows/measures.js";
import { without } from "../../../../workbench/rows/pairing.js";
import { both, kept, matchOf, type Rows, under, within } from "../../../../workbench/rows/rows.js";
import { shown } from "../../../../workbench/rows/winners.js";
import { archiveRows } from "../../../archive/entry-rows.js";
import type { KeyedRows, TableUpdate } from "../../../pipeline/rows.js";
import { bucketKeyOf } from "../hashing.js";
import { reconcilingPeers } from "../peers.js";
import { cursorAfter, cursorOf, highestOf, sliceColumnName, valuesTag, windowStart } from "../position.js";
import { digestWith, entriesTag, RowHashes, storedColumns } from "../row-hashes.js";
import type { SourceRun } from "../source-table.js";
import type { TableRead } from "../table-read.js";
import { type Screened, withoutUndone, withoutUndoneDeletions } from "../undone-rows.js";
import { widenedFor } from "../widening.js";
import { appendedChanges, withoutHiddenCopies } from "./appended.js";
import { type Compared, isNewlySelected } from "./compared.js";
import { changedKeys, readLogged } from "./logged.js";
import { mergedChanges } from "./merged.js";

/** The entries that bring the contents to the source's rows, and what goes with them. */
interface Delivered extends Pick<Screened, "isHeld" | "undone"> {
  readonly add: readonly Entry[];
  /** Live entries that lose rows which aren't shown, as they are to be stored. */
  readonly reduced?: readonly Entry[];
  readonly deleted: Extent;
  readonly leavesOut?: boolean;
  readonly archived?: KeyedRows;
  readonly evidence: readonly Evidence[];
  readonly position: Pick<Position, "missing" | "partial">;
}

/**
 * Compares the whole source table with the hashes that the generation has of it, reads the rows that may differ, and
 * archives what the contents lack. Without usable hashes it reads every row. Under `changes: log` it reads the keys that
 * the log names instead, if it can.
 */
export async function reconcile(run: SourceRun, live: Generation, basis: string): Promise<TableUpdate> {
  const { job, table, attempt } = run;
  const { definition } = attempt.spec;
  const before = live.position.reconciled;
  const contents = job.state.contents(live.id);
  // Only a whole read shows whether the source still has the undone rows.
  const usable = before?.basis === basis && contents.list("undone").length === 0 ? RowHashes.of(job, live) : undefined;
  const read = await readChanged(run, live, usable);
  const { picked, keys, token, readToken, position: log } = read.extract;
  // Following the log proves nothing about the rows that it doesn't name.
  const at = keys && before ? before.at : read.extract.at;
  const known = (picked || keys) && usable;
  if (before && known?.later.length === 0 && (keys ? keys.rows === 0 : picked?.isEmpty)) {
    const position = { ...live.position, reconciled: { ...before, at, token, readToken, log } };
    return { kind: "none", unchanged: { live, columns: read.own.columns, position } };
  }

  const bench = await job.bench();
  const widened = await widenedFor(run, live, read.own);
  const { change, ...differing } = await differences(run, widened, read, known);
  const compared = { ...differing, live: widened, read, start: await windowStart(job, definition, live) };
  const deliver = isKeyed(definition.pattern) ? merge : append;
  const { add, reduced = [], undone, isHeld, deleted, evidence, ...found } = await deliver(run, compared);

  const digest = await digestWith(bench, change, known?.digest);
  const hashes = isHeld ? [] : await (known ? known.with(change, digest.rows) : read.archiveHashes(change));
  const remove = reduced.filter(({ status }) => status === "removed");
  const entries = entriesTag(afterChange(await table.entries(live), { add: [...add, ...hashes], remove }));
  const cursor = await cursorAfter(
    job,
    definition,
    read.valuesOf(cursorOf(definition) ?? ""),
    highestOf(definition, widened),
  );
  const takesAll = !found.leavesOut && contents.list("undone").length === 0 && !widened.position.outdatedUpTo;
  const isExact = takesAll && (!known || before?.isExact === true);
  const advanced = {
    ...(cursor && { cursor }),
    values: valuesTag(definition),
    reconciled: { at, basis, token, readToken, isExact, digest, entries, log },
  };
  return {
    kind: "increment",
    live,
    forecast: { ...run.forecast, deleted },
    columns: widened.columns,
    read: read.own.columns,
    change: { add, remove: [] },
    archived: found.archived,
    stored: [...undone, ...reduced, ...withStatus(contents.list("hashes"), "removed"), ...hashes],
    evidence,
    position: { ...widened.position, ...found.position, digest: undefined, ...(!isHeld && advanced) },
  };
}

/** Reads every row of the keys that may differ from the `known` hashes, or more. */
async function readChanged(run: SourceRun, live: Generation, known: RowHashes | undefined): Promise<TableRead> {
  const { job, source, attempt } = run;
  const { definition } = attempt.spec;
  const options = { live, hashed: true, peers: reconcilingPeers(job, attempt.spec) };
  const read = (await readLogged(run, options, known)) ?? (await source.readNeeded(definition, { ...options, known }));
  const { picked, keys } = read.extract;
  // The source hashes a key as it spells it, and `columns` may make one key of several spellings.
  const isConverted = bucketKeyOf(definition, overridesOf(definition)).length > 0;
  const hasSomeRows = keys ? keys.rows > 0 : picked?.isEmpty === false;
  if (!known || !isConverted || !hasSomeRows) return read;
  const isSplit = await known.splitsKeys(read.hashes(storedColumns(job, definition, read.own.columns)));
  return isSplit ? source.readNeeded(definition, options) : read;
}

/** Which keys' rows differ from the `known` ones, and the change to the hashes. */
async function differences(
  { job }: SourceRun,
  live: Generation,
  read: TableRead,
  known: RowHashes | undefined,
): Promise<Pick<Compared, "touched" | "rows" | "present"> & { readonly change: Rows }> {
  const columns = storedColumns(job, live.definition, live.columns);
  const hashes = read.hashes(columns);
  const { picked } = read.extract;
  if (!known) return { touched: undefined, rows: read.all, present: hashes, change: hashes };
  const bench = await job.bench();
  const before = await known.rows(columns);
  const key = bucketKeyOf(live.definition, live.columns);
  const keys = picked ? undefined : await changedKeys(job, read, key);
  const change = await kept(bench, await (keys ? known.changeAt(hashes, keys) : known.changeTo(hashes, picked)));
  const touched = await matchOf(bench, both(under(change, key), await known.laterKeys(key)), key);
  return { touched, rows: await kept(bench, within(read.all, touched)), present: both(before, change), change };
}

async function append(run: SourceRun, compared: Compared): Promise<Delivered> {
  const { job, attempt } = run;
  const { live, read } = compared;
  const { rows: lacked, hidden, changed, leavesOut } = await appendedChanges(run, compared);
  const { rows, isHeld, undone } = await withoutUndone(run, live, lacked);
  return {
    add: await read.archive(rows, { loadedAt: job.now(), addedBy: attempt.id }),
    reduced: await withoutHiddenCopies(run, live, hidden, rows),
    isHeld,
    undone,
    deleted: NOTHING,
    leavesOut,
    evidence: changed > 0 ? [{ code: "rowsChanged", rows: changed }] : [],
    position: {},
  };
}

async function merge(run: SourceRun, compared: Compared): Promise<Delivered> {
  const { job, attempt } = run;
  const { live, read } = compared;
  const { definition } = attempt.spec;
  const bench = await job.bench();
  const changes = await mergedChanges(run, compared);
  const news = await withoutUndone(run, live, changes.rows);
  const gone = await withoutUndoneDeletions(run, live, changes.deleted);
  const keys = changes.lowered.columns;
  const lowered = without(changes.lowered, without(changes.lowered, news.rows, keys, "all"), keys, "all");
  const ended = `(SELECT DISTINCT ${columnNames(keys)} FROM ${both(under(gone.rows, keys), lowered).from} ORDER BY ALL)`;
  const origin = { loadedAt: job.now(), addedBy: attempt.id };
  // The deletions come first, since they end only the rows that are older than they are.
  const deletions = await archiveRows(job, { columns: keys, from: ended }, { ...origin, where: definition.where });
  const age = columnNamed(live.columns, sliceColumnName(job, definition) ?? "");
  // A column that is new in the source has been filled in the older rows too.
  const isPartial = (name: string): boolean => {
    const column = columnNamed(read.own.columns, name);
    return (
      !column || isNewlySelected(live, column) || changes.missing !== undefined || live.position.keptUpTo !== undefined
    );
  };
  return {
    add: [
      ...withTerms(deletions, (terms) => ({ ...terms, keysOnly: terms.columns, deleted: true })),
      ...(await read.archive(news.rows, origin)),
    ],
    isHeld: news.isHeld || gone.isHeld,
    undone: [...news.undone, ...gone.undone],
    deleted:
      deletions.length > 0 ? await extentOf(bench, shown(gone.rows, definition), age, job.transfer.timezone) : NOTHING,
    archived: changes.archived,
    evidence: [],
    position: { missing: changes.missing, partial: live.position.partial?.filter(isPartial) },
  };
}
