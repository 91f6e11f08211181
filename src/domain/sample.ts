// A *sample* is the columns and the first rows of what a share really holds. It is read from the share, and never stored.

/** How many rows a sample has by default, and at most. */
export const SAMPLE_ROWS = { usual: 20, most: 100 } as const;

/** How many characters of a value are given. */
export const MOST_CHARACTERS = 200;

/** A value as exact text, NULL, or the start of a long value with its whole length in characters. */
export type Cell = string | null | { readonly start: string; readonly length: number };

export interface SampleColumn {
  readonly name: string;
  /** As the share spells it. Null if the share doesn't say. */
  readonly type: string | null;
}

export interface Sample {
  readonly columns: readonly SampleColumn[];
  readonly rows: readonly (readonly Cell[])[];
  /** For an unload: the files that were read, by their keys within the entity's folder. */
  readonly files?: readonly string[];
}

/** `length` is that of the whole value, if `text` may be only its start. */
export function cellOf(text: string | null, length?: number): Cell {
  if (text === null || (length ?? text.length) <= MOST_CHARACTERS) return text;
  const characters = [...text];
  const whole = length ?? characters.length;
  return whole <= MOST_CHARACTERS ? text : { start: characters.slice(0, MOST_CHARACTERS).join(""), length: whole };
}
