import { MANIFEST_NAME } from "./generation.js";
import { isTemporary, LOG, stagedVersionOf, TIDIED } from "./layout.js";
import type { LiveTable } from "./live-table.js";
import { logListing } from "./log-listing.js";

/** The files into which another writer's OPTIMIZE copies the table's rows. */
const COMPACTED = /^part-\d+-[0-9a-f-]{36}[^/]*\.parquet$/;

/** In a versioned bucket, permanently deletes the old versions of the table's files. */
export async function eraseOldVersions(table: LiveTable): Promise<void> {
  const { folder, hidden } = table;
  if (!folder.store.eraseOldVersions) return;
  const isForeign = logListing(await folder.list(LOG)).latest >= 0 && (await table.inspect())?.mark === undefined;
  await folder.store.eraseOldVersions(folder.prefix, (key) => {
    const name = key.slice(folder.prefix.length);
    if (stagedVersionOf(name) !== undefined || isTemporary(name)) return true;
    return !isForeign && (name.startsWith(LOG) || COMPACTED.test(name));
  });
  await hidden.store.eraseOldVersions?.(hidden.prefix, (key) => {
    const [first = "", name = ""] = key.slice(hidden.prefix.length).split("/");
    return first === TIDIED || stagedVersionOf(name) !== undefined || name === MANIFEST_NAME;
  });
}
