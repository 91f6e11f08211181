import { MANIFEST_NAME } from "./generation.js";
import { isTemporary, LOG, meantFor, TIDIED } from "./layout.js";
import type { LiveTable } from "./live-table.js";
import { logListing } from "./log-listing.js";

/** What another writer's OPTIMIZE makes of the table's rows, and a vacuum then removes. */
const COMPACTED = /^part-\d+-[0-9a-f-]{36}[^/]*\.parquet$/;

/** In a versioned bucket, deletes for good the files that the table has had and lost. */
export async function eraseOldVersions(table: LiveTable): Promise<void> {
  const { folder, hidden } = table;
  if (!folder.store.eraseOldVersions) return;
  const isForeign = logListing(await folder.list(LOG)).latest >= 0 && (await table.inspect())?.mark === undefined;
  await folder.store.eraseOldVersions(folder.prefix, (key) => {
    const name = key.slice(folder.prefix.length);
    if (meantFor(name) !== undefined || isTemporary(name)) return true;
    return !isForeign && (name.startsWith(LOG) || COMPACTED.test(name));
  });
  await hidden.store.eraseOldVersions?.(hidden.prefix, (key) => {
    const [first = "", name = ""] = key.slice(hidden.prefix.length).split("/");
    return first === TIDIED || meantFor(name) !== undefined || name === MANIFEST_NAME;
  });
}
