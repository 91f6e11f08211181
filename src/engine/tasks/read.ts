import { rm } from "node:fs/promises";
import { FILE } from "../../domain/added-columns.js";
import { type Definition, isKeyed } from "../../domain/definition.js";
import { filtersRows } from "../../domain/entitlement.js";
import { FreshetError } from "../../domain/errors.js";
import { isSameFile } from "../../domain/ledger.js";
import { quoted } from "../../domain/phrases.js";
import { retained } from "../../domain/retention.js";
import { columnNamed, FILE_COLUMNS, overridesOf } from "../../domain/schema.js";
import type { SourceFile } from "../../domain/source-file.js";
import { identifyingColumns, unspelledColumns } from "../../domain/spelling.js";
import { type Column, isShaped } from "../../domain/type-model.js";
import type { ObjectStore } from "../../ports/object-store.js";
import type { InputFile } from "../../workbench/read/input-file.js";
import type { Part, ReadResult as Reading } from "../../workbench/read/request.js";
import type { Warning } from "../../workbench/read/warnings.js";
import { admitted } from "../../workbench/rows/admission.js";
import { columnNames } from "../../workbench/rows/conform.js";
import type { Workbench } from "../../workbench/session/workbench.js";
import { parquet } from "../../workbench/sql/sql.js";
import type { EntityConnections } from "../connections/entity-connections.js";
import { inParallel } from "../connections/parallel.js";
import { download } from "../connections/store-files.js";

/** Some files to turn into typed Parquet. */
export interface ReadUnit {
  readonly kind: "read";
  readonly files: readonly SourceFile[];
  readonly definition: Definition;
  /** The table's current columns, which affect how the files are typed. */
  readonly held: readonly Column[];
  /** Columns whose type is fixed in advance, because the files disagree on it. */
  readonly settled: readonly Column[];
  /** The column that gives the slices, which is read even if it isn't selected. */
  readonly sliceColumn?: string;
  readonly skipBadFiles: boolean;
}

export interface ReadFile extends SourceFile {
  readonly rows: number;
  /** Why the file was skipped, if it was. */
  readonly skipped: string | null;
  /** `skipped` as an alert may say it, with no value from the data. */
  readonly alertText?: string;
}

export interface ReadUnitResult {
  readonly files: readonly ReadFile[];
  readonly parts: readonly Part[];
  /** How the files spell the identifying columns that the table holds without a spelling. */
  readonly spellings?: readonly Part[];
  /** With `select`: every column that the files have, and whether their format may omit a column that is NULL. */
  readonly found?: { readonly columns: readonly Column[]; readonly sparse: boolean };
  readonly warnings: readonly Warning[];
}

/**
 * Reads a unit's files into Parquet. Fails with `fileChanged` unless it has read exactly the listed version of each.
 */
export async function readUnit(
  connections: EntityConnections,
  unit: ReadUnit,
  folder: string,
): Promise<ReadUnitResult> {
  const { definition, held, skipBadFiles } = unit;
  const bench = await connections.bench();
  const store = await connections.sourceFiles();
  const { readFiles } = await import("../../workbench/read/read-files.js");
  const { concurrency } = connections.openOptions;
  const inStore = (file: SourceFile): SourceFile => ({ ...file, key: connections.route.location + file.key });
  const spooled: string[] = [];

  async function fetch(file: SourceFile): Promise<InputFile> {
    const stored = inStore(file);
    let path = store.pathOf?.(stored.key);
    if (path === undefined) {
      path = bench.scratchPath("download");
      spooled.push(path);
      await download(store, stored, path);
    }
    connections.advance(file.size);
    return { key: file.key, path, modified: file.modified };
  }

  try {
    const files = await inParallel(unit.files, concurrency, fetch);
    const keys = isKeyed(definition.pattern) ? definition.primaryKeys : [];
    const unspelled = unspelledColumns(definition, held);
    const request = {
      files,
      options: definition.fileOptions,
      overrides: [...unit.settled, ...overridesOf(definition)],
      held,
      identifying: identifyingColumns(definition).filter((name) => !columnNamed(unspelled, name)),
      spellingsOf: unspelled.filter(({ type }) => !isShaped(type)).map(({ name }) => name),
      keys,
      filters: Object.keys(definition.where),
      skipBadFiles,
      folder,
    };
    // Checked after a failure too, since a file that changed while it was read in place may be the cause.
    const whole = await readFiles(bench, request).finally(async () => {
      if (store.pathOf)
        await inParallel(unit.files, concurrency, (file) => requireUnchanged(store, inStore(file), file.key));
    });
    const { parts, rowsByFile } = await applyEntitlement(bench, whole, unit);
    const { spellings, warnings, skipped, sparse } = whole;
    const faults = new Map(skipped.map((fault) => [fault.key, fault]));
    const read = unit.files.map((file) => ({
      ...file,
      rows: rowsByFile.get(file.key) ?? 0,
      skipped: faults.get(file.key)?.message ?? null,
      alertText: faults.get(file.key)?.alertText,
    }));
    const found = definition.select ? { columns: whole.parts.flatMap(({ columns }) => columns), sparse } : undefined;
    return { files: read, parts, spellings, found, warnings };
  } finally {
    for (const path of spooled) await rm(path, { force: true });
  }
}

/**
 * Reduces parts to the columns that the table holds. It also applies `where` if the pattern has no keys, since no row
 * can then replace another.
 */
async function applyEntitlement(
  bench: Workbench,
  { parts, rowsByFile }: Reading,
  { definition, sliceColumn }: ReadUnit,
): Promise<Pick<Reading, "parts" | "rowsByFile">> {
  const where = isKeyed(definition.pattern) ? {} : definition.where;
  if (definition.select === null && !filtersRows({ where })) return { parts, rowsByFile };
  const [cut, counts] = [[] as Part[], new Map<string, number>()];
  for (const part of parts) {
    const columns = retained(definition, part.columns, sliceColumn);
    const path = part.path.replace(/\.parquet$/, "-cut.parquet");
    const { from } = admitted({ columns: part.columns, from: parquet([part.path]) }, part.rows > 0 ? where : {});
    cut.push({
      path,
      columns,
      rows: await bench.write(`SELECT ${columnNames([...columns, ...FILE_COLUMNS])} FROM ${from}`, path),
    });
    await rm(part.path);
    const files = await bench.query<{ key: string; n: bigint }>(
      `SELECT ${FILE} AS key, count(*) AS n FROM ${parquet([path])} GROUP BY 1`,
    );
    for (const { key, n } of files) counts.set(key, Number(n));
  }
  return { parts: cut, rowsByFile: counts };
}

async function requireUnchanged(store: ObjectStore, file: SourceFile, name: string): Promise<void> {
  const now = await store.stat(file.key);
  if (now && isSameFile(now, file)) return;
  const problem = `${quoted(name)} ${now ? "changed" : "left the source"} while it was being read.`;
  throw new FreshetError("fileChanged", problem, "Nothing was changed. Run again once it has been written.");
}
