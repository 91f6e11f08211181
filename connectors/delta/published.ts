import { createHash } from "node:crypto";
import type { ByteRange, Content, FileRef } from "../../src/ports/object-store.js";
import type { PublishedTable } from "../../src/ports/published-table.js";
import type { LiveTable, TableVersion } from "./live-table.js";
import { checkpointUpTo, isWholeAfter, type LogListing } from "./log-listing.js";

/**
 * A version of the table, for Delta Sharing. A table that another writer has changed isn't served, since nobody chose
 * to share those rows.
 */
export async function publishedTable(table: LiveTable, wanted?: number): Promise<PublishedTable | undefined> {
  const version = await table.log.listed(async (listing) => {
    const head = await table.log.head(listing);
    if (head.mark === undefined) return undefined;
    return wanted === undefined || wanted === listing.latest
      ? table.at(listing, head)
      : earlier(table, listing, wanted);
  });
  return version && publishedVersion(version);
}

export function publishedVersion(version: TableVersion): PublishedTable | undefined {
  if (!version.snapshot) return undefined;
  const { id, schemaString } = version.snapshot.metaData;
  const commit = version.listing.commits.get(version.snapshot.version);

  return {
    version: version.snapshot.version,
    committedAt: commit && Math.floor(commit.modified),
    id,
    schemaString,
    files: version.rows.files.map(({ path, size, stats }) => ({
      id: fileId(id, path),
      key: path,
      size,
      stats,
    })),
  };
}

export function fileId(tableId: string, key: string): string {
  return createHash("sha256").update(`${tableId}/${key}`).digest("hex").slice(0, 32);
}

/** An earlier version. Undefined once a clean-up has removed any of its files, or the log entries that lead to it. */
async function earlier(table: LiveTable, listing: LogListing, wanted: number): Promise<TableVersion | undefined> {
  const upTo = { ...listing, latest: wanted };
  if (!listing.commits.has(wanted) || !isWholeAfter(upTo, checkpointUpTo(upTo, wanted))) return undefined;
  const version = await table.at(upTo);
  const present = new Set((await table.folder.list()).map(({ key }) => key));
  return version.rows.files.every(({ path }) => present.has(path)) ? version : undefined;
}

export function readPublished({ folder }: LiveTable, { key, size }: FileRef, range?: ByteRange): Promise<Content> {
  const { store, prefix } = folder;
  if (!store.readRange) throw new Error("a Delta table needs a store that has readRange");
  const file = { key: prefix + key, size };
  return range ? store.readRange(file, range) : store.read(file);
}
