// A generation's *contents* say which of the archive's rows it is made from. Its table is a function of them and of its
// definition.

import type { Bound } from "./bound.js";
import {
  type ColumnSelection,
  EVERY_COLUMN,
  isWhereWithin,
  namesMissing,
  narrowest,
  selector,
  type Where,
} from "./entitlement.js";
import type { RaisedPositions } from "./fresh-snapshots.js";
import { type Column, foldName } from "./type-model.js";

/**
 * - `live`: the entry counts toward the table.
 * - `withdrawn`: a `!` glob excludes its file. Reverting that edit makes it live again.
 * - `replaced`: a sync or a revision has put other rows in its place. Taking that back makes it live again.
 * - `undone`: `undo` has taken it back.
 * - `added`: in a displaced generation, a live entry that the revision added.
 * - `hashes`: the chunk has no rows of the table, but the hashes of the source's rows, by which a sync finds what differs.
 * - `removed`: in an intent, an entry that the commit deletes.
 */
export type EntryStatus = "live" | "withdrawn" | "replaced" | "undone" | "added" | "hashes" | "removed";

/** The rows whose value in one column is at least `from`, and less than `below`. */
export interface Span {
  readonly from: Bound;
  readonly below: Bound;
}

/** Which of a chunk's rows and columns an entry may show. Many entries have the same terms. */
export interface Terms {
  readonly where: Where;
  /** The table's columns when the entry was added. Any other column is NULL in its rows, although the chunk may have it. */
  readonly columns: readonly string[];
  /** By a column's folded name, the names under which the chunk may have its values. Default: the column's own. */
  readonly storedAs?: Readonly<Record<string, readonly string[]>>;
  /** Set if the source was asked only for the rows that one of these admits. The chunk can't stand in for any others. */
  readonly asked?: readonly Where[];
  /**
   * The rows are those that were not `asked` for, and have values only in these columns, by which they win their keys.
   * They are never shown, under any settings.
   */
  readonly keysOnly?: readonly string[];
  /** Ranges of the chunk's rows that a range backfill has replaced. They are no part of the entry. */
  readonly except?: readonly Span[];
  /** Withheld columns whose values were lost with the archive, and the conditions on those that the rows are known to meet. */
  readonly lost?: {
    readonly columns: readonly string[];
    readonly where: Where;
    /** The rows count as expired, although the source hasn't been searched for them. */
    readonly mayBeInSource?: true;
  };
  /** The chunk has the rows' hashed columns as this entity's share had them. They count where a raw value is missing. */
  readonly hasHashes?: true;
  /** The rows were delivered before the table had `_freshet_id`, and have NULL there. */
  readonly withoutId?: true;
  /**
   * The rows were taken over from a table whose winners had been picked already, so the rows that lost to them are
   * missing. They don't displace each other, and no delete flag applies to them.
   */
  readonly settled?: true;
  /** The rows can win their keys, but are never shown. They are tombstones, whatever their values. */
  readonly hidden?: true;
  /** The rows are a snapshot's, and lose to any delta's that rank alike by cursor. */
  readonly snapshot?: true;
  /** The log positions that a snapshot's rows take in place of those in the chunk. See `raisedPositions`. */
  readonly raised?: RaisedPositions;
  /** With `keysOnly`: the source has deleted these keys. Their rows in entries of a lower sequence no longer count. */
  readonly deleted?: true;
  /** A backfill has carried the rows over as expired, so a sync doesn't ask why the source lacks them. */
  readonly kept?: true;
}

/** One chunk of the archive, as one generation uses it. A chunk is the rows of one file, or of one read of a table. */
export interface Entry {
  /** Unique within the entity. A generation that is made from another keeps its entries' ids. */
  readonly id: number;
  readonly chunk: number;
  readonly status: EntryStatus;
  /** The rows' `_freshet_file`. Null for rows from a table. */
  readonly file: string | null;
  /** For a file that was read, the SHA-256 of its bytes. Otherwise a random text. Row ids are derived from it. */
  readonly origin: string;
  /** The rows' `_freshet_file_modified`, which is their rank under `fileOrder: modified`. */
  readonly modified: number | null;
  readonly loadedAt: number | null;
  /** Of two rows that rank alike otherwise, the one with the higher sequence wins. */
  readonly sequence: number;
  readonly terms: Terms;
  /** The sync or the backfill that added the entry. */
  readonly addedBy: string | null;
  /** The sync that added the entry took other rows out for it, which undoing that sync has to bring back. */
  readonly replaces?: boolean;
  /** When the entry stopped being live, and in which run. */
  readonly endedAt: number | null;
  readonly endedBy: string | null;
}

/** The entries that a generation gains and loses. */
export interface ContentsChange {
  readonly add: readonly Entry[];
  readonly remove: readonly Entry[];
}

export const NO_CHANGE: ContentsChange = { add: [], remove: [] };

export function afterChange(entries: readonly Entry[], { add, remove }: ContentsChange): Entry[] {
  const ids = new Set([...add, ...remove].map(({ id }) => id));
  return [...entries.filter(({ id }) => !ids.has(id)), ...add];
}

/** One change that does what two do in turn. */
export function joinChanges(first: ContentsChange, second: ContentsChange): ContentsChange {
  const added = new Set(first.add.map(({ id }) => id));
  return {
    add: afterChange(first.add, second),
    remove: [...first.remove, ...second.remove.filter(({ id }) => !added.has(id))],
  };
}

