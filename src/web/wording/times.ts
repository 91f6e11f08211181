import { DAY, HOUR, MINUTE } from "../../domain/duration.js";

const RELATIVE = new Intl.RelativeTimeFormat("en-US", { style: "short" });
const ABSOLUTE = new Intl.DateTimeFormat("en-US", {
  year: "numeric",
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  hourCycle: "h23",
  timeZoneName: "short",
});

/** In the reader's time zone, which it names. */
export function absoluteTime(iso: string): string {
  return ABSOLUTE.format(new Date(iso));
}

export function clockTime(iso: string): string {
  return new Date(iso).toLocaleTimeString("en-US", { hourCycle: "h23" });
}

export function relativeTime(iso: string, now: number): string {
  const ahead = Date.parse(iso) - now;
  const distance = Math.abs(ahead);
  if (distance < MINUTE) return ahead > 5000 ? "in under a minute" : "just now";
  const [size, unit] =
    distance < HOUR
      ? ([MINUTE, "minute"] as const)
      : distance < DAY
        ? ([HOUR, "hour"] as const)
        : ([DAY, "day"] as const);
  return RELATIVE.format(Math.round(ahead / size), unit).replace(".", "");
}

/** For a `datetime-local` field, which shows the reader's time zone. Rounded up, so that it is never too early. */
export function localField(iso: string): string {
  const instant = new Date(Math.ceil(Date.parse(iso) / MINUTE) * MINUTE);
  return new Date(instant.getTime() - instant.getTimezoneOffset() * MINUTE).toISOString().slice(0, 16);
}
