import { BoundedRegex } from "./bounded-regex.js";
import { type Grain, parseSlice, type Slice } from "./slices.js";

const FIELDS = ["YYYY", "MM", "DD", "HH"] as const;
const GRAINS_BY_FIELDS: Readonly<Record<number, Grain>> = { 2: "month", 3: "day", 4: "hour" };

/** A `partition.path`, such as `dt=YYYY-MM-DD` or `YYYY/MM/DD/HH`. */
export interface DatePath {
  /** The finest unit of time in the pattern. */
  readonly grain: Grain;
  /**
   * The slice of a key. The pattern may match anywhere in it, but a match at the start of a word is preferred: `dt=`
   * doesn't match in `load_dt=` if the key has both.
   */
  read(key: string): Slice | undefined;
}

/** Undefined unless the pattern has YYYY and MM, and perhaps DD and then HH, each once and in any order. */
export function parseDatePath(pattern: string): DatePath | undefined {
  const pieces = pattern.split(/(YYYY|MM|DD|HH)/);
  const used = pieces.filter((_, at) => at % 2 === 1);
  const fields = FIELDS.slice(0, used.length);
  const grain = GRAINS_BY_FIELDS[used.length];
  if (!grain || !fields.every((field) => used.includes(field))) return undefined;

  const source = pieces.map((piece, at) => (at % 2 === 0 ? literally(piece) : digits(pieces, at))).join("");
  const tries = [new BoundedRegex(`(?<!\\w)${source}`), new BoundedRegex(`(?<!\\d)${source}`)];
  return {
    grain,
    read(key: string): Slice | undefined {
      for (const expression of tries) {
        for (let found = expression.find(key, 0); found; found = expression.find(key, found.end)) {
          const { groups } = found;
          const [year, month, day, hour] = fields.map((field) => groups[field]?.padStart(2, "0"));
          const slice = parseSlice(`${year}-${month}${day ? `-${day}` : ""}${hour ? `T${hour}` : ""}`);
          if (slice) return slice;
        }
      }
      return undefined;
    },
  };
}

function literally(text: string): string {
  return text.replace(/[.+?^${}()|[\]\\]/g, "\\$&").replaceAll("*", "[^/]*?");
}

/**
 * The regular expression for one date field. Spark writes `month=9`, so a field that touches no other may have one
 * digit.
 */
function digits(pieces: readonly string[], at: number): string {
  const touches = (at > 1 && pieces[at - 1] === "") || (at + 2 < pieces.length && pieces[at + 1] === "");
  return `(?<${pieces[at]}>\\d{${pieces[at] === "YYYY" ? 4 : touches ? 2 : "1,2"}})`;
}
