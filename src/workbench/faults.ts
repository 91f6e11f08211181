import { messageOf } from "../domain/errors.js";

const OF_THE_MACHINE = /^(Out of Memory|INTERRUPT|FATAL)|No space left|Too many open files|Permission denied/i;

/** Whether DuckDB's failure to read a file says anything about that file. */
export function isAboutTheFile(error: unknown): boolean {
  return !OF_THE_MACHINE.test(messageOf(error));
}
