// What `where` asks of one column is a *criterion*. These functions compare and combine criteria without the data.

import { DAY, storedDuration } from "./duration.js";
import { quoted } from "./phrases.js";
import { clockOf, type Edge, type End, isAtOrBefore, kindOf, passesNot, plainSpelling } from "./where-values.js";

/** The values that a column may have, as text. */
export type Values = readonly string[];

/** A value must meet each of these that is set. NULL meets none. */
export interface Limits {
  readonly not?: Values;
  readonly from?: string;
  readonly to?: string;
  /** A rolling *window*: how old a date or a time may be, as a duration. */
  readonly last?: string;
  /** The transfer's, if a limit depends on it and it isn't UTC. */
  readonly timezone?: string;
}

/** No config has `all`. It is what remains of two criteria when neither is within the other. */
export type Criterion = Values | Limits | { readonly all: readonly (Values | Limits)[] };

const LIMITS = ["not", "from", "to", "last"] as const;

export function isValues(criterion: Criterion): criterion is Values {
  return Array.isArray(criterion);
}

/** The lists and the single limits that a criterion consists of. */
export function partsOf(criterion: Criterion): (Values | Limits)[] {
  if (isValues(criterion)) return [criterion];
  if ("all" in criterion) return criterion.all.flatMap(partsOf);
  return LIMITS.filter((name) => criterion[name] !== undefined).map((name) =>
    inTimezone({ [name]: criterion[name] }, criterion.timezone),
  );
}

/** The criterion that asks for all of some parts. Undefined for none. */
export function joinParts(parts: readonly (Values | Limits)[]): Criterion | undefined {
  if (parts.length <= 1) return parts[0];
  const joined: Limits = Object.assign({}, ...parts.filter((part) => !isValues(part)));
  const own = new Set(partsOf(joined).map((part) => JSON.stringify(part)));
  return parts.every((part) => own.has(JSON.stringify(part))) ? joined : { all: parts };
}

/** Limits with a transfer's time zone, if they depend on it. */
export function inTimezone(limits: Limits, timezone: string = "UTC"): Limits {
  const { not = [], from = "", to = "", last } = limits;
  const isOfTime = (): boolean => last !== undefined || [...not, from, to].some((one) => kindOf(one) === "time");
  return timezone !== "UTC" && isOfTime() ? { ...limits, timezone } : limits;
}

/** The list among a criterion's parts. */
export function valuesIn(criterion: Criterion): Values | undefined {
  return partsOf(criterion).find(isValues);
}

export function windowLength({ last = "" }: Limits): number {
  return storedDuration(last);
}

export function isWindow(part: Values | Limits): part is Limits & { readonly last: string } {
  return !isValues(part) && part.last !== undefined;
}

/** The range that a window is at an instant. */
export function windowAt(window: Limits, at: number): Limits {
  return inTimezone({ from: new Date(movedBy(window, at, -1)).toISOString() }, window.timezone);
}

/** An instant a window's length earlier or later. Whole days are those of its time zone, which may have 23 or 25 hours. */
export function movedBy(window: Limits, instant: number, direction: 1 | -1): number {
  const length = direction * windowLength(window);
  return window.timezone && length % DAY === 0 ? clockOf(window.timezone).moved(instant, length) : instant + length;
}

export function edgeOf(limits: Limits, end: End): Edge | undefined {
  const value = limits[end];
  return value === undefined ? undefined : { end, value, timezone: limits.timezone };
}

/** Whether `outer` admits every value that `inner` does, at any time. If that can't be told, it counts as not. */
export function isCriterionWithin(inner: Criterion, outer: Criterion): boolean {
  const own = partsOf(inner);
  return partsOf(outer).every((part) => own.some((one) => implies(one, part)));
}

