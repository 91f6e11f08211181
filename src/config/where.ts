import { z } from "zod";
import { type Criterion, edgeOf, inTimezone, isValues, type Limits } from "../domain/criteria.js";
import { MOST_DAYS, parseDuration } from "../domain/duration.js";
import type { Where } from "../domain/entitlement.js";
import { isAtOrBefore, isImpossibleTime, kindOf } from "../domain/where-values.js";
import { defining, listOf, section, text } from "../ports/settings.js";
import { advice, membersOf } from "./checker.js";

const NO_SUCH_TIME = "There is no such date or time. Write one as 2026-09-01, or as 2026-09-01 10:30:00.";
const KINDS = { number: "a number", time: "a date or a time", text: "text" } as const;

/** A value to compare data with, as text. */
export const scalar = z
  .union([z.string(), z.number(), z.boolean()], { error: "Expected text, a number or a boolean. Put it in quotes." })
  .transform(String);

const bound = text.refine((value) => !isImpossibleTime(value), NO_SUCH_TIME).optional();

const limitsSchema = section({
  not: defining(
    listOf(scalar.refine((value) => !isImpossibleTime(value), NO_SUCH_TIME))
      .refine((values) => values.length > 0, "Must not be empty. List the values to hold back.")
      .optional(),
    "The values that aren't shared.",
  ),
  from: defining(bound, "The lowest value that is shared."),
  to: defining(bound, "The highest value that is shared."),
  last: defining(
    text
      .refine(
        (written) => (parseDuration(written) ?? 0) > 0,
        `Expected a duration above zero and up to ${MOST_DAYS}d, such as 12h, 90d or 4w.`,
      )
      .optional(),
    "How old a date or a time may be.",
  ),
}).superRefine((limits, context) => {
  const problem = context.issues.length === 0 && limitsProblem(limits);
  if (problem) context.addIssue({ code: "custom", ...problem });
});

function limitsProblem(limits: Limits): { readonly path: string[]; readonly message: string } | undefined {
  const [from, to] = [edgeOf(limits, "from"), edgeOf(limits, "to")];
  if (Object.keys(limits).length === 0)
    return { path: [], message: "Must not be empty. List the values to share, or give not, from, to or last." };
  const other = [from, to].find((edge) => edge && limits.last !== undefined && kindOf(edge.value) !== "time");
  if (other) return { path: [other.end], message: "Beside last, this must be a date or a time, such as 2026-09-01." };
  if (!from || !to || isAtOrBefore(from, to)) return undefined;
  const [low, high] = [KINDS[kindOf(from.value)], KINDS[kindOf(to.value)]];
  const message =
    low === high
      ? "This is below from, so no row would be shared. Swap or correct the two."
      : `This is ${high}, and from is ${low}. Write both ends alike.`;
  return { path: ["to"], message };
}

/** For each column, some `values` or a mapping of limits. */
export function whereOf(values: z.ZodType<string[]>): z.ZodType<Where> {
  // A union would report a fault as a mismatch of both forms, and not at its own line.
  const criterion = z.unknown().transform((written, context): Criterion => {
    const isMapping = typeof written === "object" && written !== null && !Array.isArray(written);
    const { data, error } = (isMapping ? limitsSchema : values).safeParse(written, {
      error: advice,
      reportInput: true,
    });
    context.issues.push(...((error?.issues ?? []) as z.core.$ZodRawIssue[]));
    return data ?? z.NEVER;
  });
  // A record skips the key `__proto__`, which here would share the rows that it was meant to hold back.
  return z
    .unknown()
    .refine((written) => !membersOf(written).has("__proto__"), "Rows can't be chosen by __proto__. Use another column.")
    .pipe(z.record(z.string(), criterion));
}

/** A `where` whose dates and windows follow a transfer's clock. */
export function whereInTimezone(where: Where, timezone: string | undefined): Where {
  return Object.fromEntries(
    Object.entries(where).map(([name, one]) => [name, isValues(one) || "all" in one ? one : inTimezone(one, timezone)]),
  );
}
