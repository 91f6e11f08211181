import { withBytes } from "./bytes/file-bytes.js";
import { detectFormat } from "./bytes/format.js";
import { type CleanScan, scanClean } from "./clean/scan-clean.js";
import { CsvScanner } from "./csv/csv-scanner.js";
import type { InputFile } from "./input-file.js";
import { scanFile } from "./scan-file.js";
import type { ScanResult, ScanTarget } from "./scanner.js";
import { Spool, type SpoolGroup } from "./spool.js";

export interface ThreadTask extends Omit<ScanTarget, "key" | "rows"> {
  readonly file: InputFile;
  /** The spool file to write the rows to. */
  readonly path: string;
  /** As in `ReadRequest`. */
  readonly fastFrom: number;
}

/** Null for a file that is neither clean nor CSV. */
export type ThreadResult = CleanScan | { readonly scan: ScanResult; readonly rows: SpoolGroup } | null;

/** The function that `ScanAhead`'s threads run. */
export default async function scanText(task: ThreadTask): Promise<ThreadResult> {
  const { file, path, fastFrom, ...target } = task;
  const { options } = target;
  const pause = async (): Promise<void> => {};
  const clean = await scanClean({ file, target, fastFrom, pause });
  if (clean) return clean;
  return withBytes(file, options, async (bytes) => {
    if (detectFormat(file.key, bytes, options.format) !== "csv") return null;
    const spool = new Spool(() => path);
    const scanner = new CsvScanner({ ...target, key: file.key, rows: spool.rows });
    try {
      const scan = await scanFile({ file, options, spool, pause }, bytes, scanner);
      return { scan, rows: spool.commit(scan) };
    } finally {
      spool.discard();
    }
  });
}
