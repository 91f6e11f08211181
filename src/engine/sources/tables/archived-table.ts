// A backfill that only gives columns other names, or takes a mask off, needs no value that the archive lacks. It takes from
// there the rows that the source's hashes prove unchanged, and reads the others, which gives what reading all of them would.

import { type Entry, wereAskedFor } from "../../../domain/contents.js";
import { changedFields } from "../../../domain/definition.js";
import { namesMissing } from "../../../domain/entitlement.js";
import type { Generation } from "../../../domain/generation.js";
import type { EntitySnapshot, RunSpec } from "../../../domain/run-spec.js";
import { columnNamed } from "../../../domain/schema.js";
import { type Column, foldName } from "../../../domain/type-model.js";
import { DELETED } from "../../../workbench/rows/archived-rows.js";
import { columnNames } from "../../../workbench/rows/conform.js";
import { extreme } from "../../../workbench/rows/measures.js";
import { without } from "../../../workbench/rows/pairing.js";
import {
  both,
  kept,
  matchOf,
  type Rows,
  relabelled,
  under,
  valueRow,
  where,
  within,
} from "../../../workbench/rows/rows.js";
import { COUNT } from "../../../workbench/rows/verdicts.js";
import { ownColumns } from "../../../workbench/rows/winners.js";
import { entryRows, narrowedTo, winnersAmong } from "../../archive/entry-rows.js";
import { bucketKeyOf } from "./hashing.js";
import { wheresOf } from "./need.js";
import { reconcilingPeers } from "./peers.js";
import { cursorOf } from "./position.js";
import { basisOf } from "./reconcile/schedule.js";
import { digestWith, RowHashes, storedColumns } from "./row-hashes.js";
import type { SourceRun, TableSourceContext } from "./source-table.js";
import { needed } from "./table-read.js";
import type { Sought, WholeTable } from "./whole-table.js";

/** A live generation whose archived rows are those that its hashes were taken of. All but `known` is in the backfill's names. */
export interface ArchivedTable {
  readonly live: Generation;
  readonly entries: readonly Entry[];
  readonly known: RowHashes;
  readonly key: readonly Column[];
  readonly hashes: Rows;
  /** The keys of the rows that were delivered after the hashes were taken. */
  readonly laterKeys: Rows;
}

/** The archived table that a full backfill can start from. Undefined if it must read every row. */
export async function archivedTable(
  { job, source, table }: TableSourceContext,
  { live, reasons }: EntitySnapshot,
  { kind, definition }: RunSpec,
): Promise<ArchivedTable | undefined> {
  const isOfShape = reasons.length > 0 && reasons.every(({ code }) => code === "mask" || code === "rename");
  if (kind !== "backfill" || !isOfShape || !live?.archived || job.transfer.backfill.frozenBefore) return undefined;
  if (changedFields(live.definition, definition).some((field) => field !== "mask")) return undefined;
  const stored = job.state.generations.get(live.id);
  const [known, key] = [RowHashes.of(job, stored), bucketKeyOf(definition, live.columns)];
  const { isExact, basis } = stored.position.reconciled ?? {};
  if (!known || !isExact || key.length === 0 || stored.columns.length !== live.columns.length) return undefined;

  const formerName = (name: string): string =>
    stored.columns[live.columns.findIndex((one) => foldName(one.name) === foldName(name))]?.name ?? name;
  const { reading } = job.route;
  const { column } = reading.partition ?? {};
  const partition = column === undefined ? reading.partition : { ...reading.partition, column: formerName(column) };
  const formerly = { route: { ...job.route, reading: { ...reading, partition } }, transfer: job.transfer };
  if (basis !== basisOf(formerly, stored.definition, await source.columns(stored.definition), stored)) return undefined;

  const entries = await table.entries(live);
  const names = ownColumns(live.columns).map(({ name }) => name);
  const isWhole = ({ terms }: Entry): boolean =>
    !(terms.lost || terms.settled || terms.hidden || terms.hasHashes) &&
    (terms.keysOnly !== undefined || namesMissing(names, terms.columns).length === 0);
  if (!entries.every(isWhole) || !wereAskedFor(entries, definition.where)) return undefined;

  const former = (columns: readonly Column[]): Column[] =>
    columns.map((one) => (columnNamed(live.columns, one.name) ? { ...one, name: formerName(one.name) } : one));
  const columns = storedColumns(job, definition, live.columns);
  const hashes = relabelled(await known.rows(former(columns)), columns);
  const archived = {
    live,
    entries,
    known,
    key,
    hashes,
    laterKeys: relabelled(await known.laterKeys(former(key)), key),
  };
  return definition.pattern === "merge" || (await hasSameCounts(job, archived)) ? archived : undefined;
}

