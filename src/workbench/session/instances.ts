import { createRequire } from "node:module";
import type { DuckDBConnection, DuckDBInstance } from "@duckdb/node-api";
import { SECOND } from "../../domain/duration.js";

/** Eight checks run at once, each with up to three instances. Idle ones are taken first, so they add none to the peak. */
const MOST_IDLE = 24;
const IDLE_FOR = 5 * SECOND;
const MOST_IDLE_BYTES = 16 * 2 ** 20;

/** Starting DuckDB costs more than a small entity's whole sync, so an instance that is left clean is used again. */
const idle = new Map<DuckDBInstance, NodeJS.Timeout>();

export async function takeInstance(): Promise<DuckDBInstance> {
  for (const [instance, timer] of idle) {
    clearTimeout(timer);
    idle.delete(instance);
    return instance;
  }
  // Loaded here, so that a command that touches no table doesn't pay for it. `import()` would first scan each of
  // the package's files for its exports.
  const { DuckDBInstance } = createRequire(import.meta.url)("@duckdb/node-api") as typeof import("@duckdb/node-api");
  return DuckDBInstance.create(":memory:", {
    autoinstall_known_extensions: "false",
    autoload_known_extensions: "false",
  });
}

/** Closes the connection, and the instance too if it has spilled, has a file attached, or holds much memory. */
export async function returnInstance(instance: DuckDBInstance, connection: DuckDBConnection): Promise<void> {
  const isClean = await reset(connection).catch(() => false);
  connection.closeSync();
  if (!isClean || idle.size >= MOST_IDLE) return instance.closeSync();
  const close = (): void => {
    idle.delete(instance);
    instance.closeSync();
  };
  idle.set(instance, setTimeout(close, IDLE_FOR).unref());
}

/**
 * Resets the instance-wide settings that the next workbench may not set, and returns whether the instance can be used
 * again. Resetting `temp_directory` fails after a spill.
 */
async function reset(connection: DuckDBConnection): Promise<boolean> {
  const reader = await connection.runAndReadAll(
    `RESET temp_directory; RESET memory_limit;
     SELECT (SELECT count(*) FROM duckdb_databases() WHERE NOT internal) = 1
        AND (SELECT sum(memory_usage_bytes) FROM duckdb_memory()) <= ${MOST_IDLE_BYTES}`,
  );
  return reader.getRows()[0]?.[0] === true;
}
