import { dirname } from "node:path";
import { isDiskFull, messageOf, withFullFolder } from "../../domain/errors.js";

const OF_THE_MACHINE = /^(Out of Memory|INTERRUPT|FATAL)|Too many open files|Permission denied/i;

/** Whether DuckDB's failure to read a file says anything about that file. */
export function isAboutTheFile(error: unknown): boolean {
  return !isDiskFull(error) && !OF_THE_MACHINE.test(messageOf(error));
}

/** Names the folder where DuckDB found the disk full: that of the file in its message, or else the one it spills to. */
export function withWrittenFolder(error: unknown, spill: string): unknown {
  const path = /(?:file|directory) \\?"(.+?)\\?": /.exec(messageOf(error))?.[1];
  return withFullFolder(error, path ? dirname(path) : spill);
}
