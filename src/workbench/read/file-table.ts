import type { Readings } from "../../domain/conventions.js";
import type { FileOptions } from "../../domain/file-options.js";
import type { FileNote, RecordOrder } from "../../domain/file-profile.js";
import type { ColumnType } from "../../domain/type-model.js";
import type { Conversion } from "./conversion.js";
import type { InputFile } from "./input-file.js";

/** One file after its first pass: what it holds, and how SQL gets at it. */
export interface FileTable extends RecordOrder {
  readonly file: InputFile;
  /** The value of the column `file` for this file's rows, in its batch's relation. */
  readonly id: number;
  readonly rows: number;
  readonly fields: readonly FileColumn[];
  readonly notes: readonly FileNote[];
  /** As in `FileProfile`. */
  readonly headerlessWidth?: number;
  /** As in `ReadResult`. */
  readonly detected?: FileOptions;
}

/** One column of one file. */
export interface FileColumn {
  readonly name: string;
  /** The type as inferred from this file alone. */
  readonly type: ColumnType;
  /** Why the column has no better type. It is dropped if the settings give the type. */
  readonly note?: FileNote;
  readonly identifies?: boolean;
  readonly readings?: Readings;
  /** As in `ProfiledColumn`. */
  readonly improvement?: string;
  readonly isImplied?: true;
  readonly alsoAs?: ColumnType;
  /** SQL for the value as text, to show in a message. */
  readonly spelling: string;
  /** SQL for the value as `to`, over its batch's relation. `lossless` is `TRUE` where the first pass proved it. */
  convert(to: ColumnType): Conversion;
}

/** Files that one DuckDB scan reads. */
export interface ScanBatch {
  /** A relation with `file`, `position` (from 1), `line` (NULL in Parquet) and whatever the fields refer to. */
  readonly relation: string;
  readonly tables: readonly FileTable[];
  /** The mean size of a row, where it is known. */
  readonly rowBytes?: number;
  /** The relation reads each file in one thread, so files are read in parallel only if their rows may come in any order. */
  readonly isPerFile?: boolean;
}
