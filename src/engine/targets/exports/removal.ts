import type { FileShare } from "../../../ports/connector.js";
import { listKeys, removeAll } from "../../connections/store-files.js";
import { isPartOf, MARKERS, PART } from "./export-folders.js";
import type { LiveManifest } from "./manifest.js";
import { LIVE_MANIFEST } from "./manifest.js";

/**
 * Removes the folders that a manifest names, except for files in them that Freshet didn't write. The manifest goes
 * last.
 */
export async function removeUnload(share: FileShare, target: string, live: LiveManifest): Promise<void> {
  const removeFolder = async (folder: string, isOurs: (name: string) => boolean): Promise<void> => {
    const prefix = `${target}${folder}/`;
    await removeAll(
      share.store,
      MARKERS.map((name) => prefix + name),
    );
    const parts = (await listKeys(share.store, prefix)).filter((key) => isOurs(key.slice(prefix.length)));
    await removeAll(share.store, parts);
  };
  for (const exportFolder of live.drops)
    await removeFolder(exportFolder.folder, (name) => isPartOf(exportFolder, name));
  for (const folder of live.obsolete) await removeFolder(folder, (name) => PART.test(name));
  await removeAll(share.private, [target + LIVE_MANIFEST]);
}
