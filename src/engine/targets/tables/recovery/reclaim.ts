import { FILE, FILE_DETAILS, LOADED_AT, ROW_ID } from "../../../../domain/added-columns.js";
import { type Entry, entriesByFile, type Terms, withTerms } from "../../../../domain/contents.js";
import { eitherCriterion, valuesIn } from "../../../../domain/criteria.js";
import { hasName, type Where } from "../../../../domain/entitlement.js";
import type { Generation } from "../../../../domain/generation.js";
import { UNKNOWN_FILE } from "../../../../domain/ledger.js";
import { wholeColumns } from "../../../../domain/retention.js";
import { columnNamed, ID_COLUMN } from "../../../../domain/schema.js";
import { type Column, foldName, isShaped } from "../../../../domain/type-model.js";
import { onlyWindows } from "../../../../domain/windows.js";
import { KEYLESS, ROW_IDENTITY, rowPlaces } from "../../../../workbench/rows/archived-rows.js";
import { type Pairing, unpaired, without } from "../../../../workbench/rows/pairing.js";
import { pairedWithShare, withCursorFloor, withPlaces, withValues } from "../../../../workbench/rows/reclaiming.js";
import { withoutLoadTime } from "../../../../workbench/rows/revision.js";
import { both, kept, type Rows, under, where } from "../../../../workbench/rows/rows.js";
import { isShown, keysOf, ownColumns, shown, winnersOf } from "../../../../workbench/rows/winners.js";
import { entryRows, isFrom, narrowedTo, rewritten, withHidden } from "../../../archive/entry-rows.js";
import { importTable } from "../../../archive/table-import.js";
import type { EntityRecords, Workspace } from "../../../entity/job-parts.js";

/** A live generation that has lost some entries, and what is left to make up for them. */
export interface Remains {
  readonly live: Generation;
  readonly intact: readonly Entry[];
  readonly lost: readonly Entry[];
  /** What the source still has of the lost entries' rows. */
  readonly candidates: readonly Entry[];
  /** The share's rows, under the columns that it has. */
  readonly share: Rows;
  readonly respellsJson: boolean;
}

/** Live entries that give just what the share has. */
export interface Reclaimed {
  readonly entries: readonly Entry[];
  /** How many rows they show. */
  readonly rows: number;
  /** Of the entries, those with the share's rows that the source has too, and those that only the share had. */
  readonly paired: readonly Entry[];
  readonly imported: readonly Entry[];
  /** How many rows had to be hidden, because what had deleted or replaced them is lost. */
  readonly hidden: number;
}

/** Makes up for lost entries with the share's own rows. It stores segments, and changes no generation. */
export class Reclaimer {
  readonly #job: EntityRecords & Workspace;
  readonly #remains: Remains;
  readonly #columns: readonly Column[];
  readonly #keys: readonly Column[];
  readonly #hasFiles: boolean;

  constructor(job: EntityRecords & Workspace, remains: Remains) {
    this.#job = job;
    this.#remains = remains;
    this.#columns = wholeColumns(remains.live);
    this.#keys = keysOf(remains.live.definition, this.#columns);
    this.#hasFiles = columnNamed(this.#columns, FILE) !== undefined;
  }

