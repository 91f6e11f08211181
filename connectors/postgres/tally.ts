import { FILE, FILE_MODIFIED } from "../../src/domain/added-columns.js";
import { columnNamed } from "../../src/domain/schema.js";
import type { Tally } from "../../src/ports/table-share.js";
import { fieldsOf, type GenerationTables } from "./generation.js";
import type { Session } from "./session.js";
import { columnOf } from "./source-types.js";

/** Counts rows and tombstones in one statement, and so as of one moment. */
export async function tally(session: Session, { rows, tombstones, entry }: GenerationTables): Promise<Tally> {
  const columns = (await fieldsOf(session, rows, entry?.columns)).map(columnOf);
  const hasFiles = columnNamed(columns, FILE) && columnNamed(columns, FILE_MODIFIED)?.type.kind === "timestamp";
  const counts = [rows, ...(tombstones ? [tombstones] : [])].map((table) => {
    const common = `${table === rows} AS "isRows", count(*) AS n`;
    if (!hasFiles) return `SELECT ${common}, NULL AS key FROM ${table.sql}`;
    const micros = `round(extract(epoch FROM max(${FILE_MODIFIED})) * 1000000)`;
    return `SELECT ${common}, ${FILE} AS key, ${micros} AS micros FROM ${table.sql} GROUP BY ${FILE}`;
  });
  const groups = await session.query<{ isRows: boolean; n: string; key: string | null; micros?: string }>(
    counts.join(" UNION ALL "),
  );

  const totals = { rows: 0, tombstones: 0 };
  const files = new Map<string, { rows: number; modified: number }>();
  for (const { isRows, n, key, micros } of groups) {
    totals[isRows ? "rows" : "tombstones"] += Number(n);
    if (key === null) continue;
    const modified = Number(micros) / 1000;
    const file = files.get(key) ?? { rows: 0, modified };
    files.set(key, { rows: file.rows + (isRows ? Number(n) : 0), modified: Math.max(file.modified, modified) });
  }
  return { columns, ...totals, files };
}
