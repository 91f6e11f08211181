import { randomUUID } from "node:crypto";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Sample } from "../../src/domain/sample.js";
import { columnNamed } from "../../src/domain/schema.js";
import type { Scan } from "../../src/ports/table-share.js";
import { firstCells } from "../../src/workbench/rows/cells.js";
import { conformed } from "../../src/workbench/rows/conform.js";
import { rowsIn } from "../../src/workbench/rows/rows.js";
import type { Workbench } from "../../src/workbench/session/workbench.js";
import { bounded, scanned } from "../../src/workbench/sql/conditions.js";
import { compared } from "./bounds.js";
import type { Relation } from "./catalog.js";
import { fieldsOf, type GenerationTable, requireField } from "./generation.js";
import { Keys } from "./keys.js";
import { shown } from "./names.js";
import type { Session } from "./session.js";
import { isDocument } from "./share-types.js";
import { unload } from "./unload.js";

/** Writes the rows of one table that a scan asks for as Parquet. */
export async function scanTable(session: Session, bench: Workbench, table: Relation, scan: Scan): Promise<string[]> {
  const { match, folder } = scan;
  const place = `The table ${shown(table.name)}`;
  const all = await fieldsOf(session, table, scan.columns);
  const fields = all.filter(({ name }) => columnNamed(scan.columns, name));
  const limit = bounded(scan, (bound, operator) =>
    compared(requireField(table, all, bound.column.name), operator, bound),
  );

  // A nested key's JSON is spelled differently once its type has widened, so DuckDB compares those.
  const flat = match?.columns.filter(({ type }) => !isDocument(type)) ?? [];
  const keys = match && flat.length > 0 ? await Keys.send(session, bench, { ...match, columns: flat }) : undefined;
  const selects = (keys?.conditions(all) ?? ["true"]).map(
    (condition) => `SELECT * FROM ${table.sql} AS held WHERE ${condition} AND ${limit}`,
  );
  const { parts } = await unload(session, bench, {
    fields,
    from: `(${selects.join(" UNION ALL ")}) AS held`,
    folder,
    place,
  });
  if (!match || flat.length === match.columns.length) return [...parts];

  const path = join(folder, `${randomUUID()}.parquet`);
  await bench.write(
    `FROM ${await conformed(bench, parts, scan.columns)} AS held WHERE ${scanned("held", { match })}`,
    path,
  );
  for (const part of parts) await rm(part);
  return [path];
}

export async function sampleTable(
  session: Session,
  bench: Workbench,
  { rows: table, entry }: GenerationTable,
  limit: number,
): Promise<Sample> {
  const fields = await fieldsOf(session, table, entry?.columns);
  const { parts, columns } = await unload(session, bench, {
    fields,
    from: `(SELECT * FROM ${table.sql} LIMIT ${limit}) AS held`,
    folder: bench.folder,
    place: `The table ${shown(table.name)}`,
  });
  return {
    columns: fields.map(({ name, attribute }) => ({ name, type: attribute.declared })),
    rows: await firstCells(bench, await rowsIn(bench, parts, columns), limit),
  };
}
