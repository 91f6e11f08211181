import micromatch from "micromatch";

const EVERY_KEY = "**";
const MOST_PREFIXES = 64;
const MOST_WILDCARDS = 10;
const ANY = "\ue000";
const SAMPLES: ReadonlyMap<string, readonly string[]> = new Map([
  ["?", [ANY]],
  ["*", ["", ANY, ANY.repeat(40)]],
  ["**", [ANY, ANY.repeat(40), `${ANY}/`.repeat(12) + ANY]],
  ["**/", ["", `${ANY.repeat(40)}/`, `${ANY}/`.repeat(12)]],
]);

export interface Selection {
  selects(key: string): boolean;
  /** Disjoint key prefixes that between them hold every selected key. */
  readonly prefixes: readonly string[];
}

/** One spelling per meaning: sorted, without repeats, and empty for "every key". */
export function canonicalGlobs(globs: readonly string[]): string[] {
  const { include, exclude } = split(globs);
  return [...include, ...exclude.map((glob) => `!${glob}`)];
}

/** A key is selected when any plain glob matches it, or there is none, and no `!` glob does. */
export function selectionOf(globs: readonly string[]): Selection {
  const { include, exclude } = split(globs);
  if (include.length + exclude.length === 0) return { selects: () => true, prefixes: [""] };
  const included = include.map(compile);
  const excluded = exclude.map(compile);
  return {
    selects(key: string): boolean {
      // The matcher treats empty, `.` and `..` segments as path syntax. In a key they are names like any other.
      const plain = key.replace(/(?<=^|\/)\.{0,2}(?=\/|$)/g, "\0");
      const matches = (pattern: RegExp): boolean => pattern.test(key) || pattern.test(plain);
      return (included.length === 0 || included.some(matches)) && !excluded.some(matches);
    },
    prefixes: include.length === 0 ? [""] : disjoint(include.flatMap(literalPrefixes)),
  };
}

/** Whether `outer` selects every key that `inner` does. False where that can't be told from the globs alone. */
export function areGlobsWithin(inner: readonly string[], outer: readonly string[]): boolean {
  const [narrow, wide] = [split(inner), split(outer)];
  const orAll = ({ include }: typeof wide): string[] => (include.length > 0 ? include : [EVERY_KEY]);
  const areApart = (a: string, b: string): boolean =>
    literalPrefixes(a).every((one) => literalPrefixes(b).every((two) => !one.startsWith(two) && !two.startsWith(one)));
  return (
    orAll(narrow).every((glob) => isCovered(glob, orAll(wide))) &&
    wide.exclude.every((glob) => isCovered(glob, narrow.exclude) || orAll(narrow).every((one) => areApart(one, glob)))
  );
}

/** Tries a glob's wildcards at their extremes, with a character that only another wildcard would match. */
function isCovered(glob: string, by: readonly string[]): boolean {
  if (by.includes(glob) || by.includes(EVERY_KEY)) return true;
  const isPlain = (one: string): boolean => !/\.\.|[\\"'`$[(|]/.test(one) && one.split(/[*,]/).length <= MOST_WILDCARDS;
  if (!isPlain(glob)) return false;
  const patterns = by.filter(isPlain).map(compile);
  return micromatch.braces(glob, { expand: true }).every((one) => {
    const keys = one
      .replace(/(?<=[^/*])\*{2,}|\*{2,}(?=[^/*])|\*{3,}/g, "*")
      .split(/(\*\*\/?|\*|\?)/)
      .reduce((made, part) => made.flatMap((key) => (SAMPLES.get(part) ?? [part]).map((next) => key + next)), [""]);
    const own = compile(one);
    return patterns.some((pattern) => keys.every((key) => !own.test(key) || pattern.test(key)));
  });
}

function split(globs: readonly string[]): { include: string[]; exclude: string[] } {
  const tidy = (glob: string): string =>
    glob
      .replace(/^(\.\/)+/, "")
      .replace(/\/$/, "/**")
      .replace(/^\*\*\/\*$/, EVERY_KEY);
  const distinct = (list: string[]): string[] => [...new Set(list.map(tidy))].sort();
  const include = distinct(globs.filter((glob) => !glob.startsWith("!")));
  const exclude = distinct(globs.filter((glob) => glob.startsWith("!")).map((glob) => glob.slice(1)));
  return { include: include.includes(EVERY_KEY) ? [] : include, exclude };
}

function compile(glob: string): RegExp {
  // The matcher would read the brackets of `a (1).csv` as a group, and so miss that file.
  const escaped = glob.replace(/(?<![\\?*+@!])\(([^()|]*)\)/g, "\\($1\\)");
  // `strictSlashes` keeps `a/**` from selecting a file `a`. The `s` flag lets a wildcard cross a newline in a key.
  return new RegExp(
    micromatch.makeRe(escaped, { dot: true, nonegate: true, strictSlashes: true, windows: false }).source,
    "s",
  );
}

function literalPrefixes(glob: string): string[] {
  if (glob.includes("|")) return [""];
  // Only lists are expanded: the matcher reads `{1..9}` as a character class, not as a sequence.
  const expandable = !/\.\.|[\\"'`$[(]/.test(glob) && glob.split(",").length <= MOST_PREFIXES;
  const expanded = expandable ? micromatch.braces(glob, { expand: true }) : [glob];
  return (expanded.length <= MOST_PREFIXES ? expanded : [glob]).map((one) =>
    one.replace(/[*?[\]{}()!+@\\"].*$/s, "").replace(/^(\.\/)+/, ""),
  );
}

/** Leaves out the prefixes that another one covers. */
export function disjoint(prefixes: readonly string[]): string[] {
  const distinct = [...new Set(prefixes)].sort();
  return distinct.filter((prefix) => !distinct.some((other) => other !== prefix && prefix.startsWith(other)));
}
