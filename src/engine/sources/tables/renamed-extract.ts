import { type Renames, renamedColumns, renamesAny } from "../../../domain/column-renames.js";
import type { Extract } from "../../../ports/table-source.js";
import { relabelled, rowsIn, save } from "../../../workbench/rows/rows.js";
import type { Workbench } from "../../../workbench/session/workbench.js";
import type { TableExtract } from "./table-extract.js";
import { TableNaming } from "./table-naming.js";

/** A copy of an extract's rows under an entity's names, or the extract itself if those are the source's. */
async function renamedRows<Read extends Extract>(bench: Workbench, rename: Renames, read: Read): Promise<Read> {
  const columns = renamedColumns(rename, read.columns);
  if (columns.every(({ name }, at) => name === read.columns[at]?.name)) return read;
  const { path } = await save(bench, relabelled(await rowsIn(bench, read.parts, read.columns), columns));
  return { ...read, columns, parts: [path] };
}

/** What an extract says of itself, under an entity's names. Its `columns` and `parts` stay the source's. */
export async function renamedExtract(bench: Workbench, rename: Renames, extract: TableExtract): Promise<TableExtract> {
  if (!renamesAny(rename)) return extract;
  const naming = TableNaming.fromSource(rename);
  const { need, range, from, below, highest, hashing, keys } = extract;
  return {
    ...extract,
    need: naming.need(need),
    range: naming.range(range),
    from: naming.bound(from),
    below: naming.bound(below),
    highest: naming.bound(highest),
    hashing: hashing && {
      keys: hashing.keys.map((key) => key.map(naming.name)),
      columns: hashing.columns.map(naming.name),
    },
    keys: keys && (await renamedRows(bench, rename, keys)),
    // What others have worked out is in their names.
    facts: new Map(),
  };
}
