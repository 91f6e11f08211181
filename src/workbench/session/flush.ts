import { open } from "node:fs/promises";
import { systemCode } from "../../domain/errors.js";

/** Errors that mean a folder has since been removed or replaced, or is on a file system that can't flush folders. */
const NOTHING_TO_FLUSH: ReadonlySet<string | undefined> = new Set(["ENOENT", "ENOTDIR", "EINVAL", "ENOTSUP", "EPERM"]);

/** Puts a file's bytes on disk. DuckDB doesn't do that for the Parquet that it writes. */
export async function flush(path: string): Promise<void> {
  const handle = await open(path, "r");
  await handle.sync().finally(() => handle.close());
}

/** Makes the folders' new and removed entries survive a power cut. */
export async function flushFolders(paths: Iterable<string>): Promise<void> {
  for (const path of new Set(paths)) {
    await flush(path).catch((error: unknown) => {
      if (!NOTHING_TO_FLUSH.has(systemCode(error))) throw error;
    });
  }
}
