import type { FileRef, ObjectStore } from "../../ports/object-store.js";

/** A file, and the store that has it. */
export interface Origin {
  readonly store: ObjectStore;
  readonly file: FileRef;
}

/** Copies within the server where the stores can, and through this process where they can't. */
export async function copyFile({ store, file }: Origin, to: ObjectStore, key: string): Promise<void> {
  if (await to.copyFrom?.(store, file, key)) return;
  await to.write(key, () => store.read(file));
}