function implies(inner: Values | Limits, outer: Values | Limits): boolean {
  if (isValues(inner)) return inner.every(certainlyAdmits(outer));
  if (isValues(outer)) return false;
  const isSameZone = inner.timezone === outer.timezone;
  if (outer.last !== undefined) return isWindow(inner) && isSameZone && windowLength(inner) <= windowLength(outer);
  if (outer.not) {
    const excluded = new Set(inner.not?.map(plainSpelling));
    return (isSameZone || !outer.not.some(isTime)) && outer.not.every((one) => excluded.has(plainSpelling(one)));
  }
  const end = outer.from === undefined ? "to" : "from";
  return isInside(edgeOf(inner, end), edgeOf(outer, end));
}

function isTime(value: string): boolean {
  return kindOf(value) === "time";
}

function isInside(edge: Edge | undefined, outer: Edge | undefined): boolean {
  return !!edge && !!outer && (outer.end === "from" ? isAtOrBefore(outer, edge) : isAtOrBefore(edge, outer));
}

/** Gives a test for the listed values that a part is certain to admit. */
function certainlyAdmits(part: Values | Limits): (value: string) => boolean {
  if (isValues(part)) {
    const listed = new Set(part);
    return (value) => listed.has(value);
  }
  if (part.not) return passesNot(part.not);
  const edge = edgeOf(part, "from") ?? edgeOf(part, "to");
  return (value) => isInside(edge && { ...edge, value }, edge);
}

/** The criterion for the values that both admit. Where they say the same, `b`'s spelling and order are kept. */
export function bothCriteria(a: Criterion, b: Criterion): Criterion {
  if (isCriterionWithin(b, a)) return b;
  const parts: (Values | Limits)[] = [];
  for (const part of [...partsOf(b), ...partsOf(a)]) {
    if (parts.some((one) => implies(one, part))) continue;
    const joined = parts.reduce((own, one) => joinedPair(one, own) ?? own, part);
    parts.splice(0, parts.length, ...parts.filter((one) => !implies(joined, one)), joined);
  }
  return joinParts(parts) ?? b;
}

/** Two lists as one, or two `not`s. */
function joinedPair(first: Values | Limits, second: Values | Limits): Values | Limits | undefined {
  if (isValues(first) || isValues(second))
    return isValues(first) && isValues(second) ? first.filter(certainlyAdmits(second)) : undefined;
  if (!first.not || !second.not || first.timezone !== second.timezone) return undefined;
  return { ...first, not: [...new Set([...first.not, ...second.not])] };
}

/** A criterion that admits all that any of several does. Undefined if they have nothing in common. */
export function eitherCriterion(criteria: readonly Criterion[]): Criterion | undefined {
  if (criteria.every(isValues)) return [...new Set(criteria.flat())];
  const common = criteria.flatMap(partsOf).filter((part) => criteria.every((one) => isCriterionWithin(one, part)));
  return common.length > 0 ? (common as Criterion[]).reduce(bothCriteria) : undefined;
}

/** The same for two criteria that differ only in how they are written. A list stays a list, so fingerprints last. */
export function canonicalCriterion(criterion: Criterion): unknown {
  const asSet = (values: Values): string[] => [...new Set(values)].sort();
  if (isValues(criterion)) return asSet(criterion);
  if ("all" in criterion) return { all: criterion.all.map(canonicalCriterion) };
  const { not, last } = criterion;
  return { ...criterion, not: not && asSet(not.map(plainSpelling)), last: last && windowLength(criterion) };
}

/** Words that follow "the column is", such as `at least "5" and at most "9"`. */
export function describeCriterion(criterion: Criterion): string {
  const all = (values: Values): string => values.map(quoted).join(", ");
  const describe = (part: Values | Limits): string => {
    if (isValues(part)) return all(part);
    const { not, from, to = "", last, timezone } = part;
    const zone = timezone ? ` (${timezone})` : "";
    if (not) return `not ${all(not)}${zone}`;
    if (last !== undefined) return `within the last ${last}${zone}`;
    return from === undefined ? `at most ${quoted(to)}${zone}` : `at least ${quoted(from)}${zone}`;
  };
  return partsOf(criterion).map(describe).join(" and ");
}
