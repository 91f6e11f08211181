// Bare DuckDB as a whole process: `duckdb-shell.js DATABASE SQL`.
import { DuckDBInstance } from "@duckdb/node-api";

const [path, sql = ""] = process.argv.slice(2);
const instance = await DuckDBInstance.create(path, {
  autoinstall_known_extensions: "false",
  autoload_known_extensions: "false",
});
const connection = await instance.connect();
console.log(JSON.stringify((await connection.runAndReadAll(sql)).getRowsJson()));
connection.closeSync();
instance.closeSync();
