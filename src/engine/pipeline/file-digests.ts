import { createHash } from "node:crypto";
import type { SliceContents } from "../../domain/slice-state.js";
import { sha256Of } from "../connections/checksum.js";
import type { Origin } from "../connections/store-files.js";

/** Two texts that are equal exactly when two files' bytes are. An absent file has none. */
export type Digests = readonly [string | undefined, string | undefined];

/** Digests for comparing two files. The files are read only if their sizes and versions don't settle it. */
export async function digestsOf(a: Origin | undefined, b: Origin | undefined): Promise<Digests> {
  if (!a || !b || a.file.size !== b.file.size) return [a?.file.size.toString(), b?.file.size.toString()];
  const { version } = a.file;
  const areAlike = a.store.versionsAreDigests && b.store.versionsAreDigests && version && version === b.file.version;
  return areAlike ? [version, version] : [await sha256Of(a.store, a.file), await sha256Of(b.store, b.file)];
}

/** Sums up one side of a comparison of a slice's files. */
export class SliceChecksum {
  readonly #hash = createHash("sha256");
  #files = 0;

  add(key: string, digest: string | undefined): void {
    if (digest === undefined) return;
    this.#files++;
    this.#hash.update(JSON.stringify([key, digest]));
  }

  end(): SliceContents {
    return { rows: null, files: this.#files, checksum: this.#hash.digest("hex").slice(0, 16) };
  }
}
