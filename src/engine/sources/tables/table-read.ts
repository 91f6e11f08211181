import { type Entry, type Terms, withStatus } from "../../../domain/contents.js";
import { type Definition, isKeyed } from "../../../domain/definition.js";
import { hasName, type Where } from "../../../domain/entitlement.js";
import { hashColumns, KEY_HASH, keyHashColumn, ROW_HASH } from "../../../domain/hashing.js";
import { dropsRows } from "../../../domain/row-filter.js";
import { columnNamed } from "../../../domain/schema.js";
import type { Slice } from "../../../domain/slices.js";
import type { Column } from "../../../domain/type-model.js";
import { isAdmittedByAny } from "../../../workbench/rows/admission.js";
import { columnDefinitions, columnNames } from "../../../workbench/rows/conform.js";
import { withBlankKeys, withoutDropped } from "../../../workbench/rows/erased-rows.js";
import { digestOf } from "../../../workbench/rows/measures.js";
import { both, type Rows, under, valueRow, where } from "../../../workbench/rows/rows.js";
import { isOwn } from "../../../workbench/rows/segment-rows.js";
import { type Labeller, SLICE } from "../../../workbench/rows/slice-rows.js";
import { COUNT } from "../../../workbench/rows/verdicts.js";
import type { Workbench } from "../../../workbench/session/workbench.js";
import { identifier } from "../../../workbench/sql/sql.js";
import type { ArchiveAccess } from "../../archive/archive.js";
import { archiveRows, archiveSlices } from "../../archive/entry-rows.js";
import { keyIndex } from "./hashing.js";
import { type Need, wheresOf } from "./need.js";
import { factOf, type TableExtract } from "./table-extract.js";

export type EntryOrigin = Pick<Entry, "loadedAt" | "addedBy">;

interface ReadParts {
  readonly job: ArchiveAccess;
  readonly definition: Definition;
  readonly need: Need;
  /** The names of the entity's columns, in its order. */
  readonly names: readonly string[];
  readonly extract: TableExtract;
  /** The extract's rows within the entity's bounds, under its `columns` setting. */
  readonly rows: Rows;
  /** Whether other entities may use the extract. */
  readonly isShared: boolean;
}

/** One entity's use of an extract, which may have rows and columns for others too. */
export class TableRead {
  readonly extract: TableExtract;
  /** Exactly what the entity needs, so it is the same whoever else the extract was for. */
  readonly own: Rows;
  /** The rows to archive. They have the others' rows and columns too, so that those can use the same chunks. */
  readonly all: Rows;
  readonly #parts: ReadParts;
  /** What `all` has. */
  readonly #asked: Need;

