import { MINUTE } from "./duration.js";

/** Every zone's offset is a multiple of this, so a day never ends inside one. */
const QUARTER_HOUR = 15 * MINUTE;

/** Gives the `YYYY-MM-DD` of an instant in a time zone. */
export function dayIn(timeZone: string): (instant: number) => string {
  const days = new Map<number, string>();
  let format: Intl.DateTimeFormat | undefined;
  return (instant) => {
    const quarter = Math.floor(instant / QUARTER_HOUR);
    let day = days.get(quarter);
    if (day === undefined) {
      format ??= new Intl.DateTimeFormat("en-US", { timeZone, year: "numeric", month: "2-digit", day: "2-digit" });
      const parts = Object.fromEntries(format.formatToParts(instant).map(({ type, value }) => [type, value]));
      day = `${parts.year}-${parts.month}-${parts.day}`;
      days.set(quarter, day);
    }
    return day;
  };
}
