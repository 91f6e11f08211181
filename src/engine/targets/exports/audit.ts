import { NOTICES } from "../../../domain/notice.js";
import type { SourceFile } from "../../../domain/source-file.js";
import type { ObjectStore } from "../../../ports/object-store.js";
import type { Damage } from "../../../ports/table-share.js";
import { sha256Of } from "../../connections/checksum.js";
import { inParallel } from "../../connections/parallel.js";
import { hasCode } from "../../context/failure.js";
import { isPartOf, PART, SUCCESS } from "./export-folders.js";
import type { ExportFolder, LiveManifest, WrittenFile } from "./manifest.js";

/** A file that should be there, with as much as is known of it. */
type Expected = Pick<WrittenFile, "name"> & Partial<WrittenFile>;

interface AuditScope {
  readonly store: ObjectStore;
  readonly target: string;
  readonly concurrency: number;
}

/** The first folder of a key within the target, and the rest. A file outside any folder has the folder "". */
export function splitKey(key: string): { readonly folder: string; readonly name: string } {
  const slash = key.indexOf("/");
  return { folder: key.slice(0, Math.max(slash, 0)), name: key.slice(slash + 1) };
}

/**
 * Gives a test for keys in the target that Freshet didn't write. Folders that are being written or removed are ignored.
 */
export function extraTest(live: LiveManifest): (key: string) => boolean {
  const drops = new Map(live.drops.map((exportFolder) => [exportFolder.folder, exportFolder]));
  const ignored = new Set([NOTICES, ...live.due, ...live.obsolete]);
  return (key) => {
    const { folder, name } = splitKey(key);
    const exportFolder = drops.get(folder);
    return !ignored.has(folder) && !(exportFolder && (name === SUCCESS || isPartOf(exportFolder, name)));
  };
}

/** Compares what consumers read with the manifest, reading every part whose size is right. Sorted by key. */
export async function findDamage({ store, target, concurrency }: AuditScope, live: LiveManifest): Promise<Damage[]> {
  const isExtra = extraTest(live);
  const extra: Damage[] = [];
  const folders = new Map<string, Map<string, SourceFile>>();
  for await (const page of store.list(target)) {
    for (const file of page) {
      const key = file.key.slice(target.length);
      const { folder, name } = splitKey(key);
      if (isExtra(key)) extra.push({ key, kind: "extra" });
      else folders.set(folder, (folders.get(folder) ?? new Map<string, SourceFile>()).set(name, file));
    }
  }

  const checks = live.drops
    .filter(({ folder }) => !live.due.includes(folder))
    .flatMap((exportFolder) => {
      const found = folders.get(exportFolder.folder);
      const all = expectedIn(exportFolder, [...(found?.keys() ?? [])]);
      return all.map((expected) => ({
        key: `${exportFolder.folder}/${expected.name}`,
        expected,
        file: found?.get(expected.name),
      }));
    });
  const faults = await inParallel(checks, concurrency, async ({ key, expected, file }): Promise<Damage[]> => {
    if (!file) return [{ key, kind: "missing" }];
    return (await isAsWritten(store, file, expected)) ? [] : [{ key, kind: "changed" }];
  });
  return [...faults.flat(), ...extra].sort((a, b) => (a.key < b.key ? -1 : 1));
}

function expectedIn({ files }: ExportFolder, present: readonly string[]): Expected[] {
  return [{ name: SUCCESS, size: 0 }, ...(files ?? impliedParts(present))];
}

/** The parts to expect in a folder whose files weren't recorded: at least one, numbered from 0 without a gap. */
function impliedParts(present: readonly string[]): Expected[] {
  const last = present.filter((name) => PART.test(name)).sort();
  const [, number = "0", extension = ".*"] = PART.exec(last.at(-1) ?? "") ?? [];
  return Array.from({ length: Number(number) + 1 }, (_, at) => ({
    name: `part-${String(at).padStart(5, "0")}${extension}`,
  }));
}

async function isAsWritten(store: ObjectStore, file: SourceFile, { size, sha256 }: Expected): Promise<boolean> {
  if (size !== undefined && size !== file.size) return false;
  try {
    return sha256 === undefined || sha256 === (await sha256Of(store, file));
  } catch (error) {
    if (hasCode(error, "fileChanged")) return false;
    throw error;
  }
}
