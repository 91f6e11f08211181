import { sqlType } from "../../../domain/column-type.js";
import type { Column } from "../../../domain/type-model.js";
import type { ExportFolder, WrittenFile } from "./manifest.js";

/**
 * The text of a folder's `_manifest`, or undefined if it has none. Customers' loaders read it, so a field is never renamed,
 * and it says nothing that the folders don't show: nothing of the source, the config or the withheld columns.
 */
export function folderManifest(
  { folder, rows, options, order }: ExportFolder,
  columns: readonly Column[],
  parts: readonly (WrittenFile & { readonly rows: number })[],
): string | undefined {
  if (!order) return undefined;
  const { format = "parquet", compression = format === "parquet" ? "snappy" : "none" } = options;
  const { delimiter = ",", quote = '"', header = true, nullValues: [nullValue = ""] = [] } = options;
  const { dateFormat = null, timestampFormat = null } = options;
  const csv = { delimiter, quote, escape: options.escape ?? quote, header, nullValue, dateFormat, timestampFormat };
  const manifest = {
    version: 1,
    folder,
    sequence: order.sequence,
    previous: order.previous,
    mode: order.isWhole ? "replace" : options.changes ? "changes" : "append",
    replaces: order.replaces,
    primaryKeys: order.primaryKeys,
    format,
    compression,
    ...(format === "csv" && { csv }),
    columns: columns.map(({ name, type }) => ({ name, type: sqlType(type) })),
    rows,
    parts: parts.map((part) => ({ name: part.name, rows: part.rows, bytes: part.size, sha256: part.sha256 })),
  };
  return `${JSON.stringify(manifest, null, 2)}\n`;
}
