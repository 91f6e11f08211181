import type { FileOptions } from "../../domain/file-options.js";
import { BadFileError } from "./bad-file.js";
import { feed } from "./bytes/feed.js";
import { type FileBytes, withBytes } from "./bytes/file-bytes.js";
import type { InputFile } from "./input-file.js";
import type { Scanner, ScanResult } from "./scanner.js";
import type { Spool } from "./spool.js";

export interface ScanRequest {
  readonly file: InputFile;
  readonly options: FileOptions;
  /** Receives the scanner's rows. The caller commits or discards them. */
  readonly spool: Spool;
  /** Called after each chunk. */
  pause(): Promise<void>;
}

/** Passes a whole file through a scanner. If no way of reading it works, the first way's fault is reported. */
export async function scanFile(request: ScanRequest, bytes: FileBytes, scanner: Scanner): Promise<ScanResult> {
  const { file, options, spool } = request;
  try {
    const notes = await feed({ key: file.key, bytes, encoding: options.encoding }, scanner, () => {
      spool.spill();
      return request.pause();
    });
    const scan = scanner.finish();
    return { ...scan, notes: [...notes, ...scan.notes] };
  } catch (fault) {
    const other = fault instanceof BadFileError ? scanner.retry() : undefined;
    if (!other) throw fault;
    spool.discard();
    return withBytes(file, options.compression, (again) => scanFile(request, again, other)).catch((error) => {
      throw error instanceof BadFileError ? fault : error;
    });
  }
}
