import { isSameFile, type LedgerRecord } from "../../../domain/ledger.js";
import { counted, listed } from "../../../domain/phrases.js";
import type { SourceFile } from "../../../domain/source-file.js";
import type { Listing } from "./source-folder.js";

/** Names the archived files that a run would have read, so that none is left out in silence. */
export function archivedWarnings({ archived }: Listing, wouldRead: (file: SourceFile) => boolean): string[] {
  const sample: string[] = [];
  let count = 0;
  for (const file of archived) if (wouldRead(file) && count++ < 5) sample.push(file.key);
  if (count === 0) return [];
  const problem = `The source has ${counted(count, "file")} in an archive storage class: ${listed(sample, count)}.`;
  return [`${problem} Such a file can't be read, and counts as expired. To load it, restore it and run again.`];
}

/** Whether a sync would read the file. */
export function isUndelivered(file: SourceFile, record: LedgerRecord | undefined): boolean {
  return record === undefined || !isSameFile(record, file);
}
