import { DAY, HOUR, MINUTE, SECOND } from "../../domain/duration.js";
import { counted } from "../../domain/phrases.js";
import { describeExtent, type Extent, isEmpty } from "../../domain/plan.js";

export function numberOf(count: number): string {
  return count.toLocaleString("en-US");
}

export function entitiesOf(count: number): string {
  return `${numberOf(count)} ${count === 1 ? "entity" : "entities"}`;
}

export function extentText(extent: Extent | null | undefined): string | null {
  return extent && !isEmpty(extent) ? describeExtent(extent) : null;
}

const UNITS = [
  [DAY, "day"],
  [HOUR, "hour"],
  [MINUTE, "minute"],
  [SECOND, "second"],
] as const;

/** A setting such as a TTL, in the largest unit that gives it exactly. */
export function periodOf(milliseconds: number): string {
  const [size, unit] = UNITS.find(([one]) => milliseconds % one === 0) ?? [SECOND, "second"];
  return counted(milliseconds / size, unit);
}

/** How long something took: `0.4 s`, `3 min 20 s`. */
export function elapsedOf(milliseconds: number): string {
  const whole = (size: number, within: number): number => Math.floor((milliseconds % within) / size);
  if (milliseconds < SECOND) return `${Math.round(milliseconds)} ms`;
  if (milliseconds < MINUTE) return `${(milliseconds / SECOND).toFixed(1)} s`;
  if (milliseconds < HOUR) return `${whole(MINUTE, HOUR)} min ${whole(SECOND, MINUTE)} s`;
  return `${Math.floor(milliseconds / HOUR)} h ${whole(MINUTE, HOUR)} min`;
}
