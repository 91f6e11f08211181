import type { Renames } from "../../domain/column-renames.js";
import type { FileOptions } from "../../domain/file-options.js";
import type { FileProfile } from "../../domain/file-profile.js";
import type { Column } from "../../domain/type-model.js";
import type { BadFileError } from "./bad-file.js";
import type { InputFile } from "./input-file.js";

export interface ReadRequest {
  readonly files: readonly InputFile[];
  readonly options: FileOptions;
  /** The `columns` setting. Values are checked against these types, never rounded. */
  readonly overrides: readonly Column[];
  /**
   * The share's columns. Its text columns are read as text, each value spelled as in its file, unless an override sets
   * their type.
   */
  readonly held?: readonly Column[];
  /** As in `Typing`. */
  readonly hasOlderReader?: boolean;
  /** Columns that get a type from CSV or JSON only if that merges no two spellings. */
  readonly identifying?: readonly string[];
  /** The columns to report in the result's `spellings`, beside the values of `keys`. */
  readonly spellingsOf?: readonly string[];
  /** Key columns. A file that has rows and lacks one is bad, since its rows would be merged into one. */
  readonly keys?: readonly string[];
  /** The columns of `where`. A file that has rows and lacks one is bad, since its rows can't be filtered. */
  readonly filters?: readonly string[];
  /** A file needs only one of the `keys` or `filters` to which this gives the same name. Nothing is renamed here. */
  readonly rename?: Renames;
  /** The rows' `_freshet_loaded_at`. Default: now. */
  readonly loadedAt?: number;
  /** The size from which a clean file takes the fast path. Default: `FAST_FROM_BYTES`. */
  readonly fastFrom?: number;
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
  /** The files whose rows it has. */
  readonly keys: readonly string[];
}

export interface ReadResult {
  readonly parts: Part[];
  /** How CSV and JSON files spell the columns of `spellingsOf`. See `writeSpellings`. */
  readonly spellings: Part[];
  /** Row counts by key, for every file but the skipped ones. */
  readonly rowsByFile: Map<string, number>;
  /** By key, for every file but the skipped ones. */
  readonly profiles: Map<string, FileProfile>;
  /** By key, for every file with data: the settings under which it is read as it was, with nothing left to detect. */
  readonly detected: Map<string, FileOptions>;
  readonly skipped: BadFileError[];
}
