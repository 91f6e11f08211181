// A `last` in `where` is a rolling *window*. Definitions and terms hold only its length, so they never change as it moves.

import { type Criterion, isCriterionWithin, isWindow, joinParts, type Limits, partsOf, windowAt } from "./criteria.js";
import { criterionOf, type Where } from "./entitlement.js";

/** The windows of a `where`, each with its column's name. */
export function windowsOf(where: Where): (readonly [string, Limits])[] {
  return Object.entries(where).flatMap(([name, criterion]) =>
    partsOf(criterion)
      .filter(isWindow)
      .map((window) => [name, window] as const),
  );
}

export function hasWindow(where: Where): boolean {
  return windowsOf(where).length > 0;
}

/** A `where` that admits at least what this one does at any time. */
export function withoutWindows(where: Where): Where {
  return replacingWindows(where, () => []);
}

/** The part of a `where` that moves. */
export function onlyWindows(where: Where): Where {
  return changed(where, (criterion) => joinParts(partsOf(criterion).filter(isWindow)));
}

/**
 * A `where` that admits the same rows at the instant `at`, and from then on lets them age no faster than `current` does.
 * A window that `current` has lengthened or dropped stays where it is.
 */
export function withWindowsOf(where: Where, current: Where, at: number): Where {
  return replacingWindows(where, (window, name) => {
    const kept = partsOf(criterionOf(current, name) ?? []).filter(isWindow);
    if (kept.some((one) => isCriterionWithin(one, window))) return [window];
    return [windowAt(window, at), ...kept.filter((one) => isCriterionWithin(window, one))];
  });
}

function replacingWindows(where: Where, replace: (window: Limits, name: string) => Limits[]): Where {
  if (!hasWindow(where)) return where;
  return changed(where, (criterion, name) =>
    joinParts(partsOf(criterion).flatMap((part) => (isWindow(part) ? replace(part, name) : [part]))),
  );
}

function changed(where: Where, change: (criterion: Criterion, name: string) => Criterion | undefined): Where {
  return Object.fromEntries(
    Object.entries(where).flatMap(([name, criterion]) => {
      const own = change(criterion, name);
      return own ? [[name, own]] : [];
    }),
  );
}
