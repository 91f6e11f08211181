import { HOUR } from "./duration.js";
import { QUARTER_HOUR } from "./slices.js";

/** No time zone's offset from UTC is larger. */
const WIDEST_OFFSET = 15 * HOUR;

/** A time zone's clock. A wall-clock time is given as the instant at which a clock in UTC shows it. */
export class WallClock {
  readonly zone: string;
  readonly #offsets = new Map<number, number>();
  #format: Intl.DateTimeFormat | undefined;

  constructor(zone: string) {
    this.zone = zone;
  }

  wallAt(instant: number): number {
    if (this.zone === "UTC") return instant;
    const quarter = Math.floor(instant / QUARTER_HOUR) * QUARTER_HOUR;
    const offset = this.#offsets.get(quarter) ?? this.#offsetAt(quarter);
    this.#offsets.set(quarter, offset);
    return instant + offset;
  }

  /**
   * The first instant at which the clock shows `wall`. For a time that the clock skips, the first at which it shows a
   * later one.
   */
  instantOf(wall: number): number {
    let instant = wall - WIDEST_OFFSET;
    while (this.wallAt(instant) < wall) instant += QUARTER_HOUR;
    return instant;
  }

  /**
   * The first instant at which the clock shows a time that is `length` on from the latest it has shown by `instant`. It
   * never goes back as `instant` goes on.
   */
  moved(instant: number, length: number): number {
    const quarter = Math.floor(instant / QUARTER_HOUR) * QUARTER_HOUR;
    const earlier = [0, 1, 2, 3].map((back) => this.wallAt(quarter - back * QUARTER_HOUR - 1));
    const wall = Math.max(this.wallAt(instant), ...earlier) + length;
    const start = Math.floor(wall / QUARTER_HOUR) * QUARTER_HOUR;
    const first = this.instantOf(start);
    return this.wallAt(first) === start ? first + (wall - start) : first;
  }

  #offsetAt(instant: number): number {
    this.#format ??= new Intl.DateTimeFormat("en-US", { timeZone: this.zone, timeZoneName: "longOffset" });
    const [, sign, ...parts] = /GMT([+-])(\d\d):(\d\d)(?::(\d\d))?/.exec(this.#format.format(instant)) ?? [];
    const [hours = 0, minutes = 0, seconds = 0] = parts.map((part) => Number(part ?? 0));
    return (sign === "-" ? -1 : 1) * ((hours * 60 + minutes) * 60 + seconds) * 1000;
  }
}
