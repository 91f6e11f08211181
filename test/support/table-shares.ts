import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { TableShare } from "../../src/ports/table-share.js";
import { identifier } from "../../src/workbench/sql/sql.js";
import { DELTA_SHARES } from "./delta/kinds.js";
import { queryFile } from "./duckdb-file.js";
import { openShare } from "./open-tables.js";
import { POSTGRES_SHARE } from "./postgres/kinds.js";
import { SNOWFLAKE_SHARE } from "./snowflake/kinds.js";
import { scratchFolder } from "./stores.js";

/** An empty place for a table share, which lasts for the current test, and the ways into it that bypass Freshet. */
export interface SharePlace {
  /** A new connection, as a later run would have. */
  open(signal?: AbortSignal): Promise<TableShare>;
  /** The names of the tables that a consumer finds. */
  tables(): Promise<string[]>;
  /** A table as a consumer reads it, in any order, with every value as text. */
  read(target: string): Promise<Record<string, unknown>[]>;
  /** Runs standard SQL as someone else. `{}` in it stands for the target's table. */
  tamper(target: string, sql: string): Promise<void>;
  /** Whatever the share and its private place hold, by name. */
  footprint(): Promise<string[]>;
}

export interface ShareKind {
  readonly name: string;
  /** False when its server can't be had. */
  readonly available: boolean;
  /** Values that it can't hold exactly, and so must refuse, as DuckDB prints them. */
  readonly refuses?: readonly string[];
  /** Values that it gives back equal, but spelled in its own way. */
  readonly respells?: Readonly<Record<string, string>>;
  place(): Promise<SharePlace>;
}

/** Every share that the contract suite runs on. */
export const TABLE_SHARES: readonly ShareKind[] = [
  { name: "duckdb", available: true, place: async () => duckdbPlace() },
  POSTGRES_SHARE,
  SNOWFLAKE_SHARE,
  ...DELTA_SHARES,
];

export function duckdbPlace({ file = "share.duckdb", schema = "main" } = {}): SharePlace & {
  readonly home: string;
  readonly path: string;
} {
  const home = scratchFolder();
  const path = join(home, file);
  const table = (target: string) => `${identifier(schema)}.${identifier(target)}`;
  return {
    home,
    path,
    open: (signal) => openShare({ type: "duckdb", path: file, schema }, home, signal),
    async tables() {
      const all = existsSync(path) ? await queryFile(path, "FROM information_schema.tables ORDER BY table_name") : [];
      return all.filter((row) => row.table_schema === schema).map((row) => String(row.table_name));
    },
    read: (target) => queryFile(path, `SELECT CAST(COLUMNS(*) AS VARCHAR) FROM ${table(target)}`),
    tamper: async (target, sql) => void (await queryFile(path, sql.replaceAll("{}", table(target)), "READ_WRITE")),
    footprint: async () => readdirSync(home, { recursive: true, encoding: "utf8" }).sort(),
  };
}
