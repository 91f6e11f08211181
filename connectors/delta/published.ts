import { createHash } from "node:crypto";
import type { ByteRange, Content, FileRef } from "../../src/ports/object-store.js";
import type { PublishedTable } from "../../src/ports/published-table.js";
import type { LiveTable } from "./live-table.js";

/** Nothing of a table that another writer has changed is served, since nobody chose to share those rows. */
export async function publishedTable(table: LiveTable): Promise<PublishedTable | undefined> {
  const version = await table.log.listed(async (listing) => {
    const head = await table.log.head(listing);
    return head.mark === undefined ? undefined : table.at(listing, head);
  });
  if (!version?.snapshot) return undefined;
  const { id, schemaString } = version.snapshot.metaData;
  const { store, prefix } = table.folder;
  const presign = store.presign?.bind(store);

  return {
    version: version.snapshot.version,
    id,
    schemaString,
    files: version.rows.files.map(({ path, size, stats }) => ({
      id: createHash("sha256").update(`${id}/${path}`).digest("hex").slice(0, 32),
      key: path,
      size,
      stats,
    })),
    ...(presign && { presign: (key, lifetime) => presign(prefix + key, lifetime) }),
  };
}

export function readPublished({ folder }: LiveTable, { key, size }: FileRef, range?: ByteRange): Promise<Content> {
  const { store, prefix } = folder;
  if (!store.readRange) throw new Error("a Delta table needs a store that has readRange");
  const file = { key: prefix + key, size };
  return range ? store.readRange(file, range) : store.read(file);
}
