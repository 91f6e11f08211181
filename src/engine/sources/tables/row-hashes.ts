// The hashes of the rows that a source table had when a generation was last reconciled. They lie in the archive as entries
// of their own: one for a whole read, and one for each later change, which has a negative count for the rows that went.
// Nothing depends on them but the amount that is read. Without them, a sync reads the whole table.

import { createHash } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { FILE } from "../../../domain/added-columns.js";
import { type Renames, sourceNames } from "../../../domain/column-renames.js";
import { type Entry, withStatus } from "../../../domain/contents.js";
import type { Definition } from "../../../domain/definition.js";
import type { Generation, Reconciliation } from "../../../domain/generation.js";
import { BUCKET, BUCKET_SUM, type Digest, KEY_HASH, ROW_HASH, ROW_HASH_BITS } from "../../../domain/hashing.js";
import { columnNamed } from "../../../domain/schema.js";
import type { Column } from "../../../domain/type-model.js";
import type { Match } from "../../../ports/table-share.js";
import { columnNames } from "../../../workbench/rows/conform.js";
import { both, kept, matchOf, type Rows, rowsIn, under, unionOf, where, within } from "../../../workbench/rows/rows.js";
import { COUNT } from "../../../workbench/rows/verdicts.js";
import type { Workbench } from "../../../workbench/session/workbench.js";
import { identifier, literal, parquet } from "../../../workbench/sql/sql.js";
import { archiveRows, entryRows } from "../../archive/entry-rows.js";
import type { EntityConfig, EntityRecords, Workspace } from "../../entity/job-parts.js";
import { bucketKeyOf } from "./hashing.js";
import { keyBitmapsIn, withoutUnwritten } from "./key-bitmaps.js";
import { sliceColumnName } from "./position.js";
import { bucketIn, isAmongHashes, type TablePart } from "./table-part.js";

const HASHES = [KEY_HASH, ROW_HASH, COUNT];

const MOST_ENTRIES = 32;
/** Fewer rows that have gone aren't worth writing the hashes again for. */
const FEW_ROWS = 1000;

type HashHolder = EntityRecords & Workspace;

/** The columns in which an entity stores hashes: of `columns`, the bucket key and the one that tells a row's age. */
export function storedColumns(job: EntityConfig, definition: Definition, columns: readonly Column[]): Column[] {
  const age = columnNamed(columns, sliceColumnName(job, definition) ?? "");
  return [...new Set([...bucketKeyOf(definition, columns), ...(age ? [age] : [])]), ...HASHES];
}

/** Identifies a generation's live entries and its hashes. */
export function entriesTag(entries: readonly Entry[]): NonNullable<Reconciliation["entries"]> {
  const ids = entries.map(({ id }) => id).sort((a, b) => a - b);
  return { upTo: ids.at(-1) ?? 0, hash: createHash("sha256").update(ids.join()).digest("hex").slice(0, 32) };
}

/** The live entries that a generation has gained since it was reconciled. Undefined if it has changed in any other way. */
export function entriesSince({ state }: EntityRecords, { id, position }: Generation): Entry[] | undefined {
  const tag = position.reconciled?.entries;
  const contents = state.contents(id);
  const entries = tag ? [...contents.list(), ...contents.list("hashes")] : [];
  if (!tag || entriesTag(entries.filter((entry) => entry.id <= tag.upTo)).hash !== tag.hash) return undefined;
  return entries.filter((entry) => entry.id > tag.upTo);
}

interface HashParts extends Pick<RowHashes, "digest" | "later"> {
  readonly entries: readonly Entry[];
  /** The bucket key. */
  readonly key: readonly Column[];
  /** The key's columns and the hashes', and any other that is stored. */
  readonly columns: readonly Column[];
  readonly readToken?: string;
  readonly rename?: Renames;
}

export class RowHashes {
  readonly digest: Digest;
  /** The rows that were delivered since, as by a sync that only followed the cursor. The hashes may not account for them. */
  readonly later: readonly Entry[];
  /** Of the extract at which the source had these hashes. */
  readonly readToken: string | undefined;
  readonly #job: HashHolder;
  readonly #key: readonly Column[];
  readonly #rename: Renames;
  readonly #entries: readonly Entry[];
  readonly #columns: readonly Column[];
  /** The hashes that `writtenOrDeleted` has found, so that `changeTo` needn't look for them again. */
  #found: { readonly condition: string; readonly rows: Rows } | undefined;

