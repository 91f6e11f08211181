import { foldName } from "../../src/domain/type-model.js";
import type { Workbench } from "../../src/workbench/session/workbench.js";
import { literal } from "../../src/workbench/sql/sql.js";
import { type Relation, relationAmong, relationsIn } from "./catalog.js";
import { CATALOG } from "./database-file.js";

const MARKS_TABLE = "_freshet._freshet_commits";
export const MARKS = `${CATALOG}.${MARKS_TABLE}`;

/** `listed` has relations that the file is known to have. If the table of marks is among them, it isn't looked for. */
export async function readMark(
  bench: Workbench,
  schema: string,
  table: string,
  listed: readonly Relation[] = [],
): Promise<string | undefined> {
  const hasMarks = (all: readonly Relation[]): boolean => !!relationAmong(all, "_freshet", "_freshet_commits");
  if (!hasMarks(listed) && !hasMarks(await relationsIn(bench, CATALOG))) return undefined;
  const [row] = await bench.query<{ mark: string }>(`SELECT mark FROM ${MARKS} WHERE ${rowOf(schema, table)}`);
  return row?.mark;
}

/** Call it inside the transaction that changes the table. */
export async function writeMark(
  bench: Workbench,
  schema: string,
  table: string,
  mark: string,
  catalog: string,
): Promise<void> {
  const names = [schema, table].map((name) => literal(foldName(name))).join(", ");
  const marks = `${catalog}.${MARKS_TABLE}`;
  await bench.run(
    `CREATE SCHEMA IF NOT EXISTS ${catalog}._freshet;
     CREATE TABLE IF NOT EXISTS ${marks} (
       table_schema VARCHAR, table_name VARCHAR, mark VARCHAR, committed_at TIMESTAMPTZ
     );
     DELETE FROM ${marks} WHERE ${rowOf(schema, table)};
     INSERT INTO ${marks} (table_schema, table_name, mark, committed_at) VALUES (${names}, ${literal(mark)}, now())`,
  );
}

export async function removeMark(bench: Workbench, schema: string, table: string): Promise<void> {
  if ((await readMark(bench, schema, table)) === undefined) return;
  await bench.run(`DELETE FROM ${MARKS} WHERE ${rowOf(schema, table)}`);
}

/** The condition for a table's row in `MARKS`. */
export function rowOf(schema: string, table: string): string {
  return `table_schema = ${literal(foldName(schema))} AND table_name = ${literal(foldName(table))}`;
}
