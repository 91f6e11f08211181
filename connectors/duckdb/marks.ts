import { foldName } from "../../src/domain/type-model.js";
import type { Workbench } from "../../src/workbench/session/workbench.js";
import { literal } from "../../src/workbench/sql/sql.js";
import { findRelation } from "./catalog.js";
import { CATALOG } from "./database-file.js";

const MARKS = `${CATALOG}._freshet._freshet_commits`;

/** A live table's mark, and the files in the private place that held its tombstones at that commit. */
export interface MarkRecord {
  readonly mark: string;
  readonly tombstones: readonly string[];
}

export async function readMark(bench: Workbench, schema: string, table: string): Promise<MarkRecord | undefined> {
  if (!(await findRelation(bench, "_freshet", "_freshet_commits"))) return undefined;
  const [mark] = await bench.query<MarkRecord>(`SELECT mark, tombstones FROM ${MARKS} WHERE ${rowOf(schema, table)}`);
  return mark;
}

/** Call it inside the transaction that changes the table. */
export async function writeMark(bench: Workbench, schema: string, table: string, mark: MarkRecord): Promise<void> {
  const names = [schema, table].map((name) => literal(foldName(name))).join(", ");
  await bench.run(
    `CREATE SCHEMA IF NOT EXISTS ${CATALOG}._freshet;
     CREATE TABLE IF NOT EXISTS ${MARKS} (
       table_schema VARCHAR, table_name VARCHAR, mark VARCHAR, tombstones VARCHAR[], committed_at TIMESTAMPTZ
     );
     DELETE FROM ${MARKS} WHERE ${rowOf(schema, table)};
     INSERT INTO ${MARKS} VALUES (${names}, ${literal(mark.mark)}, [${mark.tombstones.map(literal).join(", ")}], now())`,
  );
}

export async function removeMark(bench: Workbench, schema: string, table: string): Promise<void> {
  if (await readMark(bench, schema, table)) await bench.run(`DELETE FROM ${MARKS} WHERE ${rowOf(schema, table)}`);
}

function rowOf(schema: string, table: string): string {
  return `table_schema = ${literal(foldName(schema))} AND table_name = ${literal(foldName(table))}`;
}