export function withStatus(entries: readonly Entry[], status: EntryStatus): Entry[] {
  return entries.map((entry) => ({ ...entry, status }));
}

/** Changes the entries' terms. `change` is called once for each object of terms, and entries go on sharing the results. */
export function withTerms(entries: readonly Entry[], change: (terms: Terms) => Terms): Entry[] {
  const changed = new Map<Terms, Terms>();
  return entries.map((entry) => {
    const terms = changed.get(entry.terms) ?? change(entry.terms);
    changed.set(entry.terms, terms);
    return { ...entry, terms };
  });
}

/** The names under which an entry's chunk may have a column's values. A row has a value under at most one. */
export function storedNamesIn({ storedAs }: Pick<Terms, "storedAs">, name: string): readonly string[] {
  return (storedAs && Object.hasOwn(storedAs, foldName(name)) ? storedAs[foldName(name)] : undefined) ?? [name];
}

/** Terms that show none but the named columns, or with null all that they did. */
export function withOnlyColumns(terms: Terms, names: readonly string[] | null): Terms {
  return names ? { ...terms, columns: namesMissing(terms.columns, namesMissing(terms.columns, names)) } : terms;
}

/** Terms that show none but a selection's columns. */
export function withSelectedColumns(terms: Terms, selection: ColumnSelection): Terms {
  return { ...terms, columns: terms.columns.filter(selector(selection)) };
}

/** Terms that also show the named columns, where the chunk has them. */
export function withColumns(terms: Terms, names: readonly string[]): Terms {
  return { ...terms, columns: [...terms.columns, ...namesMissing(names, terms.columns)] };
}

/** Terms that admit only the rows that `where` does too. */
export function withOnlyRows(terms: Terms, where: Where): Terms {
  return { ...terms, where: narrowest({ ...EVERY_COLUMN, where: terms.where }, { ...EVERY_COLUMN, where }).where };
}

/** Entries as a full backfill has them: with none but the named columns, and under its `where` alone. */
export function asRebuilt(entries: readonly Entry[], names: readonly string[], where: Where): Entry[] {
  return withTerms(entries, ({ withoutId: _without, ...terms }) => ({ ...withOnlyColumns(terms, names), where }));
}

/** Terms under which rows are judged by their values. A tombstone whose values were lost stays hidden. */
export function unhidden({ hidden, ...terms }: Terms): Terms {
  return hidden && terms.lost ? { ...terms, hidden } : terms;
}

/** Adds spans to others, and joins those that touch. */
export function joinSpans(known: readonly Span[], more: readonly Span[]): Span[] {
  const meet = (a: Bound, b: Bound): boolean => a.value === b.value && a.column.name === b.column.name;
  return more.reduce<Span[]>(
    (spans, span) => {
      const before = spans.find(({ below }) => meet(below, span.from));
      const after = spans.find(({ from }) => meet(from, span.below));
      const joined = { from: (before ?? span).from, below: (after ?? span).below };
      return [...spans.filter((one) => one !== before && one !== after), joined];
    },
    [...known],
  );
}

/** Whether the source was asked for every row that `where` admits, when each of the entries was read. */
export function wereAskedFor(entries: readonly Entry[], where: Where): boolean {
  return entries.every(({ terms: { asked } }) => !asked || asked.some((one) => isWhereWithin(where, one)));
}

/** Whether some of the entries' rows win whatever their rank. */
export function hasTies(entries: readonly Entry[]): boolean {
  return entries.some(({ terms }) => terms.settled || terms.lost);
}

/** Some entries, and the columns under which their rows are read. */
export interface TypedEntries {
  readonly entries: readonly Entry[];
  readonly columns: readonly Column[];
}

/** Whether some of the rows that lost their keys are missing from the entries. */
export function lacksLosers(entries: readonly Entry[]): boolean {
  return entries.some(({ terms }) => terms.settled);
}

/** The entries of the files that `keys` has, each under its file's new key. */
export function renamed(entries: readonly Entry[], keys: ReadonlyMap<string, string>): Entry[] {
  return entries.flatMap((entry) => {
    const file = entry.file === null ? undefined : keys.get(entry.file);
    return file === undefined ? [] : { ...entry, file };
  });
}

/** Gives entries the sequence that their files have in `known`, so that the parts of one file rank alike. */
export function withSequences(entries: readonly Entry[], known: readonly Entry[]): Entry[] {
  const sequences = new Map(
    known.toSorted((a, b) => a.sequence - b.sequence).map(({ file, sequence }) => [file, sequence]),
  );
  return entries.map((entry) => ({
    ...entry,
    sequence: (entry.file !== null && sequences.get(entry.file)) || entry.sequence,
  }));
}

/** Entries that read their files again, as added by the runs that first delivered those. */
export function asFirstAdded(entries: readonly Entry[], known: readonly Entry[]): Entry[] {
  const files = entriesByFile(known);
  return entries.map((entry) => {
    const { addedBy, replaces } = files.get(entry.file)?.at(-1) ?? entry;
    return { ...entry, addedBy, replaces };
  });
}

/** The entries of each file. */
export function entriesByFile(entries: readonly Entry[]): Map<string | null, Entry[]> {
  const files = new Map<string | null, Entry[]>();
  for (const entry of entries) {
    const own = files.get(entry.file);
    if (own) own.push(entry);
    else files.set(entry.file, [entry]);
  }
  return files;
}
