// A supplier's files often form a series, such as `events-09.json`, `events-10.json`. Each has other rows than the last.

import { numericOrder } from "./numeric-order.js";

/** The random id that a writer gives to a job or a file. */
const RANDOM_ID = /[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}/gi;
/** Numbers that count the parts or the versions of one export: by a word, and as Hive, Trino and Snowflake write them. */
const NOT_A_SERIES =
  /(?<![a-z])(?:part|v|ver|version|rev|revision)[-_. ]?\d|^0\d{5}_\d|^\d{8}_\d{6}_\d{5}_|_\d_\d{1,2}_\d{1,4}\./i;

/** Some files of one folder, for comparing another's name with those that differ from it only in numbers and random ids. */
export class NumberedFiles {
  readonly #names: ReadonlySet<string>;
  readonly #ends = new Map<string, { readonly first: string; readonly last: string }>();

  constructor(files: readonly { readonly key: string }[]) {
    this.#names = new Set(files.map(({ key }) => nameOf(key)).sort(numericOrder));
    for (const name of this.#names) {
      const pattern = patternOf(name);
      this.#ends.set(pattern, { first: this.#ends.get(pattern)?.first ?? name, last: name });
    }
  }

  /** Whether one of the files has lower numbers than `key`. */
  startBefore(key: string): boolean {
    const name = nameOf(key);
    return numericOrder(this.#ends.get(patternOf(name))?.first ?? name, name) < 0;
  }

  /** Whether the files go on with the series that `key` belongs to, and none has its place in it. */
  continueFrom(key: string): boolean {
    const name = nameOf(key);
    if (this.#names.has(name) || NOT_A_SERIES.test(name)) return false;
    return numericOrder(this.#ends.get(patternOf(name))?.last ?? name, name) > 0;
  }
}

function nameOf(key: string): string {
  return key.slice(key.lastIndexOf("/") + 1).replace(RANDOM_ID, "");
}

function patternOf(name: string): string {
  return name.replace(/\d+/g, "0");
}
