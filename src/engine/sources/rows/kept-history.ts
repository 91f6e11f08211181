import { readsChangeEvents } from "../../../domain/change-events.js";
import { givenName } from "../../../domain/column-renames.js";
import { sqlType } from "../../../domain/column-type.js";
import { type Entry, unhidden, withTerms } from "../../../domain/contents.js";
import { isKeyed } from "../../../domain/definition.js";
import { isSelected } from "../../../domain/entitlement.js";
import { misfitBlocker } from "../../../domain/expired.js";
import type { Generation } from "../../../domain/generation.js";
import { describeLostValues } from "../../../domain/lost-values.js";
import { withoutPartitions } from "../../../domain/partition-folders.js";
import { listed, quoted } from "../../../domain/phrases.js";
import { Blocked, type Blocker } from "../../../domain/plan.js";
import { undecidable } from "../../../domain/retention.js";
import { columnNamed, overridesOf, unify } from "../../../domain/schema.js";
import { identifyingColumns } from "../../../domain/spelling.js";
import type { Column } from "../../../domain/type-model.js";
import { SETTLED } from "../../../workbench/rows/archived-rows.js";
import { isDeletedByFlag } from "../../../workbench/rows/delete-flags.js";
import { fitHistory, type HistoryMisfit } from "../../../workbench/rows/history.js";
import { type Rows, where } from "../../../workbench/rows/rows.js";
import { ownColumns, shown, winnersOf } from "../../../workbench/rows/winners.js";
import { entryRows, rewritten, withHidden } from "../../archive/entry-rows.js";
import { rowCount, withoutReadAgain } from "../../archive/lost-rows.js";
import type { Workspace } from "../../entity/job-parts.js";
import type { GenerationContents, TableRun } from "../../pipeline/rows.js";
import { frozenMisfit } from "../../plan/frozen.js";
import { lackedPartitionColumns, withPartitionValues } from "./partition-history.js";

/** Entries of one generation, to be carried over into another. */
export interface KeptHistory {
  readonly entries: readonly Entry[];
  readonly from: Pick<Generation, "definition" | "columns">;
}

/**
 * Adds expired or frozen rows to a new generation, fitted to its columns. Their winners are picked again, among the rows
 * that had lost too. Throws `Blocked` if they don't fit.
 */
