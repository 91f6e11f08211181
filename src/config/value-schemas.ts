// Schemas of values that several settings take.

import micromatch from "micromatch";
import { MOST_GLOB_LENGTH } from "../domain/glob-syntax.js";
import { selectionOf } from "../domain/globs.js";
import { text } from "../ports/settings.js";

export const accepts =
  (attempt: (value: string) => unknown) =>
  (value: string): boolean => {
    try {
      return attempt(value) !== null;
    } catch {
      return false;
    }
  };

export const instant = text.refine(
  (value) => /^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)$/.test(value) && Date.parse(value) > 0,
  "Expected a time with its zone, such as 2026-01-05T06:00:00Z.",
);

export const pathPattern = text.refine((value) => value.length <= MOST_GLOB_LENGTH, {
  error: `Too long. Use at most ${MOST_GLOB_LENGTH} characters; a list of globs can hold more.`,
  abort: true,
});

/** The matcher would take an unclosed brace for a literal one, and a `!` glob with that typo would exclude nothing. */
export const anyGlob = pathPattern.refine(
  accepts((value) => selectionOf([value]) && micromatch.makeRe(value, { strictBrackets: true, nonegate: true })),
  "Not a valid glob. Close its brackets and braces, or put a backslash before a literal one. A range such as {01..12} may have 1,000 values.",
);

export const glob = anyGlob.refine(
  (value) => !/^!?\//.test(value),
  "Globs are relative to location. Remove the leading slash.",
);
