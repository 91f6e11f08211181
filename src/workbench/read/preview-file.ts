import { ROW } from "../../domain/added-columns.js";
import { sqlType } from "../../domain/column-type.js";
import { type FileOptions, hasDateFormat } from "../../domain/file-options.js";
import type { ColumnType } from "../../domain/type-model.js";
import { overrideNameOf } from "../../domain/type-override.js";
import { exactText } from "../rows/cells.js";
import type { Workbench } from "../session/workbench.js";
import { parquet } from "../sql/sql.js";
import type { InputFile } from "./input-file.js";
import { readFiles } from "./read-files.js";
import type { Part, ReadRequest } from "./request.js";
import { typeHintsOf } from "./settle.js";
import { warningsOf } from "./warnings.js";

export interface FilePreview {
  /** How the file is stored and laid out, as given or detected. Empty for a file without data. */
  readonly layout: FileOptions;
  readonly rowCount: number;
  /** `type` is DuckDB's name for it, and null if the column has no value. */
  readonly columns: readonly { readonly name: string; readonly type: string | null }[];
  /** The first rows, with each value as text, so that none is rounded. */
  readonly rows: readonly (readonly (string | null)[])[];
  readonly warnings: readonly string[];
  /** An entity's settings that read every file as this one was read. */
  readonly settings: { readonly fileOptions: FileOptions; readonly columns: Readonly<Record<string, string>> };
}

/** Reads one file with `readFiles`, and describes the result. */
export async function previewFile(
  bench: Workbench,
  file: InputFile,
  request: Omit<ReadRequest, "files" | "folder">,
  rowLimit: number,
): Promise<FilePreview> {
  const { parts, profiles, detected } = await readFiles(bench, { ...request, files: [file], folder: bench.folder });
  const [part] = parts;
  const columns = part?.columns ?? [];
  const types = columns.map(({ type }) => type);
  const found = { ...detected.get(file.key), decimalSeparator: decimalSeparatorOf(types) };
  const typed = { ...request, files: [file], folder: bench.folder, overrides: columns };
  const layout = withoutUndefined({ ...found, ...(await dateFormatOf(bench, typed)), ...request.options });
  const pinned = columns.flatMap(({ name, type }) => {
    const typeName = overrideNameOf(type);
    return typeName ? [[name, typeName] as const] : [];
  });
  return {
    layout,
    rowCount: part?.rows ?? 0,
    columns: columns.map(({ name, type }) => ({ name, type: type.kind === "unknown" ? null : sqlType(type) })),
    rows: part ? await firstRows(bench, part, rowLimit) : [],
    warnings: warningsOf(profiles, typeHintsOf(request)),
    // A member's name often has the day in it, and is needed only where the request had to choose one.
    settings: {
      fileOptions: withoutUndefined({ ...layout, member: request.options.member }),
      columns: Object.fromEntries(pinned),
    },
  };
}

function decimalSeparatorOf(types: readonly ColumnType[]): FileOptions["decimalSeparator"] {
  const shown = ([".", ","] as const).filter((mark) => types.some(({ conventions }) => conventions?.includes(mark)));
  return shown.length === 1 ? shown[0] : undefined;
}

/** The `dateFormat` for the order of day and month that the `overrides` show, if the whole file can be read with it. */
async function dateFormatOf(bench: Workbench, request: ReadRequest): Promise<Pick<FileOptions, "dateFormat">> {
  const orders = request.overrides.flatMap(({ type }) => (type.kind === "date" && type.conventions) || []);
  const [order, ...others] = new Set(orders);
  if (!order || others.length > 0 || hasDateFormat(request.options)) return {};
  const [first, separator, second] = order;
  const dateFormat = `%${first}${separator}%${second}${separator}%Y`;
  const { skipped } = await readFiles(bench, {
    ...request,
    options: { ...request.options, dateFormat },
    skipBadFiles: true,
  });
  return skipped.length === 0 ? { dateFormat } : {};
}

function withoutUndefined(options: FileOptions): FileOptions {
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));
}

async function firstRows(bench: Workbench, { path, columns }: Part, limit: number): Promise<(string | null)[][]> {
  const texts = columns.map(exactText);
  const rows = await bench.query<{ cells: (string | null)[] }>(
    `SELECT [${texts.join(", ")}] AS cells FROM (FROM ${parquet([path])} ORDER BY ${ROW} LIMIT ${limit}) ORDER BY ${ROW}`,
  );
  return rows.map(({ cells }) => cells);
}
