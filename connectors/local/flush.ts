import { open } from "node:fs/promises";
import { systemCode } from "../../src/domain/errors.js";

/** The folder has since been pruned or replaced, or is on a file system that can't flush folders. */
const NOTHING_TO_FLUSH: ReadonlySet<string | undefined> = new Set(["ENOENT", "ENOTDIR", "EINVAL", "ENOTSUP", "EPERM"]);

/** Makes the folders' new and removed entries survive a power cut. */
export async function flushFolders(paths: Iterable<string>): Promise<void> {
  for (const path of new Set(paths)) {
    try {
      const folder = await open(path, "r");
      await folder.sync().finally(() => folder.close());
    } catch (error) {
      if (!NOTHING_TO_FLUSH.has(systemCode(error))) throw error;
    }
  }
}
