import { nameUnder } from "../../domain/column-renames.js";
import { hasName } from "../../domain/entitlement.js";
import { explain } from "../../domain/errors.js";
import type { FileOptions } from "../../domain/file-options.js";
import { type FileNote, type FileProfile, hasDouble } from "../../domain/file-profile.js";
import { listed, quoted } from "../../domain/phrases.js";
import { type Column, type ColumnType, foldName, UNKNOWN } from "../../domain/type-model.js";
import { nearSpelling } from "../../ports/settings.js";
import type { Workbench } from "../session/workbench.js";
import { BadFileError } from "./bad-file.js";
import { statedEncoding } from "./bytes/encoding.js";
import { withBytes } from "./bytes/file-bytes.js";
import { detectFormat, type Format } from "./bytes/format.js";
import { findMisfits } from "./check-values.js";
import { checkDateFormats } from "./date-formats.js";
import { debeziumHint } from "./debezium/hint.js";
import type { FileTable, ScanBatch } from "./file-table.js";
import type { InputFile } from "./input-file.js";
import { ParquetFiles } from "./parquet-files.js";
import { withPartitionColumns } from "./partition-columns.js";
import type { Part, ReadRequest, ReadResult } from "./request.js";
import { settleColumns, type TypeHints, typeHintsOf } from "./settle.js";
import { TextFiles } from "./text-files.js";
import { type PartOptions, writeEmptyPart, writePart, writeSpellings } from "./write-part.js";

export type { InputFile } from "./input-file.js";
export type { Part, ReadRequest, ReadResult } from "./request.js";

/** Hadoop's marker file, which is never data, although some committers fill it with statistics. */
const MARKER = /(^|\/)_SUCCESS$/;

/**
 * Turns CSV, JSON Lines, JSON, Parquet, Avro and Excel files into typed Parquet. Every value arrives exactly, or its file is bad.
 * A first pass types each file by itself. A column then gets the type that `widen` gives over the files, or else text.
 */
export async function readFiles(bench: Workbench, request: ReadRequest): Promise<ReadResult> {
  const skipped = new Map<string, BadFileError>();
  const reject = (error: BadFileError): void => {
    if (!request.skipBadFiles) throw error;
    skipped.set(error.key, error);
  };
  const typeHints = typeHintsOf(request);
  const { asked } = typeHints;
  const text = new TextFiles(bench, request, typeHints);
  const parquet = new ParquetFiles(bench, reject, typeHints);
  try {
    await checkDateFormats(bench, request.options);
    const stored = new Map<string, Storage>();
    for (const [id, file] of request.files.entries()) {
      const storage = await addFile(file, id, request, text, parquet).catch((error) => {
        if (!(error instanceof BadFileError)) throw explain(error, `Reading ${quoted(file.key)}`);
        reject(error);
      });
      if (storage) stored.set(file.key, storage);
    }
    const partitioned = (batch: ScanBatch): ScanBatch => withPartitionColumns(batch, request.options, typeHints);
    const ofText = (await text.batches()).map(partitioned);
    const batches = [...ofText, ...(await parquet.batches()).map(partitioned)];

    for (const table of batches.flatMap(({ tables }) => tables)) lackedColumns(table, request).forEach(reject);

    const order = new Map(request.files.map((file, at) => [file, at]));
    const goodTables = (): FileTable[] =>
      batches
        .flatMap((batch) => without(batch, skipped).tables)
        .sort((a, b) => (order.get(a.file) ?? 0) - (order.get(b.file) ?? 0));
    let settled: Map<string, Column>;
    let badBefore: number;
    // Leaving a file out may narrow a type, so the types are settled again until a round finds no bad file.
    do {
      badBefore = skipped.size;
      settled = settleColumns(goodTables(), typeHints);
      for (const batch of batches) (await findMisfits(bench, without(batch, skipped), settled)).forEach(reject);
    } while (skipped.size > badBefore);

    const partOptions = { bench, folder: request.folder, loadedAt: request.loadedAt ?? Date.now() };
    const parts: Part[] = [];
    for (const batch of batches) parts.push(...(await writeBatch(partOptions, batch, skipped, settled, asked)));
    const spellings: Part[] = [];
    for (const batch of ofText)
      spellings.push(...(await writeSpellings(partOptions, without(batch, skipped), settled, request)));

    const tables = goodTables();
    const rowsByFile = new Map(request.files.filter(({ key }) => !skipped.has(key)).map(({ key }) => [key, 0]));
    const profiles = new Map(
      [...rowsByFile.keys()].map((key): [string, FileProfile] => [key, { columns: [], notes: [] }]),
    );
    const detected = new Map<string, FileOptions>();
    for (const table of tables) {
      const { note, ...storage }: Partial<Storage> = stored.get(table.file.key) ?? {};
      const notes = note ? [...table.notes, note] : table.notes;
      detected.set(table.file.key, { ...storage, ...table.detected });
      rowsByFile.set(table.file.key, table.rows);
      profiles.set(table.file.key, profileOf({ ...table, notes }, storage.format, typeHints));
    }
    return {
      parts,
      spellings,
      rowsByFile,
      profiles,
      detected,
      skipped: [...skipped.values()],
    };
  } catch (error) {
    throw explain(error, "Reading the files");
  } finally {
    text.remove();
    await parquet.remove();
  }
}