/** How many rows the source had of each key, when the hashes were taken. */
function countsIn({ key, hashes }: ArchivedTable): Rows {
  const total = `CAST(sum(${COUNT.name}) AS BIGINT)`;
  return {
    columns: [...key, COUNT],
    from: `(SELECT ${columnNames(key)}, ${total} AS ${COUNT.name} FROM ${hashes.from} GROUP BY ALL HAVING ${total} > 0)`,
  };
}

/**
 * An `append` keeps the rows that the source has lost. Where one has the cursor value of others, nothing says which it is.
 * An erased row has a hash and isn't archived, so it could make up the count for a lost one.
 */
async function hasSameCounts(job: SourceRun["job"], archived: ArchivedTable): Promise<boolean> {
  if (job.archive.screen) return false;
  const { key, entries, laterKeys } = archived;
  const expected = without(countsIn(archived), laterKeys, key, "all");
  const { from } = await entryRows(job, entries, key);
  const held = {
    ...expected,
    from: `(SELECT ${columnNames(key)}, count(*) AS ${COUNT.name} FROM ${from} GROUP BY ALL)`,
  };
  return (await (await job.bench()).count(without(expected, held, expected.columns, "all").from)) === 0;
}

/** Brings an archived table to the source's present rows, in one snapshot. */
export async function readDifferences(run: SourceRun, archived: ArchivedTable, sought: Sought): Promise<WholeTable> {
  const { job, source, attempt } = run;
  const { definition } = attempt.spec;
  const { live, key, known, laterKeys } = archived;
  const bench = await job.bench();
  const peers = reconcilingPeers(job, attempt.spec);
  const read = await source.readNeeded(definition, {
    hashed: true,
    known,
    also: sought.names,
    peers,
    mustBeLatest: true,
  });
  const { picked, at, token, readToken, position: log } = read.extract;
  const before = await RowHashes.inEntries(job, await read.archiveHashes(archived.hashes), key);
  const change = await kept(bench, await before.changeTo(read.hashes(archived.hashes.columns), picked));
  const touched = await kept(bench, both(under(change, key), laterKeys));

  const keys = await matchOf(bench, without(countsIn(archived), touched, key, "all"), key);
  const winners = await winnersAmong(job, archived.entries, { definition, columns: live.columns, keys });
  const unchanged = await narrowedTo(job, archived.entries, where(winners, `NOT ${DELETED}`));
  const origin = { loadedAt: job.now(), addedBy: attempt.id };
  const entries = [
    ...unchanged.map(({ chunk, terms: { kept: _kept, ...terms } }) =>
      job.archive.newEntry({ ...origin, chunk, terms }),
    ),
    ...(await read.archive(within(read.all, await matchOf(bench, touched, key)), origin)),
  ];

  const { columns } = read.own;
  const rows = under(await entryRows(job, entries, columns), columns);
  const need = await source.need(definition, sought.names);
  const { age } = sought;
  const floor = age && valueRow(age, await source.lowestAfter(read, definition, age));
  const lowest = age && floor && (await extreme(bench, both(under(rows, [age]), floor), "min", age));
  const cursor = columnNamed(columns, cursorOf(definition) ?? "");
  return {
    entries,
    hashes: await before.with(change, (await digestWith(bench, change, before.digest)).rows),
    presence: { column: age, lowest, rows: needed(rows, need), wheres: wheresOf(need) },
    seen: cursor ? under(rows, [cursor]) : rows,
    at,
    token,
    readToken,
    log,
  };
}
