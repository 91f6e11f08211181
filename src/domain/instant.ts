import { parseSlice } from "./slices.js";
import { WallClock } from "./wall-clock.js";

const TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d(?:\.\d+)?)?)? ?(Z|[+-]\d\d:?\d\d)?$/;

/** Reads a date, or a date and a time. One without an offset is read in `timezone`. */
export function parseInstant(text: string, timezone: string): number | undefined {
  const [, day = "", time = "00:00", seconds = "", offset] = TIME.exec(text.trim()) ?? [];
  const instant = parseSlice(day) ? Date.parse(`${day}T${time}${seconds}${offset ?? "Z"}`) : Number.NaN;
  if (Number.isNaN(instant)) return undefined;
  return offset ? instant : new WallClock(timezone).instantOf(instant);
}