/** How a file holds its rows. */
interface Storage extends Pick<FileOptions, "compression" | "member" | "encoding"> {
  readonly format: Format;
  readonly note?: FileNote;
}

async function addFile(
  file: InputFile,
  id: number,
  request: ReadRequest,
  text: TextFiles,
  parquet: ParquetFiles,
): Promise<Storage | undefined> {
  if (MARKER.test(file.key)) return undefined;
  return withBytes(file, request.options, async (bytes) => {
    if (bytes.head.length === 0) return undefined;
    const format = detectFormat(file.key, bytes, request.options.format);
    if (format === "parquet") await parquet.add(file, bytes);
    else if (format === "avro") await parquet.addAvro(file, bytes);
    else await text.add(file, id, format, bytes);
    const isText = format === "csv" || format === "json";
    const encoding = isText ? (statedEncoding(bytes.head, request.options.encoding) ?? "utf-8") : undefined;
    return { format, compression: bytes.compression, member: bytes.member, encoding, note: bytes.note };
  });
}

function profileOf(
  { fields, notes, headerlessWidth, fieldChanges, logMarks }: FileTable,
  format: FileProfile["format"],
  { held }: TypeHints,
): FileProfile {
  const columns = fields.map(({ name, type, note, identifies, readings, improvement, isImplied, alsoAs }) => ({
    name,
    type,
    note,
    identifies,
    readings,
    improvement,
    isImplied,
    alsoAs,
    ...(hasDouble(held.get(foldName(name))) && { heldAsDouble: true as const }),
  }));
  return {
    format,
    columns,
    notes: [...notes, debeziumHint(fields) ?? []].flat(),
    headerlessWidth,
    fieldChanges,
    logMarks,
  };
}

function lackedColumns(
  { file, rows, fields }: FileTable,
  { keys = [], filters = [], rename = {} }: ReadRequest,
): BadFileError[] {
  const names = fields.map(({ name }) => nameUnder(rename, name));
  const lacked = (wanted: readonly string[], noun: string, setting: string): BadFileError[] =>
    [...new Set(wanted.map((name) => nameUnder(rename, name)))]
      .filter((name) => rows > 0 && !hasName(names, name))
      .map(
        (name) =>
          new BadFileError(
            { key: file.key },
            `there is no ${noun} ${quoted(name)} among ${listed(names)}`,
            debeziumHint(fields)?.text ??
              `${nearSpelling(name, names)} Correct \`${setting}\` or the file, or leave the file out with \`globs\`.`.trim(),
          ),
      );
  return [...lacked(keys, "key column", "primaryKeys"), ...lacked(filters, "column", "where")];
}

function without(batch: ScanBatch, skipped: ReadonlyMap<string, unknown>): ScanBatch {
  return { ...batch, tables: batch.tables.filter(({ file }) => !skipped.has(file.key)) };
}

/** Writes one part for the files that have rows, and an empty part if files without rows name further columns. */
async function writeBatch(
  partOptions: PartOptions,
  batch: ScanBatch,
  skipped: ReadonlyMap<string, unknown>,
  settled: ReadonlyMap<string, Column>,
  asked: ReadonlyMap<string, ColumnType>,
): Promise<Part[]> {
  const { tables } = without(batch, skipped);
  const filled = tables.filter(({ rows }) => rows > 0);
  const partial = tables.length < batch.tables.length;
  const parts = filled.length > 0 ? [await writePart(partOptions, { ...batch, tables: filled }, settled, partial)] : [];

  const written = new Set(parts.flatMap(({ columns }) => columns.map(({ name }) => foldName(name))));
  const named = new Set(
    tables.flatMap(({ rows, fields }) => (rows > 0 ? [] : fields.map(({ name }) => foldName(name)))),
  );
  if ([...named].every((name) => written.has(name))) return parts;
  const columns = [...named].map((name) => ({
    name: settled.get(name)?.name ?? name,
    type: asked.get(name) ?? UNKNOWN,
  }));
  return [...parts, await writeEmptyPart(partOptions, columns)];
}
