import { dirname } from "node:path";
import { isDiskFull, messageOf, withFullFolder } from "../../domain/errors.js";

const OF_THE_MACHINE = /^(Out of Memory|INTERRUPT|FATAL)|Too many open files|Permission denied/i;

/** Whether DuckDB failed to read a file because of that file, rather than because of the machine or an interruption. */
export function isAboutTheFile(error: unknown): boolean {
  return !isDiskFull(error) && !OF_THE_MACHINE.test(messageOf(error));
}

/**
 * Adds the folder to DuckDB's disk-full error: the folder of the file in its message, or else the one that it spills
 * to.
 */
export function withWrittenFolder(error: unknown, spill: string): unknown {
  const path = /(?:file|directory) \\?"(.+?)\\?": /.exec(messageOf(error))?.[1];
  return withFullFolder(error, path ? dirname(path) : spill);
}
