import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseActions } from "../connectors/delta/actions.js";
import { literal, parquet } from "../src/workbench/sql/sql.js";
import { digestOf, readCsv } from "./contests/tables.js";
import type { Database, Lab } from "./lab.js";

export const TABLE_SHARES = ["DuckDB", "PostgreSQL", "Delta"] as const;

export type ShareName = (typeof TABLE_SHARES)[number];

/** An empty share, for the table `orders`. */
export interface BenchShare {
  readonly settings: object;
  /** As `digestOf` gives it. */
  digest(): Promise<string>;
}

export async function newShare(lab: Lab, name: ShareName): Promise<BenchShare> {
  const folder = await lab.newFolder();
  switch (name) {
    case "DuckDB": {
      const path = join(folder, "share.duckdb");
      return { settings: { type: "duckdb", path }, digest: () => digestOf(lab, "orders", path) };
    }
    case "PostgreSQL": {
      const [database, schema] = [await lab.database(), lab.newName()];
      const settings = { type: "postgres", url: database.url, schema };
      return { settings, digest: () => digestIn(lab, database, `${schema}.orders`) };
    }
    case "Delta":
      return deltaShare(lab, join(folder, "lake"));
  }
}

export function deltaShare(lab: Lab, path: string): BenchShare {
  return {
    settings: { type: "delta", store: { type: "local", path } },
    digest: () => digestOf(lab, parquet(liveFiles(join(path, "orders")))),
  };
}

/** `digestOf` a table in PostgreSQL. */
export async function digestIn(lab: Lab, database: Database, table: string): Promise<string> {
  const folder = await lab.newFolder();
  const rows = `(SELECT id, order_id, region, amount, ordered_on, updated_at, note, is_deleted FROM ${table})`;
  await lab.run(database.psql(`\\copy ${rows} TO ${literal(join(folder, "orders.csv"))} CSV HEADER`));
  return digestOf(lab, readCsv(folder));
}

/** The paths of a Delta table's latest version. Its log must have every commit. */
function liveFiles(table: string): string[] {
  const log = join(table, "_delta_log");
  const commits = readdirSync(log).filter((name) => /^\d+\.json$/.test(name));
  const lines = commits.sort().flatMap((name) => readFileSync(join(log, name), "utf8").split("\n"));
  const live = new Set<string>();
  for (const { add, remove } of parseActions(lines) ?? []) {
    if (add) live.add(add.path);
    if (remove) live.delete(remove.path);
  }
  return [...live].map((path) => join(table, path));
}
