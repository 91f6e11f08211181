import type { ExportOptions } from "../../../domain/file-options.js";
import type { Column } from "../../../domain/type-model.js";

/** The live manifest's key, within the target's folder in the private place. */
export const LIVE_MANIFEST = "manifest.json";

/** An exact copy, in the private place, of some delivered rows. */
export interface StoredPart {
  readonly name: string;
  readonly size: number;
  /**
   * The part's highest cursor value, so that a sync needn't fetch old parts. Absent if some row has no cursor value.
   */
  readonly highest?: { readonly column: string; readonly value: string };
  /**
   * Only for a part that is stored as consumers get it: its name in its folder, its rows, and the `_freshet_loaded_at`
   * that they all have and the file lacks.
   */
  readonly exported?: { readonly name: string; readonly rows: number; readonly loadedAt: number };
}

/** A part or a `_manifest` as consumers get it, by its name within its folder. */
export interface WrittenFile {
  readonly name: string;
  readonly size: number;
  readonly sha256: string;
}

/** A folder's place among those that a target has had. */
export interface FolderOrder {
  readonly sequence: number;
  /** The folder before it, which may have been removed since. */
  readonly previous: string | null;
  /** Whether no earlier folder stays beside it. */
  readonly isWhole: boolean;
  /** The folders that are removed as it comes. */
  readonly replaces: readonly string[];
  readonly primaryKeys: readonly string[];
}

/** One folder of the share. */
export interface ExportFolder {
  readonly folder: string;
  readonly rows: number;
  readonly parts: readonly StoredPart[];
  readonly options: ExportOptions;
  /**
   * The folder's files, recorded before the first is written. Absent until then, and if an older Freshet wrote them.
   */
  readonly files?: readonly WrittenFile[];
  /** Set by the commit that makes the folder live. Absent if an older Freshet wrote it, and the folder then has no `_manifest`. */
  readonly order?: FolderOrder;
  /** Its files are its stored parts, byte for byte. */
  readonly isVerbatim?: true;
  /** Only for a folder of changes: its columns, without `_op`. Any other folder has the table's. */
  readonly columns?: readonly Column[];
  /** Only for the first folder of changes: the mark of the commit that made it, if one did, and the name of its part with deletes. */
  readonly start?: { readonly mark?: string; readonly deletes?: string };
}

/** A generation of an unloaded table. It is stored as JSON, so a field is never renamed. */
export interface Manifest {
  readonly columns: readonly Column[];
  /** The added columns that the folders have too, since `select` named them when the table was last written whole. */
  readonly selected?: readonly string[];
  readonly drops: readonly ExportFolder[];
  /** Only where the folders hold changes: the rows that replaying them gives. */
  readonly table?: StoredTable;
}

export interface StoredTable {
  readonly rows: number;
  readonly parts: readonly StoredPart[];
}

/** The manifest of the live table. Writing it is the commit, and the folders are then brought into line with it. */
export interface LiveManifest extends Manifest {
  readonly mark?: string;
  /** Folders that are yet to be written, and then folders that are yet to be removed. */
  readonly due: readonly string[];
  readonly obsolete: readonly string[];
}

export function partsOf(drops: readonly ExportFolder[]): StoredPart[] {
  return drops.flatMap((exportFolder) => exportFolder.parts);
}

export function rowsOf(drops: readonly ExportFolder[]): number {
  return drops.reduce((sum, { rows }) => sum + rows, 0);
}

/** The rows that a generation has. */
export function tableOf({ table, drops }: Manifest): StoredTable {
  return table ?? { rows: rowsOf(drops), parts: partsOf(drops) };
}
