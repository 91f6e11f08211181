import { createHash } from "node:crypto";
import { FreshetError } from "../../src/domain/errors.js";
import { quoted } from "../../src/domain/phrases.js";
import type { FileRef } from "../../src/ports/object-store.js";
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
  const { store, prefix, place } = table.folder;
  const sizes = new Map(version.rows.files.map(({ path, size }) => [path, size]));
  const presign = store.presign?.bind(store);

  function fileAt(key: string): FileRef {
    const size = sizes.get(key);
    if (size !== undefined) return { key: prefix + key, size };
    throw new FreshetError("notFound", `The table ${place} has no file ${quoted(key)} now.`, "Query the table again.");
  }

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
    async read(key, range) {
      const file = fileAt(key);
      if (!range) return store.read(file);
      if (!store.readRange) throw new Error("a Delta table needs a store that has readRange");
      if (range.start >= 0 && range.start < range.end && range.end <= file.size) return store.readRange(file, range);
      const problem = `${place}${key} has no bytes from ${range.start} up to ${range.end}.`;
      throw new FreshetError("usage", problem, `Ask for a range within its ${file.size} bytes.`);
    },
    ...(presign && { presign: async (key, lifetime) => presign(fileAt(key).key, lifetime) }),
  };
}
