import { FILE_DETAILS, ROW_ID } from "../../../domain/added-columns.js";
import { type ColumnSelection, hasName } from "../../../domain/entitlement.js";
import { isAdded } from "../../../domain/schema.js";
import type { Column } from "../../../domain/type-model.js";
import { shownColumns } from "./legacy-withheld.js";
import type { Manifest } from "./manifest.js";

export type ExportLayout = Pick<Manifest, "columns" | "selected">;

/** The layout of a table that is written whole under a `select`. */
export function layoutUnder({ select }: ColumnSelection, columns: readonly Column[]): ExportLayout {
  const selected = FILE_DETAILS.filter((name) => hasName(select ?? [], name));
  return { columns, ...(selected.length > 0 && { selected }) };
}

/** The columns that the folders have. Those that Freshet adds are only in the parts, unless they are selected. */
export function exportedColumns(layout: ExportLayout): Column[] {
  const columns = shownColumns(layout).filter(({ name }) => name !== ROW_ID);
  const shown = columns.filter((column) => !isAdded(column) || layout.selected?.includes(column.name));
  // A prune leaves none if `select` has changed to other columns altogether, and a file needs one.
  return shown.length > 0 ? shown : columns.filter(isAdded);
}
