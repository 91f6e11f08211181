import { type Renames, renamedColumns, renamesAny } from "../../domain/column-renames.js";
import { columnNamed } from "../../domain/schema.js";
import type { StoredChunk } from "./archive.js";

/** A file's chunk with only its own columns, renamed. Other files in its segment may have other names for them. */
export function renamedChunk(rename: Renames, chunk: StoredChunk): StoredChunk {
  if (!renamesAny(rename) || !chunk.source) return chunk;
  const { columns } = chunk.source.profile;
  const own = chunk.stored.filter(({ name }) => columnNamed(columns, name));
  return { ...chunk, stored: renamedColumns(rename, own) };
}
