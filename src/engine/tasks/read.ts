import { rm } from "node:fs/promises";
import { FILE } from "../../domain/added-columns.js";
import {
  inSourceNames,
  type Renames,
  renamedColumns,
  renamesAny,
  underSourceNames,
} from "../../domain/column-renames.js";
import { type Definition, isKeyed } from "../../domain/definition.js";
import { type ColumnSelection, hasName, selector } from "../../domain/entitlement.js";
import { FreshetError } from "../../domain/errors.js";
import type { FileProfile } from "../../domain/file-profile.js";
import { isSameFile } from "../../domain/ledger.js";
import { quoted } from "../../domain/phrases.js";
import { columnNamed, FILE_COLUMNS, overridesOf, unify } from "../../domain/schema.js";
import type { SourceFile } from "../../domain/source-file.js";
import { identifyingColumns, unspelledColumns } from "../../domain/spelling.js";
import { type Column, isShaped } from "../../domain/type-model.js";
import type { ObjectStore } from "../../ports/object-store.js";
import type { InputFile } from "../../workbench/read/input-file.js";
import type { Part } from "../../workbench/read/request.js";
import { columnNames } from "../../workbench/rows/conform.js";
import type { Workbench } from "../../workbench/session/workbench.js";
import { identifier, parquet } from "../../workbench/sql/sql.js";
import { sha256OfPath } from "../connections/checksum.js";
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
  /** As in `Typing`. */
  readonly hasOlderReader?: boolean;
  /** Columns whose type is fixed in advance, because the files disagree on it. */
  readonly settled: readonly Column[];
  /** The columns to keep, by their source names. The parts and the profiles have those names too. */
  readonly columns: ColumnSelection;
  readonly skipBadFiles: boolean;
  readonly loadedAt: number;
}

export interface ReadFile extends SourceFile {
  readonly rows: number;
  /** Why the file was skipped, if it was. */
  readonly skipped: string | null;
  /** `skipped` as an alert may say it, with no value from the data. */
  readonly alertText?: string;
  /** The SHA-256 of the file's bytes. */
  readonly digest: string;
  /** Absent for a file that was skipped. */
  readonly profile?: FileProfile;
}

export interface ReadUnitResult {
  readonly files: readonly ReadFile[];
  readonly parts: readonly Part[];
  /** How the files spell the identifying columns that the table holds without a spelling. */
  readonly spellings?: readonly Part[];
}

/**
 * Reads a unit's files into Parquet. Fails with `fileChanged` unless it has read exactly the listed version of each.
 */