  async reclaim(): Promise<Reclaimed> {
    const bench = await this.#job.bench();
    const { intact, share } = this.#remains;
    // A row without a load time was put there by hand.
    const delivered = where(share, `${LOADED_AT} IS NOT NULL`);
    const unclaimed = await kept(bench, await this.#unpaired(delivered, await this.#shown(intact)));
    const { paired, losers, rest } = await this.#fromSource(unclaimed);
    const imported = await this.#import(rest, [...intact, ...losers]);
    const others = await this.#withoutRivals([...intact, ...losers], [...paired, ...imported]);
    const { entries, hidden } = await this.#hideSurplus([...others, ...paired, ...imported]);
    return { entries, rows: await bench.count((await this.#shown(entries)).from), paired, imported, hidden };
  }

  /** Pairs the share's rows with the candidates. `losers` are the candidates that no table shows, and `rest` the share's other rows. */
  async #fromSource(unclaimed: Rows): Promise<{ paired: Entry[]; losers: Entry[]; rest: Rows }> {
    const [job, { live, intact, candidates }] = [this.#job, this.#remains];
    if (candidates.length === 0) return { paired: [], losers: [], rest: unclaimed };
    const bench = await job.bench();
    const known = await this.#rows(intact);
    const fresh = await kept(bench, without(await this.#rows(candidates), known, this.#values(this.#columns), "once"));
    const winners = winnersOf(both(known, fresh), live.definition);
    const offered = where(shown(winners, live.definition), isFrom(candidates));
    const on = this.#values(unclaimed.columns);
    const matched = await kept(bench, pairedWithShare(offered, unclaimed, on));
    const paired = this.#attributed(await importTable(job, { rows: under(matched, this.#columns) }, this.#windows()));
    const unmatched = without(fresh, matched, ROW_IDENTITY, "all");
    // Without keys, a row that `where` admits and the share lacks was never delivered.
    const losing =
      this.#keys.length > 0 ? unmatched : where(unmatched, `NOT ${isShown(live.definition, fresh.columns)}`);
    const losers = this.#hasFiles ? await rewritten(job, candidates, losing) : [];
    return { paired, losers, rest: await this.#unpaired(unclaimed, matched) };
  }

  /** Archives rows that only the share has. `rivals` are the entries that may have rows with the same keys. */
  async #import(rows: Rows, rivals: readonly Entry[]): Promise<Entry[]> {
    const [job, { live }] = [this.#job, this.#remains];
    if (live.withheld.length === 0) return this.#attributed(await importTable(job, { rows }, this.#windows()));
    const met = this.#conditionsMet(live.withheld);
    const known = Object.fromEntries(
      Object.entries(met).flatMap(([name, criterion]) => {
        const values = valuesIn(criterion);
        return values?.length === 1 ? [[name, String(values[0])]] : [];
      }),
    );
    const columns = live.withheld.filter((name) => !hasName([...FILE_DETAILS, ...Object.keys(known)], name));
    const filled = withValues(under(rows, this.#columns), known);
    const placed = this.#hasFiles ? withPlaces(filled, await this.#places()) : filled;
    const ranked = hasName(columns, live.definition.cursor ?? "") ? await this.#outranking(placed, rivals) : placed;
    const entries = await importTable(
      job,
      { rows: ranked },
      { ...this.#windows(), ...(columns.length > 0 && { lost: { columns, where: met } }) },
    );
    const attributed = this.#attributed(entries);
    const fileless = attributed.filter(({ file }) => this.#hasFiles && file === null);
    const lost = { columns: [...columns, FILE], where: met };
    return [
      ...attributed.filter(({ file }) => !this.#hasFiles || file !== null),
      ...withTerms(fileless, (terms) => ({ ...terms, lost })).map(fromUnknownFile),
    ];
  }

  /** The terms under which rows from the share go on ageing out. */
  #windows(): Pick<Terms, "where"> {
    return { where: onlyWindows(this.#conditionsMet(this.#remains.live.columns.map(({ name }) => name))) };
  }

  /** For each of some columns that `where` names, a criterion that every lost row met. */
  #conditionsMet(names: readonly string[]): Where {
    const { live, lost } = this.#remains;
    const used = [...new Set(lost.map(({ terms }) => terms))].map(({ where: own, lost: before, settled }) =>
      Object.entries({ ...(settled && live.definition.where), ...before?.where, ...own }),
    );
    return Object.fromEntries(
      names.flatMap((name) => {
        const all = used.map((conditions) => conditions.find(([one]) => foldName(one) === foldName(name))?.[1]);
        const met = all.every((criterion) => criterion !== undefined) && eitherCriterion(all);
        return met ? [[name, met]] : [];
      }),
    );
  }

  /** The ids that the lost entries' rows had, unless those were stored with the rows. */
  async #places(): Promise<string> {
    const [job, { live, lost }] = [this.#job, this.#remains];
    const [chunks, ledger] = [job.archive.chunksOf(lost), job.state.ledger(live.id)];
    const sized = lost.map((entry) => ({
      entry,
      rows: Math.max(chunks.get(entry.chunk)?.rows ?? 0, ledger.get(entry.file ?? "")?.rows ?? 0),
    }));
    return rowPlaces(await job.bench(), sized, job.archive.idKey);
  }

  /** Gives imported entries the file, the rank and the run of the lost entries that they stand for, where that is certain. */
  #attributed(imported: readonly Entry[]): Entry[] {
    const { lost, candidates } = this.#remains;
    const read = new Set(candidates.flatMap(({ file }) => file ?? []));
    const byFile = entriesByFile(lost);
    const byLoad = new Map<number | null, Entry | undefined>();
    for (const entry of lost.filter(({ file }) => !read.has(file ?? ""))) {
      const isAlone = !byLoad.has(entry.loadedAt) || byLoad.get(entry.loadedAt)?.file === entry.file;
      byLoad.set(entry.loadedAt, isAlone ? entry : undefined);
    }
    return imported.map((entry) => {
      const old = entry.file === null ? byLoad.get(entry.loadedAt) : byFile.get(entry.file)?.at(-1);
      if (!old || old.file === UNKNOWN_FILE) return entry;
      const { file, origin, addedBy, replaces } = old;
      const sequence = file === null ? entry.sequence : old.sequence;
      return { ...entry, file, origin, addedBy, replaces, sequence, modified: entry.modified ?? old.modified };
    });
  }

  /** Rows whose cursor is lost or in doubt, made to beat every row of their keys that some entries have. */
  async #outranking(rows: Rows, rivals: readonly Entry[]): Promise<Rows> {
    const { pattern, cursor: name } = this.#remains.live.definition;
    const cursor = pattern === "merge" ? columnNamed(this.#columns, name ?? "") : undefined;
    if (!cursor || this.#keys.length === 0 || this.#keys.includes(cursor)) return rows;
    return withCursorFloor(rows, await this.#rows(rivals), this.#keys, cursor);
  }

  /** `others`, less any rows that would take a key from the share's own rows, which are those of `reclaimed`. */
  async #withoutRivals(others: readonly Entry[], reclaimed: readonly Entry[]): Promise<readonly Entry[]> {
    if (this.#keys.length === 0 || reclaimed.length === 0) return others;
    const showing = await this.#shown([...others, ...reclaimed]);
    const own = where(await this.#rows(reclaimed), `NOT ${KEYLESS}`);
    const beaten = await kept(await this.#job.bench(), without(own, showing, ROW_IDENTITY, "all"));
    if (beaten.rows === 0) return others;
    return narrowedTo(this.#job, others, without(await this.#rows(others), beaten, this.#keys, "all"));
  }

  /** Keeps out the rows that some entries would show and the share doesn't have. */
  async #hideSurplus(entries: readonly Entry[]): Promise<{ entries: readonly Entry[]; hidden: number }> {
    const job = this.#job;
    const surplus = async (some: readonly Entry[]): Promise<Rows> =>
      this.#unpaired(await this.#shown(some), this.#remains.share);
    const revived = this.#keys.length > 0 ? await kept(await job.bench(), await surplus(entries)) : undefined;
    if (!revived?.rows) return { entries, hidden: 0 };
    const buried = [...entries, ...(await this.#tombstonesFor(revived, entries))];
    // A table's rows get no tombstones of their own, so they stay hidden also in a backfill that keeps them.
    const terms = this.#hasFiles ? {} : { lost: { columns: [], where: {} } };
    return {
      entries: await withHidden(job, buried, await this.#rows(buried), await surplus(buried), terms),
      hidden: revived.rows,
    };
  }

  /**
   * Tombstones for rows that a lost file had deleted or replaced. They count as rows of the highest-ranking lost file, so a
   * backfill that keeps that file keeps them, although it reads the older rows from the source again.
   */
  async #tombstonesFor(revived: Rows, entries: readonly Entry[]): Promise<Entry[]> {
    const { live, lost, candidates } = this.#remains;
    const read = new Set(candidates.map(({ file }) => file));
    const rankOf = ({ modified }: Entry): number => (live.definition.fileOrder === "modified" ? (modified ?? 0) : 0);
    const last = lost
      .filter(({ file }) => file !== null && !read.has(file))
      .sort((a, b) => rankOf(a) - rankOf(b) || Buffer.compare(Buffer.from(a.file ?? ""), Buffer.from(b.file ?? "")))
      .at(-1);
    if (!last) return [];
    const held = without(await this.#shown(entries), revived, ROW_IDENTITY, "all");
    const gone = under(without(revived, where(held, `NOT ${KEYLESS}`), this.#keys, "all"), ownColumns(this.#columns));
    const terms: Partial<Terms> = { hidden: true, lost: { columns: [], where: {} } };
    const tombstones = await importTable(this.#job, { rows: await this.#outranking(gone, entries) }, terms);
    const { file, modified, loadedAt, addedBy } = last;
    return tombstones.map((entry) => ({ ...entry, file, modified, loadedAt, addedBy }));
  }

  #rows(entries: readonly Entry[]): Promise<Rows> {
    return entryRows(this.#job, entries, this.#columns, this.#remains.live.definition);
  }

  async #shown(entries: readonly Entry[]): Promise<Rows> {
    const { definition } = this.#remains.live;
    return shown(winnersOf(await this.#rows(entries), definition), definition);
  }

  /** Of some columns, those in which a row is the same in the source, the archive and the share. */
  #values(columns: readonly Column[]): Column[] {
    const isComparable = ({ name, type }: Column): boolean =>
      name !== ROW_ID && !(this.#remains.respellsJson && isShaped(type));
    return withoutLoadTime(columns).filter(isComparable);
  }

  /** The rows that `others` lack. One side is the share's. A row that was edited there by hand is still the same row. */
  async #unpaired(rows: Rows, others: Rows): Promise<Rows> {
    const { columns } = this.#remains.share;
    const named = (...names: string[]): Column[] => names.flatMap((name) => columnNamed(columns, name) ?? []);
    const values = [...this.#values(columns), ...named(ROW_ID)];
    const pairings: Pairing[] = [{ on: [...values, ...named(LOADED_AT)] }, { on: values }];
    if (named(ROW_ID).length > 0) pairings.push({ on: [ID_COLUMN], among: `${ROW_ID} IS NOT NULL` });
    else if (this.#hasFiles) pairings.push({ on: named(...FILE_DETAILS) });
    return unpaired(await this.#job.bench(), rows, others, pairings);
  }
}

/** An entry whose rows' file isn't known. It ranks as a file that was written when they were loaded. */
export function fromUnknownFile(entry: Entry): Entry {
  return { ...entry, file: UNKNOWN_FILE, modified: entry.modified ?? entry.loadedAt };
}