export async function withHistory(
  run: TableRun,
  contents: GenerationContents,
  { entries: offered, from }: KeptHistory,
  kind: "expired" | "frozen" = "expired",
): Promise<GenerationContents> {
  const { job, attempt } = run;
  const { snapshot, spec } = attempt;
  const { definition } = spec;
  if (offered.length === 0) return contents;
  const live = { ...from, entries: snapshot.live ? await run.table.entries(snapshot.live) : [] };
  const given = await withoutReadAgain(job, offered, { live, read: { ...contents, definition } });
  if (given.length === 0) return contents;
  const blockerFor = (obstacle: string): Blocker =>
    kind === "frozen" ? frozenMisfit(obstacle) : misfitBlocker(snapshot, spec, obstacle);
  const refuse = (obstacle: string, withoutValue: string = obstacle): Blocked =>
    new Blocked(blockerFor(obstacle), blockerFor(withoutValue).message);
  const own = ownColumns(from.columns);
  const dropped = own.filter(({ name }) => !columnNamed(contents.columns, name)).map(({ name }) => name);
  const stored = withoutPartitions(
    own.map(({ name }) => name),
    given,
  );
  const losesStored = stored.length > 0 && stored.every((name) => !columnNamed(contents.columns, name));
  if (losesStored || dropped.length === own.length)
    throw refuse(`the new schema has none of its columns, ${listed(dropped)}`);
  const unread = undecidable(from, definition.where);
  if (unread.length > 0) throw refuse(`its rows lack ${listed(unread)}, which where names`);
  const lost = dropped.filter((name) => isSelected(definition, name));
  if (lost.length > 0) attempt.warn(`The new schema has no ${listed(lost)}, so the kept rows lose those values.`);

  for (const sentence of given === offered ? [] : describeLostValues(definition, given, (some) => rowCount(job, some)))
    attempt.warn(sentence);

  const lacked = readsChangeEvents(definition)
    ? []
    : lackedPartitionColumns({ entries: given, columns: from.columns }, contents.columns);
  const known = [...from.columns, ...lacked];
  // Under a name that `rename` changes, the archive has another column.
  const wanted = contents.columns.filter(({ name }) => givenName(definition.rename, name) === undefined);
  const archived = [...from.columns, ...otherArchivedColumns(job, given, { known, wanted })];
  const names = ownColumns(archived).map(({ name }) => name);
  const shownAgain = withTerms(await withDeletionsKept(run, { entries: given, from }, contents.columns), (terms) => ({
    ...terms,
    columns: names,
  }));
  const history = { entries: shownAgain, columns: archived };
  const { entries, columns } = await withPartitionValues(run, history, from.definition, lacked);
  const fit = async (rows: Rows): ReturnType<typeof fitHistory> =>
    fitHistory(await job.bench(), rows, {
      columns: contents.columns,
      keys: isKeyed(definition.pattern) ? definition.primaryKeys : [],
      overrides: overridesOf(definition),
      identifying: job.route.source.holds === "files" ? identifyingColumns(definition) : [],
    });
  const all = await entryRows(job, entries, columns, from.definition);
  const whole = await fit(all);
  // A value that doesn't fit is no obstacle if its row has lost its key, or is another customer's.
  const needed = isKeyed(from.definition.pattern) ? winnersOf(all, from.definition) : shown(all, from.definition);
  const result = "misfit" in whole ? await fit(needed) : whole;
  if ("misfit" in result)
    throw refuse(
      describeMisfit(result.misfit, quoted),
      describeMisfit(result.misfit, () => "another kind of value"),
    );
  const rewrite = result.converted ?? (result === whole ? undefined : needed);
  const fitted = rewrite ? await rewritten(job, entries, rewrite) : entries;
  const competing = withTerms(fitted, ({ settled: _settled, ...terms }) => terms).map((entry) =>
    job.archive.newEntry(entry),
  );
  return { ...contents, columns: result.columns, entries: [...competing, ...contents.entries] };
}

/** The `wanted` columns that aren't among the `known`, and that the entries' segments have, since another entity needs them. */
function otherArchivedColumns(
  job: Workspace,
  entries: readonly Entry[],
  { known, wanted }: Readonly<Record<"known" | "wanted", readonly Column[]>>,
): Column[] {
  const isNew = ({ name }: Column): boolean => !columnNamed(known, name) && columnNamed(wanted, name) !== undefined;
  const segments = new Set([...job.archive.chunksOf(entries).values()].map(({ stored }) => stored));
  const { columns, conflicts } = unify(
    [],
    [...segments].map((stored) => ({ columns: stored.filter(isNew) })),
  );
  return columns.filter(({ name }) => !conflicts.some((conflict) => conflict.name === name));
}

/**
 * Kept rows are judged by the new settings, so none is hidden. But if a delete flag's column no longer exists, the
 * tombstones stay tombstones. So do those whose values were lost.
 */
async function withDeletionsKept(
  { job, attempt }: TableRun,
  { entries, from }: KeptHistory,
  columns: readonly Column[],
): Promise<Entry[]> {
  const { pattern, deleteFlags } = attempt.spec.definition;
  if (!isKeyed(pattern) || deleteFlags.every(({ column }) => columnNamed(columns, column)))
    return withTerms(entries, unhidden);
  const all = await entryRows(job, entries, from.columns);
  return withHidden(
    job,
    entries,
    all,
    where(all, `NOT ${SETTLED} AND ${isDeletedByFlag(from.definition.deleteFlags, from.columns)}`),
  );
}

function describeMisfit(
  { column, value, file, isSpellingLost }: HistoryMisfit,
  show: (value: string) => string,
): string {
  if (value === undefined) return `its rows lack the key column ${quoted(column.name)}`;
  const place = file ? ` in ${quoted(file)}` : "";
  if (isSpellingLost) {
    return (
      `the column ${quoted(column.name)} identifies rows and is now text, but how ${show(value)} was spelled${place} is not known; ` +
      "`columns` can keep its old type, or make it a string as it is"
    );
  }
  return (
    `the column ${quoted(column.name)} is now ${sqlType(column.type)}, and was ${show(value)}${place}; ` +
    "`columns` can give it a type that holds both"
  );
}
