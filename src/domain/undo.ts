import type { Entry } from "./contents.js";
import type { LedgerRecord } from "./ledger.js";
import { relocation } from "./relocation.js";

/** One content of a source file that `undo` has taken back, and that runs leave out. */
export interface UndoneFile {
  /** The id of the undo. The file's undone entries have it as `endedBy`. */
  readonly undo: string;
  /** Relative to `sourceLocation`. */
  readonly key: string;
  readonly sourceLocation: string;
  readonly size: number;
  /** The latest version that is known to have this content. */
  readonly version: string | null;
  /** The SHA-256 of the content. Null until it is known. */
  readonly digest: string | null;
  /** The sync that `undo --run` named. */
  readonly run: string | null;
  /** The files that the undo brought back have this as their `missedAt`. */
  readonly at: number;
  /** What the ledger had, for `--clear` to put back. */
  readonly record: LedgerRecord;
  /** The source has had another content since. Only a rollback still leaves this one out. */
  readonly hasChanged?: true;
}

/** What an undo, or the clearing of one, changes in the state besides the live ledger and contents. */
export interface UndoChange {
  readonly keptOut: readonly UndoneFile[];
  readonly cleared: readonly Pick<UndoneFile, "undo" | "key">[];
  /** The files whose delivery changes, which no rollback of an earlier range or repair may touch. */
  readonly files: readonly string[];
  /** The same for the rows of a sync from a table. */
  readonly rows?: readonly Pick<Entry, "addedBy" | "loadedAt">[];
  /** For a table: ledger records that are pending removal are deleted with this commit. */
  readonly forgets?: boolean;
}

/** Undone files by their keys under a source location. */
export function undoneByKey(files: readonly UndoneFile[], sourceLocation: string): Map<string, UndoneFile[]> {
  const byKey = new Map<string, UndoneFile[]>();
  for (const file of files) {
    const key = relocation(file.sourceLocation, sourceLocation).rekey(file.key);
    if (key !== undefined) byKey.set(key, [...(byKey.get(key) ?? []), file]);
  }
  return byKey;
}

/** Whether a file is in the table only because the undo of `undone` brought it back, as the source no longer has it. */
export function standsInFor({ kept, missedAt }: LedgerRecord, undone: UndoneFile): boolean {
  return kept && missedAt === undone.at;
}

/** The SHA-256 of the file that an entry was read from. Undefined if its rows were taken over from a share. */
export function digestOfEntry({ origin }: Entry): string | undefined {
  return origin.length === 64 ? origin : undefined;
}