  private constructor(job: HashHolder, { entries, key, columns, digest, later, readToken, rename = {} }: HashParts) {
    this.digest = digest;
    this.later = later;
    this.readToken = readToken;
    this.#job = job;
    this.#key = key;
    this.#rename = rename;
    this.#entries = entries;
    this.#columns = columns;
  }

  /** The hashes of a generation, which may be another entity's. Undefined if it has none, or has lost rows since. */
  static of(job: HashHolder, live: Generation | undefined): RowHashes | undefined {
    const { digest, readToken } = live?.position.reconciled ?? {};
    const later = live && digest && entriesSince(job, live);
    if (!later) return undefined;
    const entries = job.state.contents(live.id).list("hashes");
    const { definition } = live;
    const [key, columns] = [bucketKeyOf(definition, live.columns), storedColumns(job, definition, live.columns)];
    return new RowHashes(job, { entries, key, columns, digest, later, readToken, rename: definition.rename });
  }

  /** The hashes that some entries have, of rows whose bucket key is `key`. */
  static async inEntries(job: HashHolder, entries: readonly Entry[], key: readonly Column[]): Promise<RowHashes> {
    const digest = await digestWith(await job.bench(), await hashRows(job, entries, HASHES));
    return new RowHashes(job, { entries, key, columns: [...key, ...HASHES], digest, later: [] });
  }

  /** Equal for hashes that differ from the source's in the same buckets. */
  get id(): string {
    const key = this.#key.map(({ name }) => sourceNames(this.#rename, name));
    return JSON.stringify([key, this.digest, this.later.map(({ chunk }) => chunk)]);
  }

