import type { Ledger } from "../../../../state/ledger.js";
import type { KeyFailure } from "../../../ports/object-store.js";
import type { ShareFolder } from "./share-folder.js";

/** Removes the files that the ledger has as pending removal. A file that can't be removed stays pending. */
export async function finishRemovals(
  folder: ShareFolder,
  ledger: Ledger,
): Promise<{ readonly removed: number; readonly failures: readonly KeyFailure[] }> {
  const failures: KeyFailure[] = [];
  let removed = 0;
  for await (const page of ledger.pending("remove")) {
    const keys = new Set(page.map(({ key }) => key));
    for (const failure of await folder.remove([...keys])) {
      keys.delete(failure.key);
      failures.push(failure);
    }
    ledger.delete(keys);
    removed += keys.size;
  }
  return { removed, failures };
}
