export const FILE_FORMATS = ["csv", "jsonl", "json", "parquet", "avro", "xlsx", "debezium"] as const;
export const COMPRESSIONS = ["none", "gzip", "zstd", "zip"] as const;
export const MERGED_CELLS = ["repeat", "first"] as const;
export const SUBTOTALS = ["skip", "keep"] as const;
export const DECIMAL_HANDLING_MODES = ["precise", "string"] as const;

/** How to read an entity's files. Whatever is left out is detected, file by file. */
export interface FileOptions {
  readonly format?: (typeof FILE_FORMATS)[number];
  readonly compression?: (typeof COMPRESSIONS)[number];
  /** A glob for the member of a zip file to read. */
  readonly member?: string;
  /** The name of a workbook's sheet. */
  readonly sheet?: string;
  /** Whether each row of a workbook's merged cells gets their value, or only the first. */
  readonly mergedCells?: (typeof MERGED_CELLS)[number];
  readonly delimiter?: string;
  /** Empty when fields are never quoted. */
  readonly quote?: string;
  readonly escape?: string;
  readonly header?: boolean;
  /** How many rows the header takes. The first of them names the columns. */
  readonly headerRows?: number;
  readonly skipRows?: number;
  readonly skipFooter?: number;
  /** Whether rows that have the sums of other rows are left out, or are data. */
  readonly subtotals?: (typeof SUBTOTALS)[number];
  /** What starts a line that is no row. Empty when there are no comments. */
  readonly comment?: string;
  /** A WHATWG encoding name, such as `utf-8`, `utf-16le` or `windows-1252`. */
  readonly encoding?: string;
  readonly nullValues?: readonly string[];
  readonly decimalSeparator?: "." | ",";
  /** `strptime` formats. */
  readonly dateFormat?: string;
  readonly timestampFormat?: string;
  /** For change events: the `LOG_POSITION` up to which they are left out. */
  readonly truncatedAt?: string;
  /** For change events: ISO instants. The events that were sent from each on outrank all earlier ones. */
  readonly logRestarts?: readonly string[];
  readonly decimalHandlingMode?: (typeof DECIMAL_HANDLING_MODES)[number];
}

export const EXPORT_FORMATS = ["parquet", "csv", "jsonl", "json"] as const;
export const EXPORT_COMPRESSIONS = ["none", "gzip", "zstd"] as const;

/** How rows are written to a file share. */
export interface ExportOptions
  extends Pick<
    FileOptions,
    | "format"
    | "compression"
    | "delimiter"
    | "quote"
    | "escape"
    | "header"
    | "nullValues"
    | "dateFormat"
    | "timestampFormat"
  > {
  /** `pattern: changes`: the rows are merged, and each folder has only those that a delivery has changed. */
  readonly changes?: true;
}

export function hasDateFormat({ dateFormat, timestampFormat }: FileOptions): boolean {
  return dateFormat !== undefined || timestampFormat !== undefined;
}
