import { join } from "node:path";
import { queryFile } from "./duckdb-file.js";

/** An empty database that lasts for the current test, as someone other than Freshet uses it. */
export interface Warehouse {
  /** As the YAML has them. A bare table name means the same table in both, and in `execute`. */
  readonly asSource: Record<string, unknown>;
  readonly asShare: Record<string, unknown>;
  /** Runs standard SQL, one statement or several. */
  execute(sql: string): Promise<void>;
  /** Column names come as the database has them, and values as its client gives them. */
  query(sql: string): Promise<Record<string, unknown>[]>;
  /** A share's table, by its target: its column names in order, and its rows with each value as text. */
  read(target: string): Promise<{ columns: string[]; rows: (string | null)[][] }>;
}

export interface WarehouseKind {
  readonly name: string;
  /** False when its server can't be had. */
  readonly available: boolean;
  /** `home` is the config's folder, and `name` tells a test's databases apart. */
  create(home: string, name: string): Promise<Warehouse>;
}

export const DUCKDB: WarehouseKind = {
  name: "duckdb",
  available: true,
  async create(home, name) {
    const path = join(home, `${name}.duckdb`);
    const settings = { type: "duckdb", path: `./${name}.duckdb` };
    return {
      asSource: settings,
      asShare: settings,
      execute: async (sql) => void (await queryFile(path, sql, "READ_WRITE")),
      query: (sql) => queryFile(path, sql),
      async read(target) {
        const columns = (await queryFile(path, `DESCRIBE "${target}"`)).map((row) => String(row.column_name));
        const rows = await queryFile(path, `SELECT CAST(COLUMNS(*) AS VARCHAR) FROM "${target}"`);
        return { columns, rows: rows.map((row) => columns.map((column) => row[column] as string | null)) };
      },
    };
  },
};
