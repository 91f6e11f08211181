import type { Scanner } from "../scanner.js";

/** What a clean file of one format looks like, given its first lines. Patterns are sources of regular expressions. */
export interface Grammar {
  /** Has read what precedes the rows. */
  readonly scanner: Scanner;
  readonly width: number;
  /** How many bytes and lines precede the rows. Those lines match `cleanLine` too. */
  readonly header: { readonly bytes: number; readonly lines: number };
  /** Matches only lines in which DuckDB finds the same values, with the same text, as the scanner does. */
  readonly cleanLine: string;
  /** Matches only clean lines that can't change what the scanner has found so far. Undefined if the file can't be clean. */
  knownLine(): string | undefined;
  /** Whether the scanner must see some lines even if they are known. */
  needsScanner?(lines: string): boolean;
  /** SQL for the file's values, as text in their slots and in the order of their lines. */
  reader(path: string): string;
}

/** A pattern for just this text. */
export function exactly(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/** A pattern for any of some others. */
export function anyOf(patterns: readonly string[]): string {
  return `(?:${patterns.join("|")})`;
}
