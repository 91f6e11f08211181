import type { Sample } from "../../../domain/sample.js";
import type { SourceFile } from "../../../domain/source-file.js";
import type { ShareFolder } from "./share-folder.js";

const COLUMNS = ["file", "bytes", "modified"].map((name) => ({ name, type: null }));

/** The first files that the share lists. The listing stops once it has enough. */
export async function firstFiles(folder: ShareFolder, limit: number): Promise<Sample> {
  let files: SourceFile[] = [];
  for await (const page of folder.list()) {
    files = files.concat(page);
    if (files.length >= limit) break;
  }
  const first = files.sort((a, b) => (a.key < b.key ? -1 : 1)).slice(0, limit);
  return {
    columns: COLUMNS,
    rows: first.map(({ key, size, modified }) => [key, String(size), new Date(modified).toISOString()]),
  };
}