  rows(columns: readonly Column[]): Promise<Rows> {
    return hashRows(this.#job, this.#entries, columns);
  }

  /** What must be added to these hashes to give the source's `current` ones, which are those of a part or of all. */
  async changeTo(current: Rows, part: TablePart | undefined): Promise<Rows> {
    const [found, condition] = [this.#found, part?.condition ?? "true"];
    const isFound = found?.condition === condition && isDeepStrictEqual(found.rows.columns, current.columns);
    return added(both(current, negated(isFound ? found.rows : where(await this.rows(current.columns), condition))));
  }

  /** As `changeTo`, where the `current` hashes are those of some keys. */
  async changeAt(current: Rows, keys: Match): Promise<Rows> {
    return added(both(current, negated(within(await this.rows(current.columns), keys))));
  }

  /** Whether some key has several hashes, among these and the source's `current` ones. Its rows may lie in several buckets. */
  async splitsKeys(current: Rows): Promise<boolean> {
    const columns = [...this.#key, KEY_HASH];
    const { from } = both(await this.rows(columns), under(current, columns));
    // The hashes of erased rows have NULL for their keys.
    const hasKey = this.#key.map(({ name }) => `${identifier(name)} IS NOT NULL`).join(" OR ");
    const split = `(SELECT 1 FROM ${from} WHERE ${hasKey} GROUP BY ${columnNames(this.#key)} HAVING min(${KEY_HASH.name}) <> max(${KEY_HASH.name}))`;
    return (await (await this.#job.bench()).count(split)) > 0;
  }

  /** The values of `key` in the `later` rows. */
  async laterKeys(key: readonly Column[]): Promise<Rows> {
    return under(await entryRows(this.#job, this.later, key), key);
  }

  /** The buckets in which these hashes differ from the source's `sums` of hashes or of rows, or that have the key of a `later` row. */
  async differing(sums: readonly string[], buckets: number, summed: "hashes" | "rows"): Promise<number[]> {
    const bench = await this.#job.bench();
    const key = this.#key;
    const own = await this.rows([...key, ...HASHES]);
    const source = await rowsIn(bench, sums, [BUCKET, BUCKET_SUM]);
    const bucket = bucketIn(buckets);
    const value = summed === "hashes" ? `${ROW_HASH.name} * ${COUNT.name}` : COUNT.name;
    const queries = [
      `SELECT bucket FROM (SELECT ${bucket} AS bucket, ${value} AS value FROM ${own.from}
         UNION ALL SELECT ${BUCKET.name}, -${BUCKET_SUM.name} FROM ${source.from})
       GROUP BY bucket HAVING sum(value) & ${2 ** ROW_HASH_BITS - 1} <> 0`,
    ];
    if (this.later.length > 0)
      queries.push(`SELECT ${bucket} FROM ${within(own, await matchOf(bench, await this.laterKeys(key), key)).from}`);
    const [found] = await bench.query<{ list: string }>(
      `SELECT coalesce(string_agg(DISTINCT bucket, ','), '') AS list FROM (${queries.join(" UNION ALL ")})`,
    );
    return JSON.parse(`[${found?.list}]`) as number[];
  }

  /** Whether each row's key is one integer. The hashes of erased rows have NULL for theirs. */
  async hasIntegerKeys(): Promise<boolean> {
    const [key, ...others] = this.#key;
    if (key?.type.kind !== "integer" || others.length > 0) return false;
    const { from } = where(await this.rows([key, COUNT]), `${identifier(key.name)} IS NULL`);
    return (await (await this.#job.bench()).count(`(SELECT 1 FROM ${from} HAVING sum(${COUNT.name}) <> 0)`)) === 0;
  }

  /**
   * The rows that a source has written or deleted, by its key bitmaps. Undefined if the old or the new ones are over `most`, or
   * if the rest of these hashes aren't one for each unwritten row, as when a backfill has read a key twice.
   * There must be no `later` rows, since the result may lack their keys.
   */
  async writtenOrDeleted(paths: readonly string[], most: number): Promise<TablePart | undefined> {
    const bench = await this.#job.bench();
    const bitmaps = await keyBitmapsIn(bench, paths);
    const replaced = this.digest.rows - bitmaps.unwritten;
    if (Math.max(bitmaps.written, replaced) > most) return undefined;
    const rows = await kept(
      bench,
      added(withoutUnwritten(await this.rows(this.#columns), columnNames(this.#key), bitmaps)),
    );
    if ((await digestWith(bench, rows)).rows !== replaced) return undefined;
    const condition = await isAmongHashes(bench, rows);
    this.#found = { condition, rows };
    return { condition, isEmpty: bitmaps.written + replaced === 0 };
  }

  /** The entries that have these hashes and a change to them, of which there are `rows` in all. Their number stays small. */
  async with(change: Rows, rows: number): Promise<Entry[]> {
    const job = this.#job;
    const entries = [...this.#entries, ...(await archiveHashes(job, change))];
    const chunks = job.archive.chunksOf(entries);
    const sizeOf = ({ chunk }: Entry): number => chunks.get(chunk)?.rows ?? 0;
    const isBloated = entries.reduce((sum, entry) => sum + sizeOf(entry), 0) > 2 * rows + FEW_ROWS;
    if (!isBloated && entries.length <= MOST_ENTRIES) return entries;
    const bySize = entries.toSorted((a, b) => sizeOf(a) - sizeOf(b));
    const merged = bySize.splice(0, isBloated ? entries.length : MOST_ENTRIES / 2);
    return [...bySize, ...(await archiveHashes(job, added(await hashRows(job, merged, change.columns))))];
  }
}

/** Some entries' hashes, under `columns`. */
async function hashRows(job: Workspace, entries: readonly Entry[], columns: readonly Column[]): Promise<Rows> {
  const located = (await job.archive.locate(entries)).filter(({ rows }) => rows > 0);
  const parts = located.map(({ path, slot, stored }) => ({
    columns: stored,
    from: `(FROM ${parquet([path])} WHERE ${FILE} = ${literal(slot)})`,
  }));
  return unionOf(await job.bench(), parts, columns);
}

/** Adds up the counts of equal hashes, and leaves out those that cancel. The order lets entities share the chunk. */
function added({ columns, from }: Rows): Rows {
  const values = columnNames(columns.filter((column) => column !== COUNT));
  const total = `CAST(sum(${COUNT.name}) AS BIGINT)`;
  return {
    columns,
    from: `(SELECT ${values}, ${total} AS ${COUNT.name} FROM ${from} GROUP BY ALL HAVING ${total} <> 0 ORDER BY ALL)`,
  };
}

function negated(hashes: Rows): Rows {
  return { ...hashes, from: `(SELECT * REPLACE (-${COUNT.name} AS ${COUNT.name}) FROM ${hashes.from})` };
}

/** The digest of some hashes, added to that of others. */
export async function digestWith(
  bench: Workbench,
  { from }: Rows,
  base: Digest = { rows: 0, sum: "0" },
): Promise<Digest> {
  const [total = base] = await bench.query<Digest>(
    `SELECT CAST(coalesce(sum(${COUNT.name}), 0) + ${base.rows} AS DOUBLE) AS "rows",
       CAST(coalesce(sum(${ROW_HASH.name} * ${COUNT.name}), 0) + CAST('${base.sum}' AS HUGEINT) AS VARCHAR) AS sum FROM ${from}`,
  );
  return total;
}

async function archiveHashes(job: Workspace, hashes: Rows): Promise<Entry[]> {
  return withStatus(await archiveRows(job, hashes, { where: {}, loadedAt: null, addedBy: null }), "hashes");
}
