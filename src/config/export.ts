import { DEFAULTS, type Definition } from "../domain/definition.js";
import { hasName, isSelected } from "../domain/entitlement.js";
import type { FileOptions } from "../domain/file-options.js";
import { listed } from "../domain/phrases.js";
import type { Checker } from "./checker.js";
import type { EntitySettings } from "./schema.js";
import type { Path } from "./yaml-file.js";

/** At least one of DuckDB's specifiers, and no other use of `%`. */
const STRFTIME = /^([^%]*%(-[dHIjmMSy]|[aAbBcdfgGHIjmMnpSuUVwWxXyYzZ%]))+[^%]*$/;

/** Whether the settings ask that a file share gets the rows of a source's files, and not their bytes. */
export function exportsRows(settings: EntitySettings): boolean {
  return settings.export !== undefined || settings.pattern === "changes";
}

/**
 * The part of a definition that says how files are read and written. From a table, `export` is stored as `fileOptions`, so
 * that using the one name for the other changes no fingerprint.
 */
export function resolveFormats(
  settings: EntitySettings,
  { from, into }: Readonly<Record<"from" | "into", "files" | "tables">>,
): Pick<Definition, "fileOptions" | "export"> {
  const fileOptions = settings.fileOptions ?? DEFAULTS.fileOptions;
  if (into === "tables") return { fileOptions, export: null };
  if (settings.pattern === "changes") {
    const options = from === "tables" ? (settings.export ?? fileOptions) : settings.export;
    return { fileOptions: from === "tables" ? {} : fileOptions, export: { ...options, changes: true } };
  }
  if (from === "tables") return { fileOptions: settings.export ?? fileOptions, export: null };
  return { fileOptions, export: settings.export ?? null };
}

/** Checks that the customer gets the keys by which it is to apply `changes`. */
export function checkKeysShown(
  { primaryKeys = [], select, exclude = [], mask = {} }: EntitySettings,
  at: Path,
  checker: Checker,
): void {
  for (const name of Object.keys(mask).filter((one) => mask[one] === "null" && hasName(primaryKeys, one)))
    checker.error([...at, "mask", name], "Changes are applied by key, and this is part of it. Use hash, or merge.", [
      ...at,
      "pattern",
    ]);
  const hidden = primaryKeys.filter((name) => !isSelected({ select: select ?? null, exclude }, name));
  if (hidden.length === 0) return;
  const message = `Changes are applied by key, and this leaves out ${listed(hidden)}. Share every key column, or use merge.`;
  checker.error([...at, select ? "select" : "exclude"], message, [...at, "pattern"]);
}

/** Checks the options with which rows are written. */
export function checkWriting(options: FileOptions, at: Path, checker: Checker): void {
  const { format = "parquet", encoding = "utf-8", decimalSeparator = ".", nullValues = [], skipRows = 0 } = options;
  const refuse = (name: keyof FileOptions, message: string): void => checker.error([...at, name], message);
  if (format === "avro" || format === "xlsx" || format === "debezium")
    refuse("format", "This format is only read. Use parquet, csv, jsonl or json.");
  if (options.compression === "zip") refuse("compression", "Zip files are only read. Use gzip or zstd.");
  for (const name of ["member", "sheet", "mergedCells", "truncatedAt", "logRestarts", "decimalHandlingMode"] as const) {
    if (options[name] !== undefined) refuse(name, "This is for reading files. Remove it.");
  }
  if (encoding !== "utf-8") refuse("encoding", "Files are written in UTF-8. Remove this.");
  if (decimalSeparator !== ".") refuse("decimalSeparator", "Numbers are written with a point. Remove this.");
  if (skipRows > 0) refuse("skipRows", "This is for reading files. Remove it.");
  for (const name of ["headerRows", "skipFooter", "subtotals", "comment"] as const)
    if (options[name] !== undefined) refuse(name, "This is for reading files. Remove it.");
  if (nullValues.length > 1) refuse("nullValues", "NULL is written in one way. Give one value.");
  if (options.quote === "") refuse("quote", "Without quotes, some values can't be written exactly. Remove this.");
  for (const name of ["dateFormat", "timestampFormat"] as const) {
    if (!STRFTIME.test(options[name] ?? "%Y")) refuse(name, "Expected a strftime format, such as %d/%m/%Y %H:%M:%S.");
  }
  const csvOnly = ["delimiter", "quote", "escape", "header", "nullValues", "dateFormat", "timestampFormat"] as const;
  for (const name of format === "csv" ? [] : csvOnly.filter((one) => options[one] !== undefined)) {
    const message = `This is for CSV, and the format is ${format}. Remove it, or set format: csv.`;
    checker.error([...at, name], message, options.format && [...at, "format"]);
  }
}
