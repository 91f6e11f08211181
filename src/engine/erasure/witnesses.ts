import { sourceNames } from "../../domain/column-renames.js";
import { type Entry, storedNamesIn, type Terms } from "../../domain/contents.js";
import { hasName } from "../../domain/entitlement.js";
import type { Erasure, KeyLink } from "../../domain/erasure.js";
import type { Generation } from "../../domain/generation.js";
import { groupBy } from "../../domain/grouping.js";
import { columnNamed } from "../../domain/schema.js";
import { byValueAlone, linkedNames, type Screen, screenOf, testedColumns } from "../../domain/screen.js";
import { type Column, foldName } from "../../domain/type-model.js";
import { POSITION } from "../../workbench/rows/archived-rows.js";
import {
  erasableColumns,
  hashUnlessBlank,
  isErased,
  isPlaceholder,
  keyHash,
} from "../../workbench/rows/erased-rows.js";
import { type Rows, where } from "../../workbench/rows/rows.js";
import { isOwn } from "../../workbench/rows/segment-rows.js";
import type { StoredChunk } from "../archive/archive.js";
import { entryRows } from "../archive/entry-rows.js";
import type { Job } from "../entity/job.js";

// A *witness* is some rows of a source that have an erasure's columns, whichever entity has archived them. It says which
// rows match for the entities that lack those columns.

export interface Witness {
  /** The generation whose names the columns have. */
  readonly generation: Generation;
  readonly screen: Screen;
  /** Each has its chunk's id as its own. Rows that were read from the source just now have none. */
  readonly entries: readonly Entry[];
  readonly rows: Rows;
}

/** Every generation of every entity that has read from a source. */
export function generationsFrom({ state }: Pick<Job, "state">, sourceLocation: string): Generation[] {
  return state.entities
    .all()
    .flatMap(({ id }) => state.generations.of(id))
    .filter(({ definition }) => definition.sourceLocation === sourceLocation);
}

/** The screen that finds an erasure's values under a generation's names. */
export function valueScreen(erasure: Erasure, { entity, definition, columns }: Generation): Screen {
  const unlinked = { ...erasure, keyLinks: [] };
  return screenOf([unlinked], { entity, definitions: [definition], columns, partition: undefined });
}

/** Some of a generation's columns, as a link names and orders them. */
export function linkColumns({ definition }: Generation, names: readonly string[]): string[] {
  return names.map((name) => foldName(sourceNames(definition.rename, name).at(0) ?? name)).sort();
}

/** Whether some columns are enough to judge a row by its values. */
export function canJudge(screen: Screen, columns: readonly Column[]): boolean {
  return byValueAlone(screen).rules.some(({ tests }) =>
    erasableColumns(
      columns,
      tests.map(({ column }) => column),
    ),
  );
}

/** The archive's witnesses for a source, in entries of any status. Each chunk is in at most one. */
export async function witnessesOf(job: Job, erasure: Erasure, sourceLocation: string): Promise<Witness[]> {
  const [witnesses, seen] = [[] as Witness[], new Set<number>()];
  for (const generation of generationsFrom(job, sourceLocation)) {
    const screen = valueScreen(erasure, generation);
    const entries = job.state
      .contents(generation.id)
      .all()
      .filter(({ chunk, status, terms }) => !seen.has(chunk) && status !== "hashes" && !terms.keysOnly);
    const chunks = job.archive.chunksOf(entries);
    const missing = chunks.size > 0 ? await job.archive.files.missing() : new Set<string>();
    const held = entries.flatMap((entry) => {
      const chunk = chunks.get(entry.chunk);
      if (!chunk || chunk.rows === 0 || seen.has(chunk.id) || missing.has(chunk.segment)) return [];
      const columns = columnsIn(generation, chunk, entry.terms);
      if (!canJudge(screen, columns)) return [];
      seen.add(chunk.id);
      return { entry, columns };
    });
    for (const alike of groupBy(held, ({ entry, columns }) =>
      JSON.stringify([columns, entry.terms.storedAs]),
    ).values()) {
      const { columns = [], entry: first } = alike[0] ?? {};
      const terms = { where: {}, columns: columns.map(({ name }) => name), storedAs: first?.terms.storedAs };
      const own = alike.map(({ entry }) => ({ ...entry, id: entry.chunk, terms }));
      const rows = where(await entryRows(job, own, columns), `${POSITION} > 0`);
      witnesses.push({ generation, screen, entries: own, rows });
    }
  }
  return witnesses;
}

/** The columns whose values a chunk has, under a generation's names, whether or not the terms show them. */
function columnsIn({ columns }: Generation, { stored, digest }: StoredChunk, terms: Terms): Column[] {
  // A chunk that was made from others has NULL in a column that their table didn't hold.
  const unshown = digest === null ? [] : [...Object.keys(terms.storedAs ?? {}), ...stored.map(({ name }) => name)];
  return [...new Set([...terms.columns, ...unshown].map(foldName))].flatMap((name) => {
    const [column] = storedNamesIn(terms, name).flatMap((one) => columnNamed(stored, one) ?? []);
    if (!column || !isOwn(name) || hasName(terms.lost?.columns ?? [], name)) return [];
    return { name, type: (columnNamed(columns, name) ?? column).type };
  });
}

/**
 * A query for the rows of those witnesses that have a link's columns, or undefined if none has. It gives the key's `hash`,
 * `isMatch`, `isArchived`, and two lists with an item for each of the erasure's columns: `tested` has its `hashUnlessBlank`,
 * and `placeholders` the same if the value reads as a placeholder, or else an empty text.
 */
export function hashedRows(
  { key }: Erasure,
  witnesses: readonly Witness[],
  link: Pick<KeyLink, "columns">,
): string | undefined {
  const queries = witnesses.flatMap(({ generation, screen, entries, rows }) => {
    const keys = erasableColumns(rows.columns, linkedNames(link, generation.definition));
    if (!keys) return [];
    const tested = testedColumns(screen).flatMap((name) => erasableColumns(rows.columns, [name]) ?? []);
    return `SELECT ${keyHash(key, keys)} AS hash, [${tested.map((column) => hashUnlessBlank(key, column))}] AS tested,
      [${tested.map((column) => `if(${isPlaceholder(column)}, ${keyHash(key, [column])}, '')`)}] AS placeholders,
      ${isErased(screen, rows.columns)} AS "isMatch", ${entries.length > 0} AS "isArchived" FROM ${rows.from}`;
  });
  return queries.length > 0 ? `(${queries.join(" UNION ALL ")})` : undefined;
}
