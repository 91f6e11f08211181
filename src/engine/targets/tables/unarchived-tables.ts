import { FILE, FILE_DETAILS, ROW_ID } from "../../../domain/added-columns.js";
import { type Entry, entriesByFile } from "../../../domain/contents.js";
import { hasName, namesMissing } from "../../../domain/entitlement.js";
import type { Generation } from "../../../domain/generation.js";
import { type LedgerRecord, recordOf, UNKNOWN_VERSION } from "../../../domain/ledger.js";
import { isStandIn, type Mask, type Masks, maskOf, standInFor } from "../../../domain/masks.js";
import { type Layout, workingNames } from "../../../domain/retention.js";
import { columnNamed, FILE_COLUMNS } from "../../../domain/schema.js";
import { type Column, UNKNOWN } from "../../../domain/type-model.js";
import type { TableRef, TableShare } from "../../../ports/table-share.js";
import { HASH_PATTERN } from "../../../workbench/rows/masking.js";
import { type Rows, relabelled, rowsIn, where } from "../../../workbench/rows/rows.js";
import { identifier } from "../../../workbench/sql/sql.js";
import { importTable } from "../../archive/table-import.js";
import type { EntityRecords, Workspace } from "../../entity/job-parts.js";
import type { TargetInventory } from "../../pipeline/target.js";
import { withOldLayout } from "./old-layout.js";
import { fromUnknownFile } from "./recovery/reclaim.js";

/** A table that has been read from the share into the archive. */
interface ImportedLayout extends Layout {
  readonly entries: readonly Entry[];
}

/** Reads the generations that only the share has: an adopted table's, and an earlier release's. Each is read once. */
export class UnarchivedTables {
  readonly #job: EntityRecords & Workspace;
  readonly #share: TableShare;
  readonly #imported = new Map<string | undefined, Promise<ImportedLayout>>();

  constructor(job: EntityRecords & Workspace, share: TableShare) {
    this.#job = job;
    this.#share = share;
  }

  async entries(generation: Generation): Promise<readonly Entry[]> {
    return (await this.#import(generation.status === "live" ? undefined : generation.id, generation)).entries;
  }

  /** What the live table holds, for when the state can't say. */
  async inventory(): Promise<TargetInventory> {
    const { columns, rows } = await this.#share.tally({ target: this.#job.route.target });
    const mayHaveFiles = [FILE, ROW_ID].some((name) => columnNamed(columns, name));
    const table = mayHaveFiles ? await this.#import(undefined) : { columns, withheld: [], masked: {}, entries: [] };
    const chunks = this.#job.archive.chunksOf(table.entries);
    const records = [...entriesByFile(table.entries)].flatMap(([key, entries]): LedgerRecord[] => {
      if (key === null) return [];
      const modified = entries.reduce((last, entry) => Math.max(last, entry.modified ?? 0), 0);
      const shown = entries.filter(({ terms }) => !terms.hidden).map(({ chunk }) => chunks.get(chunk)?.rows ?? 0);
      const record = recordOf(
        { key, size: 0, version: UNKNOWN_VERSION, modified },
        this.#job.slicing.arrival(modified),
      );
      // Nothing says why a file has left the source, so any that has counts as loss.
      return [{ ...record, rows: shown.reduce((sum, count) => sum + count, 0), absence: "expired" }];
    });
    return {
      columns: table.columns,
      withheld: table.withheld,
      masked: table.masked,
      rows,
      files: records.length,
      async *pages(): AsyncIterable<LedgerRecord[]> {
        yield records;
      },
    };
  }

  #import(generation: string | undefined, known?: Generation): Promise<ImportedLayout> {
    const imported =
      this.#imported.get(generation) ?? this.#read({ target: this.#job.route.target, generation }, known);
    this.#imported.set(generation, imported);
    return imported;
  }

  async #read(table: TableRef, known: Generation | undefined): Promise<ImportedLayout> {
    const bench = await this.#job.bench();
    // The state has the more exact types, and the share says which columns are still there.
    const tallied = (await this.#share.tally(table)).columns.map((column) =>
      maskOf(known?.masked ?? {}, column.name) ? column : (columnNamed(known?.columns ?? [], column.name) ?? column),
    );
    const scanned = await rowsIn(
      bench,
      await this.#share.scan(table, { columns: tallied, folder: bench.folder }),
      tallied,
    );
    const masked = known?.masked ?? (await this.#hashedIn(scanned));
    const shared = tallied.map((column) => (maskOf(masked, column.name) ? standInFor(column, "hash") : column));
    const rows = relabelled(scanned, shared);
    const whole = await withOldLayout({ bench, share: this.#share, table, known }, rows);
    const found = whole.rows.columns.filter((column) => column.name !== ROW_ID && !isStandIn(column));
    const names = this.#withheldNames(found, shared, known);
    const lacking = [...names, ...namesMissing(Object.keys(masked), names)].filter((name) => !columnNamed(found, name));
    const columns = [...found, ...lacking.map((name) => columnNamed(FILE_COLUMNS, name) ?? { name, type: UNKNOWN })];
    const withheld = columns.filter(({ name }) => !columnNamed(shared, name)).map(({ name }) => name);
    if (lacking.length === 0) return { columns, withheld, masked, entries: await importTable(this.#job, whole) };
    const { where, cursor } = known?.definition ?? this.#job.route.definition;
    const hasFiles = columnNamed(columns, FILE) !== undefined;
    const isUndated = hasName(lacking, hasFiles ? FILE : (this.#job.route.reading.partition?.column ?? cursor ?? ""));
    const lost = { columns: lacking, where, ...(isUndated && { mayBeInSource: true as const }) };
    const entries = await importTable(this.#job, whole, { lost });
    return { columns, withheld, masked, entries: hasFiles && isUndated ? entries.map(fromUnknownFile) : entries };
  }

  /** The columns that the config masks, and that hold hashes already. They must not be taken for raw values. */
  async #hashedIn(rows: Rows): Promise<Masks> {
    if (!columnNamed(rows.columns, ROW_ID)) return {};
    const bench = await this.#job.bench();
    const hashed: [string, Mask][] = [];
    for (const { name, type } of rows.columns) {
      if (type.kind !== "text" || !maskOf(this.#job.route.definition.mask, name)) continue;
      const others = where(rows, `NOT regexp_full_match(${identifier(name)}, '${HASH_PATTERN}')`);
      if ((await bench.count(others.from)) === 0) hashed.push([name, "hash"]);
    }
    return Object.fromEntries(hashed);
  }

  /** The columns that a table withholds. Without the state or any withheld value, only the config can say. */
  #withheldNames(
    found: readonly Column[],
    shared: readonly Column[],
    known: Generation | undefined,
  ): readonly string[] {
    if (known) return known.withheld;
    if (!columnNamed(shared, ROW_ID) || found.some(({ name }) => !columnNamed(shared, name))) return [];
    const { definition, reading, source } = this.#job.route;
    const needed = workingNames(definition, reading.partition?.column);
    return [...new Set([...needed, ...(source.holds === "files" ? FILE_DETAILS : [])])];
  }
}
