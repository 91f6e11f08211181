import type { Renames } from "../../domain/column-renames.js";
import type { FileOptions } from "../../domain/file-options.js";
import type { FileNote, RecordOrder } from "../../domain/file-profile.js";
import type { ColumnType } from "../../domain/type-model.js";
import type { RecordScanner } from "./bytes/feed.js";
import type { JsonShape } from "./json/shape.js";
import type { RowBuffer } from "./row-buffer.js";
import type { TypeHints } from "./settle.js";
import type { SpooledRows } from "./spool-format.js";
import type { InferredType } from "./values/inferred-type.js";

/** What a scanner needs to read one text file. */
export interface ScanTarget extends TypeHints {
  readonly key: string;
  /** The file's id, which starts each of its rows in the spool. */
  readonly id: number;
  readonly options: FileOptions;
  readonly rows: RowBuffer;
  /** The request's `keys`, `filters` and `rename`, which change events are read by. */
  readonly keys?: readonly string[];
  readonly filters?: readonly string[];
  readonly rename?: Renames;
  /** The text is a sheet's, whose cells are already escaped as the spool has them. */
  readonly isSheet?: true;
}

/** Checks a text file's structure, profiles its values and spools its rows, in one pass. */
export interface Scanner extends RecordScanner {
  /** Call it after the last `scan`. */
  finish(): ScanResult;
  /** After a failure: a scanner that reads the file another way, if one might succeed. */
  retry(): Scanner | undefined;
  /** After the last `scan`: a scanner that must read the file in this one's place, knowing what this one has found. */
  recheck?(): Scanner | undefined;
}

export interface ScanResult extends Omit<SpooledRows, "longest">, RecordOrder {
  readonly rows: number;
  readonly columns: readonly ScannedColumn[];
  /** Files in the same spool group have their columns in the same slots, and share a DuckDB scan. */
  readonly spoolGroup: string;
  /** As in `FileProfile`. */
  readonly headerlessWidth?: number;
  readonly notes: readonly FileNote[];
  /** As in `ReadResult`. */
  readonly detected?: FileOptions;
}

export interface ScannedColumn {
  readonly name: string;
  readonly slot: number;
  readonly inference: InferredType;
  readonly note?: FileNote;
  /** Whether the column was read as one that identifies rows. Absent if it has this type either way. */
  readonly identifies?: boolean;
  /** For a column of lists or objects, whose spooled text is JSON. */
  readonly nested?: JsonShape;
  /** For a column that `dateFormat` or `timestampFormat` reads. */
  readonly dated?: { readonly format: string; readonly type: ColumnType };
}
