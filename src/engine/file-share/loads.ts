import { recordOf } from "../../domain/ledger.js";
import type { FileSource } from "../files/file-source.js";
import type { Load } from "../files/worklist.js";
import type { Write } from "./writer.js";

export interface Loading {
  readonly source: FileSource;
  /** The backfill, if it is one. */
  readonly writtenBy: string | null;
  /** Hears of a file that left the source after it was listed. It may throw. */
  gone(load: Load): void;
}

/** The write that delivers a listed file. */
export function writeOf(load: Load, loading: Loading): Write {
  const { source, writtenBy } = loading;
  return {
    record: { ...recordOf(load, load.slice), writtenBy },
    origin: async () => ({ store: source.store, file: source.inStore(load) }),
    async again(): Promise<Write | undefined> {
      const now = await source.stat(load.key);
      if (!now) loading.gone(load);
      return now && writeOf({ ...load, ...now }, loading);
    },
  };
}