  constructor(parts: ReadParts) {
    const { definition, need, names, extract, rows } = parts;
    const { wheres, keysOfOthers } = extract.need;
    // Under keys that can't move, the others' rows would be tombstones, whose number must not depend on who else reads.
    const isApart = isKeyed(definition.pattern) && need.wheres !== undefined && !need.keysOfOthers;
    this.#parts = parts;
    this.#asked = isApart ? need : { ...need, wheres, keysOfOthers: need.keysOfOthers && keysOfOthers };
    this.extract = extract;
    const left = withoutDropped(parts.job.archive.screen, rows);
    const values = extract.hashing ? under(left, rows.columns.slice(0, -hashColumns(extract.hashing).length)) : left;
    this.all = needed(values, this.#asked);
    this.own = under(
      needed(values, need),
      names.flatMap((name) => columnNamed(rows.columns, name) ?? []),
    );
  }

  /** Whether the extract has a row for each of the source's, so that it shows where their history begins and ends. */
  get hasEveryRow(): boolean {
    return !dropsRows(this.extract.range.filter);
  }

  /** `own` has the rows that one of these admits. Undefined if it has at least the key of every row. */
  get wheres(): readonly Where[] | undefined {
    return wheresOf(this.#parts.need);
  }

  /** A condition for the rows that `own` would have. */
  isNeeded(columns: readonly Column[]): string {
    return this.wheres ? isAdmittedByAny(this.wheres, columns) : "true";
  }

  /** Each extracted row's hashes, under `storedColumns`. */
  hashes(columns: readonly Column[]): Rows {
    const { job, definition, extract, rows } = this.#parts;
    const key = keyHashColumn(keyIndex(extract.hashing, definition, rows.columns));
    const own = columns.flatMap(({ name }) => (isOwn(name) ? (columnNamed(rows.columns, name) ?? []) : []));
    const from = `(SELECT ${columnNames(own)}, ${key.name} AS ${KEY_HASH.name}, ${ROW_HASH.name}, 1 AS ${COUNT.name} FROM ${rows.from})`;
    return withBlankKeys(job.archive.screen, under({ columns: [...own, KEY_HASH, ROW_HASH, COUNT], from }, columns));
  }

  /** Archives what `hashes` has given. */
  async archiveHashes(hashes: Rows): Promise<Entry[]> {
    const terms = { where: {}, columns: hashes.columns.map(({ name }) => name) };
    return withStatus(await this.#entries(hashes, { loadedAt: null, addedBy: null }, terms), "hashes");
  }

  /** A column's values in every row that was extracted, and for the cursor the highest among those that weren't. */
  valuesOf(name: string): Rows {
    const { rows, extract } = this.#parts;
    const { highest } = extract;
    const column = columnNamed(rows.columns, name);
    if (!column) return rows;
    const isKnown = highest?.value !== undefined && highest.column.name === column.name;
    return isKnown ? both(under(rows, [column]), valueRow(column, highest.value)) : under(rows, [column]);
  }

  /**
   * Whether a row that was asked for has the same key and cursor as one that wasn't. All their values decide which of the
   * two wins, so the read won't do.
   */
  async hasUndecidedTie(): Promise<boolean> {
    const { job, definition, extract } = this.#parts;
    const { wheres, keysOfOthers } = this.#asked;
    if (!wheres || !keysOfOthers) return false;
    const { columns, from } = this.all;
    const ranking = [...definition.primaryKeys, definition.cursor ?? ""].flatMap(
      (name) => columnNamed(columns, name) ?? [],
    );
    const marked = `(SELECT ${columnNames(ranking)}, ${isAdmittedByAny(wheres, columns)} AS _freshet_asked FROM ${from})`;
    const ties = `(SELECT 1 FROM ${marked} GROUP BY ${columnNames(ranking)} HAVING min(_freshet_asked) <> max(_freshet_asked))`;
    return factOf(extract, ["ties", ties], async () => (await (await job.bench()).count(ties)) > 0);
  }

  /** Archives `rows`, which are some of `all`, as entries that show only `columns` and record what was asked. */
  async archive(rows: Rows, origin: EntryOrigin, columns: readonly Column[] = this.own.columns): Promise<Entry[]> {
    const entries: Entry[] = [];
    for (const [part, terms] of this.#underTerms(rows, columns))
      entries.push(...(await this.#entries(part, origin, terms)));
    return entries;
  }

  /** Archives the rows that `label` puts in slices, as `archive` would each slice's. */
  async archiveSlices(label: Labeller, origin: EntryOrigin): Promise<Map<Slice, Entry[]>> {
    const entries = new Map<Slice, Entry[]>();
    for (const [part, terms] of this.#underTerms(label(this.all), this.own.columns, [SLICE])) {
      for (const [slice, entry] of await archiveSlices(this.#parts.job, part, { ...origin, terms }))
        entries.set(slice, [...(entries.get(slice) ?? []), entry]);
    }
    return entries;
  }

  /** The rows that were asked for, and apart from them any that have only their keys and the columns `also`. */
  #underTerms(rows: Rows, columns: readonly Column[], also: readonly string[] = []): [Rows, Terms][] {
    const { wheres: asked, keysOfOthers } = this.#asked;
    const terms = {
      where: this.#parts.definition.where,
      columns: columns.map(({ name }) => name),
      ...(asked && { asked }),
    };
    if (!asked || !keysOfOthers) return [[rows, terms]];
    const isAsked = isAdmittedByAny(asked, rows.columns);
    const keys = rows.columns.filter(({ name }) => hasName([...keysOfOthers, ...also], name));
    return [
      [where(rows, isAsked), terms],
      [under(where(rows, `NOT ${isAsked}`), keys), { ...terms, keysOnly: keysOfOthers }],
    ];
  }

  /** Takes the chunk in which another user of the extract has stored the same rows, or else stores them. */
  async #entries(rows: Rows, origin: EntryOrigin, terms: Terms): Promise<Entry[]> {
    const { job, extract, isShared } = this.#parts;
    const key = isShared ? `${await contentKey(await job.bench(), rows)} ${job.archive.screen?.tag}` : undefined;
    const known = key === undefined ? undefined : (extract.facts.get(key) as number | undefined);
    const [chunk] = known ? await job.archive.find((chunks) => [...chunks.get([known]).values()]) : [];
    // A chunk that has been trimmed since has no digest.
    if (chunk?.digest) return [job.archive.newEntry({ ...origin, chunk: chunk.id, terms })];
    const entries = await archiveRows(job, rows, { ...origin, where: terms.where });
    if (key !== undefined) extract.facts.set(key, entries[0]?.chunk);
    return entries.map((entry) => ({ ...entry, terms }));
  }
}

async function contentKey(bench: Workbench, rows: Rows): Promise<string> {
  return `chunk ${columnDefinitions(rows.columns)} ${await digestOf(bench, rows)}`;
}

/** Applies a need's filter exactly. A source may have let more rows pass. */
export function needed(rows: Rows, { wheres, keysOfOthers }: Pick<Need, "wheres" | "keysOfOthers">): Rows {
  if (!wheres) return rows;
  return keysOfOthers
    ? withOthersBlank(rows, wheres, keysOfOthers)
    : where(rows, isAdmittedByAny(wheres, rows.columns));
}

function withOthersBlank({ columns, from }: Rows, wheres: readonly Where[], keys: readonly string[]): Rows {
  const values = columns.map(({ name }) => {
    const column = identifier(name);
    return hasName(keys, name) ? column : `CASE WHEN _freshet_asked THEN ${column} END AS ${column}`;
  });
  const marked = `(SELECT *, ${isAdmittedByAny(wheres, columns)} AS _freshet_asked FROM ${from})`;
  return { columns, from: `(SELECT ${values.join(", ")} FROM ${marked})` };
}
