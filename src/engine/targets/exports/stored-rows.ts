import { LOADED_AT } from "../../../domain/added-columns.js";
import type { FileOptions } from "../../../domain/file-options.js";
import { columnNamed } from "../../../domain/schema.js";
import type { Column } from "../../../domain/type-model.js";
import { checkLoaded, type Match, type RowQuery } from "../../../ports/table-share.js";
import { stamped } from "../../../workbench/rows/revision.js";
import { both, type Rows, rowsIn, save, under } from "../../../workbench/rows/rows.js";
import { matching } from "../../../workbench/sql/conditions.js";
import { type WrittenPart, writeParts } from "../../../workbench/write/write-parts.js";
import { inParallel } from "../../connections/parallel.js";
import type { Workspace } from "../../entity/job-parts.js";
import type { ExportFolder, StoredPart } from "./manifest.js";
import type { ManifestStore } from "./manifest-store.js";
import { highestIn, mayHold } from "./part-index.js";

/** A removal by key looks at every part, so a table keeps no more than this many. */
const MOST_PARTS = 16;

/** What is left of a part once some of its rows are removed. */
export interface Remainder {
  readonly removed: number;
  /** Empty when no row is left. */
  readonly parts: readonly StoredPart[];
}

/** Moves rows between the workbench and the parts that an export keeps in the private place. */
export class StoredRows {
  readonly #job: Workspace;
  readonly #manifests: ManifestStore;
  readonly #cursor: string | null;

  constructor(job: Workspace, manifests: ManifestStore, cursor: string | null) {
    this.#job = job;
    this.#manifests = manifests;
    this.#cursor = cursor;
  }

  async read(parts: readonly StoredPart[], columns: readonly Column[]): Promise<Rows> {
    const bench = await this.#job.bench();
    const paths = await this.#fetch(parts);
    const stamps = new Set(parts.map(({ exported }) => exported?.loadedAt));
    const groups: Rows[] = [];
    for (const stamp of stamps) {
      const rows = await rowsIn(
        bench,
        paths.filter((_, at) => parts[at]?.exported?.loadedAt === stamp),
        columns,
      );
      groups.push(stamp !== undefined && columnNamed(columns, LOADED_AT) ? stamped(rows, stamp) : rows);
    }
    return groups.length > 0 ? groups.reduce(both) : rowsIn(bench, [], columns);
  }

  /** The parts that are stored as consumers get them, on local disk. They aren't to be changed or removed. */
  async exported(parts: readonly StoredPart[]): Promise<WrittenPart[]> {
    const paths = await this.#fetch(parts);
    return paths.flatMap((path, at) => {
      const { exported } = parts[at] ?? {};
      return exported ? { path, name: exported.name, rows: exported.rows } : [];
    });
  }

  /**
   * Stores a whole table for a folder of Parquet with the `shown` columns. Where the folder would lack nothing of it but one load time, the parts
   * are stored as consumers get them, which saves encoding the rows a second time.
   */
  async addQuery(
    query: RowQuery,
    shown: readonly Column[],
    options: FileOptions,
  ): Promise<Pick<ExportFolder, "parts" | "isVerbatim">> {
    const bench = await this.#job.bench();
    const isPlain = shown.length === query.columns.length - 1 && columnNamed(query.columns, LOADED_AT) !== undefined;
    const [only] = isPlain
      ? await bench.query<{ stamp: bigint }>(
          `SELECT epoch_us(min(${LOADED_AT})) AS stamp FROM ${query.from}
           HAVING min(${LOADED_AT}) = max(${LOADED_AT}) AND count(${LOADED_AT}) = count(*)`,
        )
      : [];
    if (!only) {
      const saved = await save(bench, query);
      checkLoaded(saved.rows, query.rows);
      return { parts: await this.add([saved.path], query.columns) };
    }
    const parts: StoredPart[] = [];
    for (const { path, name, rows } of await writeParts(bench, under(query, shown), options)) {
      const exported = { name, rows, loadedAt: Number(only.stamp) / 1000 };
      parts.push(...(await this.add([path], shown)).map((part) => ({ ...part, exported })));
    }
    checkLoaded(
      parts.reduce((sum, { exported }) => sum + (exported?.rows ?? 0), 0),
      query.rows,
    );
    return { parts, isVerbatim: true };
  }

  /** As `read`, with the rows of each part apart. */
  async readEach(parts: readonly StoredPart[], columns: readonly Column[]): Promise<(Rows & { part: StoredPart })[]> {
    // The manifest store caches what it downloads, so this only makes the downloads overlap.
    await this.#fetch(parts);
    const each: (Rows & { part: StoredPart })[] = [];
    for (const part of parts) each.push({ part, ...(await this.read([part], columns)) });
    return each;
  }

  async add(paths: readonly string[], columns: readonly Column[]): Promise<StoredPart[]> {
    const bench = await this.#job.bench();
    const cursor = columnNamed(columns, this.#cursor ?? "");
    const parts: StoredPart[] = [];
    for (const path of paths) {
      parts.push({ ...(await this.#manifests.add(path)), highest: await highestIn(bench, path, cursor) });
    }
    return parts;
  }

  /** Stores anew, without their matching rows, the parts that have any. The result is by the old part's name. */
  async without(
    parts: readonly StoredPart[],
    match: Match,
    columns: readonly Column[],
  ): Promise<Map<string, Remainder>> {
    const bench = await this.#job.bench();
    const candidates = await mayHold(bench, parts, { match });
    const matches = matching("held", match);
    const remainders = new Map<string, Remainder>();
    for (const { part, from } of await this.readEach(candidates, columns)) {
      const removed = await bench.count(`${from} AS held WHERE ${matches}`);
      if (removed === 0) continue;
      const rest = await save(bench, { columns, from: `(FROM ${from} AS held WHERE NOT ${matches})` });
      remainders.set(part.name, { removed, parts: await this.add(rest.rows > 0 ? [rest.path] : [], columns) });
    }
    return remainders;
  }

  /** The same rows, with the smaller half of the parts stored as one if they are many. Otherwise it gives `parts` itself. */
  async compacted(parts: readonly StoredPart[], columns: readonly Column[]): Promise<readonly StoredPart[]> {
    if (parts.length <= MOST_PARTS) return parts;
    const bySize = parts.toSorted((a, b) => b.size - a.size);
    const joined = await save(await this.#job.bench(), await this.read(bySize.slice(MOST_PARTS / 2), columns));
    return [...bySize.slice(0, MOST_PARTS / 2), ...(await this.add([joined.path], columns))];
  }

  async #fetch(parts: readonly StoredPart[]): Promise<string[]> {
    const bench = await this.#job.bench();
    const { concurrency } = this.#job.transfer;
    return inParallel(parts, concurrency, (part) => this.#manifests.fetch(part, bench.scratchPath("parquet")));
  }
}
