import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { DuckDBInstance } from "@duckdb/node-api";
import { onTestFinished } from "vitest";
import { literal } from "../../src/workbench/sql/sql.js";

const PROJECT = fileURLToPath(new URL("../..", import.meta.url));
const OFFLINE = { autoinstall_known_extensions: "false", autoload_known_extensions: "false" };

const HOLDER = `
import { DuckDBInstance } from "@duckdb/node-api";
globalThis.held = await DuckDBInstance.create(process.argv[1], JSON.parse(process.argv[2]));
console.log("open");
process.stdin.resume();
`;

const idle: DuckDBInstance[] = [];

/** Opens a DuckDB file as any other program would, runs statements, and gives the last one's rows. */
export async function queryFile(
  path: string,
  sql: string,
  mode: "READ_ONLY" | "READ_WRITE" = "READ_ONLY",
): Promise<Record<string, unknown>[]> {
  const instance = idle.pop() ?? (await DuckDBInstance.create(":memory:", OFFLINE));
  const connection = await instance.connect();
  try {
    await connection.run(`ATTACH ${literal(path)} AS file (${mode}); USE file; SET TimeZone = 'UTC'`);
    return (await connection.runAndReadAll(sql)).getRowObjectsJS();
  } finally {
    await connection.run("USE memory; DETACH DATABASE IF EXISTS file");
    connection.closeSync();
    idle.push(instance);
  }
}

/** Has another process read a DuckDB file until `release`, or the end of the current test. */
export async function holdOpen(path: string): Promise<{ pid?: number; release(): Promise<unknown> }> {
  const options = JSON.stringify({ ...OFFLINE, access_mode: "READ_ONLY" });
  const child = spawn(process.execPath, ["--input-type=module", "-e", HOLDER, path, options], {
    cwd: PROJECT,
    stdio: ["pipe", "pipe", "inherit"],
  });
  const exited = once(child, "exit");
  const release = () => {
    child.kill("SIGKILL");
    return exited;
  };
  onTestFinished(async () => void (await release()));
  await Promise.race([once(child.stdout, "data"), exited]);
  if (child.exitCode !== null) throw new Error(`Another process couldn't open ${path}`);
  return { pid: child.pid, release };
}
