import micromatch from "micromatch";
import { BoundedRegex } from "./bounded-regex.js";

export const MOST_GLOB_LENGTH = 4096;

/** `dot` says whether a wildcard matches a name that starts with one. Throws for a glob that isn't valid. */
export function compileGlob(
  glob: string,
  options: { readonly dot: boolean; readonly strictSlashes?: boolean },
): BoundedRegex {
  // Without `posix` the `!` of `[!a]` is a plain character, and without `expandRange` `{01..12}` is one character.
  // By default `+(a|aa)` is taken for plain text, as it could backtrack without end. A `BoundedRegex` can't.
  const syntax = { ...options, nonegate: true, windows: false, posix: true, expandRange, maxExtglobRecursion: false };
  return new BoundedRegex(micromatch.makeRe(glob, syntax).source);
}

/**
 * Expands a range such as `{01..12}`. The matcher passes the range's ends, its step if any, and then its own options.
 */
function expandRange(...args: unknown[]): string {
  const values = micromatch.braces(`{${args.slice(0, -1).join("..")}}`, { expand: true });
  return `(?:${values.map((value) => value.replace(/\W/g, "\\$&")).join("|")})`;
}

/** The globs that a glob's braces stand for, or undefined if they may be more than `most`. */
export function expandBraces(glob: string, most: number): string[] | undefined {
  // For each open brace, how many expansions its finished alternatives have (`sum`), and the current one (`product`).
  const open: { sum: number; product: number }[] = [];
  let level = { sum: 0, product: 1 };
  for (const [token, from, to] of glob.matchAll(/\\.|\{(-?\d+|[^,{}])\.\.(-?\d+|[^,{}])(?:\.\.-?\d+)?\}|[{,}]/gs)) {
    if (from !== undefined && to !== undefined) level.product *= Math.abs(ordinal(to) - ordinal(from)) + 1;
    else if (token === "{") [open[open.length], level] = [level, { sum: 0, product: 1 }];
    else if (token === "," && open.length > 0) level = { sum: level.sum + level.product, product: 1 };
    else if (token === "}") level = closed(level, open.pop());
  }
  const ways = open.reduceRight(closed, level).product;
  return ways <= most ? micromatch.braces(glob, { expand: true, keepEscaping: true }) : undefined;
}

function closed<Level extends { sum: number; product: number }>(inner: Level, outer: Level | undefined): Level {
  return outer ? { ...outer, product: outer.product * (inner.sum + inner.product) } : inner;
}

function ordinal(end: string): number {
  return /\d/.test(end) ? Number(end) : end.charCodeAt(0);
}
