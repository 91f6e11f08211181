import { asNamedIn } from "../../../domain/changed-names.js";
import { asRebuilt, type Entry, lacksLosers, wereAskedFor, withColumns, withTerms } from "../../../domain/contents.js";
import { changedFields, type Definition, type Field } from "../../../domain/definition.js";
import { hasName, isSelectWithin, isWhereWithin, namesMissing } from "../../../domain/entitlement.js";
import type { Generation } from "../../../domain/generation.js";
import { areGlobsWithin } from "../../../domain/globs.js";
import { listed } from "../../../domain/phrases.js";
import { keyUnder } from "../../../domain/relocation.js";
import { renamedGeneration, renamedTerms } from "../../../domain/renamed-generation.js";
import { layoutOf, retained, workingNames } from "../../../domain/retention.js";
import { columnNamed, isAdded, overridesOf } from "../../../domain/schema.js";
import { ambiguousFilters, identifyingColumns, unspelledColumns } from "../../../domain/spelling.js";
import { type Column, type ColumnType, UNKNOWN } from "../../../domain/type-model.js";
import { sqlType } from "../../../domain/type-sql.js";
import type { Job } from "../../entity/job.js";
import { withArchivedColumns } from "../../plan/archived-columns.js";

/** A table as it is, or as it would be: a generation that may never be stored, and its live entries. */
export interface TableVersion {
  readonly generation: Generation;
  readonly entries: readonly Entry[];
  /** The columns whose values only the source has. */
  readonly unread?: readonly string[];
  /** Set if the archive can't tell which rows it has. */
  readonly hasUnknownRows?: boolean;
  /** What can't be told of it, and why. */
  readonly unknown?: readonly string[];
}

export const MORE_FILES = "The globs select more than they did. Which files that adds is known only from the source.";

const RANKING: readonly Field[] = ["pattern", "primaryKeys", "cursor", "fileOrder"];

/** A table under the names that `rename` gives its columns. */
export function renamedVersion({ generation: own, entries }: TableVersion, rename: Definition["rename"]): TableVersion {
  const generation = renamedGeneration(own, rename);
  return { generation, entries: withTerms(entries, (terms) => renamedTerms(generation, terms)) };
}

/** What a full backfill under `definition` makes of a table, if the source still has just what the archive has. */
export function rebuiltTable(
  job: Job,
  table: TableVersion,
  definition: Definition,
  sourceColumns: readonly Column[] | undefined,
): TableVersion {
  const partition = job.route.reading.partition?.column;
  const wanted = [...workingNames(definition), ...(sourceColumns ?? []).map(({ name }) => name)];
  const { where: asked } = asNamedIn(table.generation, {
    ...definition,
    where: Object.fromEntries(wanted.map((name) => [name, []])),
  });
  const archived = withArchivedColumns(job, table.generation, asked);
  const { generation: held, entries: all } = renamedVersion({ ...table, generation: archived }, definition.rename);
  const baseline = renamedGeneration(table.generation, definition.rename).definition;
  const fields = changedFields(baseline, definition);
  const isOfFiles = job.route.source.holds === "files";
  const rereads = fields.filter((one) =>
    ["sourceLocation", ...(isOfFiles ? ["fileOptions", "snapshots"] : [])].includes(one),
  );

  const [given, earlier] = [overridesOf(definition), overridesOf(baseline)];
  const typeOf = ({ name, type }: Column): ColumnType => {
    const override = columnNamed(given, name)?.type;
    // Without its override, a file's column gets whatever type reading gives it.
    if (override || columnNamed(earlier, name)) return override ?? (isOfFiles || !sourceColumns ? UNKNOWN : type);
    return (rereads.length === 0 && columnNamed(held.columns, name)?.type) || type;
  };
  const own = (sourceColumns ?? held.columns.filter((column) => !isAdded(column))).map((column) => ({
    name: column.name,
    type: typeOf(column),
  }));
  const columns = retained(definition, [...own, ...held.columns.filter(isAdded)], partition);
  const whole = retained(held.definition, held.columns, partition);
  const isHeld = ({ name, type }: Column): boolean => {
    const had = columnNamed(whole, name)?.type;
    return had !== undefined && sqlType(had) === sqlType(type);
  };
  const names = columns.filter(isHeld).map(({ name }) => name);
  const unread = namesMissing(
    columns.map(({ name }) => name),
    names,
  );

  const keyNow = keyUnder(baseline, definition);
  const selected = all.filter(({ file }) => file === null || keyNow(file) !== undefined);
  const entries = asRebuilt(
    withTerms(selected, (terms) => withColumns(terms, names)),
    names,
    definition.where,
  );

  const undecided = [
    ...namesMissing(workingNames(definition), names),
    ...(isOfFiles ? respelled(held, baseline, definition) : []),
  ];
  const isThinned = lacksLosers(all) || job.archive.hasLostRows(all);
  // The archive has a source table's rows as versions of their keys, and of an `overwrite` only the last set of files.
  const isBoundToKeys =
    !isOfFiles ||
    isThinned ||
    baseline.snapshots.length > 0 ||
    [baseline, definition].some(({ pattern }) => pattern === "overwrite");
  const reranked = isBoundToKeys ? fields.filter((one) => RANKING.includes(one)) : [];
  const obstacles = [
    rereads.length + reranked.length > 0 &&
      `After an edit of ${[...rereads, ...reranked].join(" and ")}, only reading the source tells what the rows are.`,
    rereads.length === 0 &&
      undecided.length > 0 &&
      `The rows depend on ${listed([...new Set(undecided)])}, whose values are known only from the source.`,
  ].filter((one) => one !== false);
  const isWider = !isWhereWithin(definition.where, baseline.where) || fields.includes("deleteFlags");
  const doubts = [
    !sourceColumns &&
      (rereads.length > 0 || !isSelectWithin(definition, baseline)) &&
      "The source's columns aren't known, so there may be others.",
    obstacles.length === 0 &&
      unread.length > 0 &&
      `The new values of ${listed(unread)} are known only from the source.`,
    obstacles.length === 0 &&
      isWider &&
      (isThinned || !wereAskedFor(all, definition.where)) &&
      "The archive lacks rows that the earlier settings left out. Which of those come is known only from the source.",
    !areGlobsWithin(definition.globs, baseline.globs) && MORE_FILES,
  ].filter((one) => one !== false);
  return {
    generation: { ...held, definition, ...layoutOf(definition, columns) },
    entries,
    unread,
    hasUnknownRows: obstacles.length > 0,
    unknown: [...obstacles, ...doubts],
  };
}

/** The columns of fractions that begin to identify rows. Their files may spell one value in two ways, which then differ. */
function respelled(held: Generation, baseline: Definition, definition: Definition): string[] {
  const fresh = namesMissing(identifyingColumns(definition), identifyingColumns(baseline));
  const fractions = unspelledColumns(definition, held.columns).filter(
    ({ name, type }) =>
      hasName(fresh, name) && !hasName(Object.keys(definition.where), name) && ["decimal", "float"].includes(type.kind),
  );
  return [
    ...fractions.map(({ name }) => name),
    ...ambiguousFilters({ ...held, definition: baseline }, definition.where),
  ];
}
