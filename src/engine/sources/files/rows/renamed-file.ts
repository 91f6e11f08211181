import { collisionIn, nameUnder, type Renames, renamedColumns, renamesAny } from "../../../../domain/column-renames.js";
import type { FileProfile } from "../../../../domain/file-profile.js";
import { quoted } from "../../../../domain/phrases.js";
import { BadFileError } from "../../../../workbench/read/bad-file.js";
import type { StoredChunk } from "../../../archive/archive.js";

// The archive describes a file by its source names. These functions give what one entity makes of that.

export function renamedProfile(rename: Renames, profile: FileProfile): FileProfile {
  if (!renamesAny(rename)) return profile;
  const renamed = (name: string): string => nameUnder(rename, name);
  return {
    ...profile,
    columns: renamedColumns(rename, profile.columns),
    notes: profile.notes.map(({ replaced, ...note }) => ({
      ...note,
      ...(replaced && { replaced: { gone: replaced.gone.map(renamed), come: replaced.come.map(renamed) } }),
    })),
    fieldChanges: profile.fieldChanges?.map((one) => ({ ...one, gone: renamed(one.gone), come: renamed(one.come) })),
  };
}

/** The fault of a file that has a column under two of its names. */
export function collisionFault(rename: Renames, { source }: StoredChunk): BadFileError | undefined {
  const [first, second, name] = (source && collisionIn(rename, source.profile.columns)) ?? [];
  if (!source || first === undefined || second === undefined || name === undefined) return undefined;
  return new BadFileError(
    { key: source.key },
    `it has both ${quoted(first)} and ${quoted(second)}, which rename makes one column, ${quoted(name)}`,
    "Correct the file, or give the two different names in `rename`.",
  );
}
