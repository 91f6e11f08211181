import pg from "pg";
import { identifier } from "../../src/workbench/sql/sql.js";
import type { Name } from "./names.js";

/** Quotes text for PostgreSQL, in statements that take no parameters. Names are quoted as they are for DuckDB. */
export function pgLiteral(text: string): string {
  return pg.escapeLiteral(text);
}

export function qualified({ schema, table }: Name): string {
  return `${identifier(schema)}.${identifier(table)}`;
}
