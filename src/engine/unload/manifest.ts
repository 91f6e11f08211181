import type { Column } from "../../domain/column-type.js";
import type { FileOptions } from "../../domain/file-options.js";

/** An exact copy, in the private place, of some delivered rows. */
export interface StoredPart {
  readonly name: string;
  readonly size: number;
  /** Of the cursor, so that a sync needn't fetch old parts. Absent where some row has none. */
  readonly highest?: { readonly column: string; readonly value: string };
}

/** One folder of the share. */
export interface Drop {
  readonly folder: string;
  readonly rows: number;
  readonly parts: readonly StoredPart[];
  readonly options: FileOptions;
}

/** A generation of an unloaded table. It is stored as JSON, so a field is never renamed. */
export interface Manifest {
  readonly columns: readonly Column[];
  readonly drops: readonly Drop[];
}

/** Writing it is the commit. The share is then brought into line with it. */
export interface LiveManifest extends Manifest {
  readonly mark?: string;
  /** Folders that are yet to be written, and then folders that are yet to be removed. */
  readonly due: readonly string[];
  readonly obsolete: readonly string[];
}