export async function readUnit(
  connections: EntityConnections,
  unit: ReadUnit,
  folder: string,
): Promise<ReadUnitResult> {
  const { rename } = unit.definition;
  const [definition, held] = [inSourceNames(unit.definition), underSourceNames(rename, unit.held)];
  const { skipBadFiles } = unit;
  const bench = await connections.bench();
  const store = await connections.sourceFiles();
  const { readFiles } = await import("../../workbench/read/read-files.js");
  const { turns, openOptions } = connections;
  const { concurrency } = openOptions;
  const inStore = (file: SourceFile): SourceFile => ({ ...file, key: connections.route.location + file.key });
  const spooled: string[] = [];

  const digests = new Map<string, string>();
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
    const files = await turns.download.runExclusive(() => inParallel(unit.files, concurrency, fetch));
    const keys = isKeyed(definition.pattern) ? definition.primaryKeys : [];
    const unspelled = unspelledColumns(definition, held);
    const request = {
      files,
      options: definition.fileOptions,
      overrides: [...overridesOf(definition), ...underSourceNames(rename, unit.settled)],
      held,
      hasOlderReader: unit.hasOlderReader,
      identifying: identifyingColumns(definition).filter((name) => !columnNamed(unspelled, name)),
      spellingsOf: unspelled.filter(({ type }) => !isShaped(type)).map(({ name }) => name),
      keys,
      rename,
      filters: Object.keys(definition.where),
      skipBadFiles,
      loadedAt: unit.loadedAt,
      folder,
    };
    const digest = async ({ key, path }: InputFile): Promise<unknown> => digests.set(key, await sha256OfPath(path));
    const [parsed, hashed] = await Promise.allSettled([
      turns.parse.runExclusive(async () => {
        const result = await readFiles(bench, request);
        const parts: Part[] = [];
        for (const part of result.parts) if (part.rows > 0) parts.push(await withColumns(bench, part, unit.columns));
        const spellings: Part[] = [];
        for (const part of result.spellings) spellings.push(await renamedSpellings(bench, part, rename));
        return { ...result, parts, spellings };
      }),
      inParallel(files, concurrency, digest),
    ]);
    // Checked after a failure too, since a file that changed while it was read in place may be the cause.
    if (store.pathOf)
      await inParallel(unit.files, concurrency, (file) => requireUnchanged(store, inStore(file), file.key));
    if (parsed.status === "rejected") throw parsed.reason;
    if (hashed.status === "rejected") throw hashed.reason;
    const { rowsByFile, profiles, parts, spellings, skipped } = parsed.value;
    const faults = new Map(skipped.map((fault) => [fault.key, fault]));
    const read = unit.files.map((file) => ({
      ...file,
      rows: rowsByFile.get(file.key) ?? 0,
      skipped: faults.get(file.key)?.message ?? null,
      alertText: faults.get(file.key)?.alertText,
      digest: digests.get(file.key) ?? "",
      profile: profiles.get(file.key),
    }));
    return { files: read, parts, spellings };
  } finally {
    for (const path of spooled) await rm(path, { force: true });
  }
}

/** Reduces a part to some columns, so that the archive never has the others. */
async function withColumns(bench: Workbench, part: Part, selection: ColumnSelection): Promise<Part> {
  const isKept = selector(selection);
  const columns = part.columns.filter(({ name }) => isKept(name));
  if (columns.length === part.columns.length) return part;
  const path = part.path.replace(/\.parquet$/, "-cut.parquet");
  await bench.write(`SELECT ${columnNames([...columns, ...FILE_COLUMNS])} FROM ${parquet([part.path])}`, path);
  await rm(part.path);
  return { ...part, path, columns };
}

/** A part of spellings under the names that the entity has for its columns. */
async function renamedSpellings(bench: Workbench, part: Part, rename: Renames): Promise<Part> {
  if (!renamesAny(rename)) return part;
  const { spellingColumn } = await import("../../workbench/read/write-part.js");
  const spelled = Object.entries(rename).map((names) => names.map(spellingColumn));
  const renamed = renamedColumns({ ...rename, ...Object.fromEntries(spelled) }, part.columns);
  const { columns } = unify([], [{ columns: renamed }]);
  const values = columns.map(({ name }) => {
    const feeding = part.columns.filter((_, at) => hasName([name], renamed[at]?.name ?? ""));
    return `coalesce(${feeding.map((one) => `held.${identifier(one.name)}`).join(", ")}) AS ${identifier(name)}`;
  });
  const path = part.path.replace(/\.parquet$/, "-renamed.parquet");
  await bench.write(
    `SELECT ${[...values, ...(columnNamed(columns, FILE) ? [] : [FILE])].join(", ")} FROM ${parquet([part.path])} AS held`,
    path,
  );
  await rm(part.path);
  return { ...part, path, columns };
}

async function requireUnchanged(store: ObjectStore, file: SourceFile, name: string): Promise<void> {
  const now = await store.stat(file.key);
  if (now && isSameFile(now, file)) return;
  const problem = `${quoted(name)} ${now ? "changed" : "left the source"} while it was being read.`;
  throw new FreshetError("fileChanged", problem, "Nothing was changed. Run again once it has been written.");
}
