import { foldName } from "../../src/domain/type-model.js";
import type { Workbench } from "../../src/workbench/session/workbench.js";
import { literal } from "../../src/workbench/sql/sql.js";
import { CATALOG } from "./database-file.js";

/** A table or a view, as the file spells it. */
export interface Relation {
  readonly schema: string;
  readonly name: string;
  readonly isView: boolean;
}

/** Finds a table or a view in the file, as `relationAmong` does. */
export async function findRelation(
  bench: Workbench,
  schema: string,
  name: string,
  catalog: string = CATALOG,
): Promise<Relation | undefined> {
  return relationAmong(await relationsIn(bench, catalog), schema, name);
}

/** Names fold as they do in the config, which is wider than DuckDB's own rule: that ignores case only in ASCII. */
export function relationAmong(all: readonly Relation[], schema: string, name: string): Relation | undefined {
  const alike = all.filter((one) => foldName(one.schema) === foldName(schema) && foldName(one.name) === foldName(name));
  return alike.find((one) => one.schema === schema && one.name === name) ?? alike[0];
}

export function relationsIn(bench: Workbench, catalog: string): Promise<Relation[]> {
  // Every use of the file starts here, and information_schema is slower to bind.
  const own = `database_name = ${literal(catalog)} AND NOT internal`;
  return bench.query<Relation>(
    `SELECT schema_name AS schema, table_name AS name, false AS "isView" FROM duckdb_tables() WHERE ${own}
     UNION ALL SELECT schema_name, view_name, true FROM duckdb_views() WHERE ${own} ORDER BY ALL`,
  );
}

/** The share's tables, each with an estimate of its rows. */
export function tablesIn(bench: Workbench): Promise<(Pick<Relation, "schema" | "name"> & { readonly rows: number })[]> {
  return bench.query(
    `SELECT schema_name AS schema, table_name AS name, CAST(estimated_size AS DOUBLE) AS "rows"
     FROM duckdb_tables() WHERE database_name = ${literal(CATALOG)} AND NOT internal`,
  );
}
