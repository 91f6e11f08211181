import type { FileOptions } from "../../domain/file-options.js";
import type { Column } from "../../domain/type-model.js";
import type { BadFileError } from "./bad-file.js";
import type { InputFile } from "./input-file.js";
import type { Warning } from "./warnings.js";

export interface ReadRequest {
  readonly files: readonly InputFile[];
  readonly options: FileOptions;
  /** The `columns` setting: checked, never rounded. */
  readonly overrides: readonly Column[];
  /** The share's columns. Those of text come out as text, each value spelled as in its file. An override outranks this. */
  readonly held?: readonly Column[];
  /** Columns that get a type from CSV or JSON only if that merges no two spellings. */
  readonly identifying?: readonly string[];
  /** Asks for `spellings`: of these columns, beside the values of `keys`. */
  readonly spellingsOf?: readonly string[];
  /** Key columns. A file that has rows and lacks one is bad, since its rows would all be taken for one. */
  readonly keys?: readonly string[];
  /** The columns of `where`. A file that has rows and lacks one is bad, since nothing says whose they are. */
  readonly filters?: readonly string[];
  /** An existing folder to write the parts into. */
  readonly folder: string;
  /** Leave bad files out whole and report them, instead of throwing. */
  readonly skipBadFiles?: boolean;
}

/** A Parquet file with `columns`, stored as their `sqlType`, and then the four added columns. */
export interface Part {
  readonly path: string;
  readonly columns: readonly Column[];
  readonly rows: number;
}

export interface ReadResult {
  readonly parts: Part[];
  /** Of CSV and JSON files, under `spellingsOf`. See `writeSpellings`. */
  readonly spellings: Part[];
  /** Every file but the skipped ones. */
  readonly rowsByFile: Map<string, number>;
  /** Every file is JSON, which may leave out a column that is NULL. */
  readonly sparse: boolean;
  readonly warnings: Warning[];
  readonly skipped: BadFileError[];
}
