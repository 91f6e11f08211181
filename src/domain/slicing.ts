import type { Bound, TimeHistogram } from "./bound.js";
import type { Span } from "./contents.js";
import { type DatePath, parseDatePath } from "./date-path.js";
import type { LedgerRecord } from "./ledger.js";
import { firstSlice, type Grain, grainOf, type Slice, type SliceRange, sliceAt, wallEnd, wallStart } from "./slices.js";
import type { Column } from "./type-model.js";
import { WallClock } from "./wall-clock.js";

/** The `partition` setting. */
export interface Partition {
  readonly path?: string;
  readonly column?: string;
  readonly by?: Grain;
}

const [EARLIEST, LATEST] = [wallStart("0001-01-02"), wallStart("9999-12-31")];

/** How an entity divides into slices. */
export class Slicing {
  readonly grain: Grain;
  readonly clock: WallClock;
  readonly #path: DatePath | undefined;
  readonly #location: string;

  /** `location` is the folder that keys are relative to. `partition.path` may match in it too. */
  constructor(partition: Partition | undefined, timezone: string, location: string) {
    this.#path = partition?.path === undefined ? undefined : parseDatePath(partition.path);
    this.#location = location;
    this.grain = partition?.by ?? this.#path?.grain ?? "day";
    this.clock = new WallClock(timezone);
  }

  at(instant: number, grain: Grain = this.grain): Slice {
    return sliceAt(this.clock.wallAt(instant), grain);
  }

  /** The `slice` that the ledger stores for a file when it is first delivered, from its modification time. */
  arrival(modified: number): Slice {
    return this.at(modified, this.grain === "hour" ? "hour" : "day");
  }

  /** A file's slice. Undefined if its key lacks the date that `partition.path` describes. */
  ofFile({ key, slice, modified }: Pick<LedgerRecord, "key" | "slice" | "modified">): Slice | undefined {
    if (this.#path) {
      const found = this.#path.read(key) ?? this.#path.read(this.#location + key);
      return found && firstSlice(found, this.grain);
    }
    if (grainOf(slice) === this.grain) return slice;
    // The ledger has only the day if slices weren't hourly then. Unless the file has been rewritten, its time gives the
    // hour.
    const latest = this.at(modified);
    return latest.startsWith(slice) ? latest : firstSlice(slice, this.grain);
  }

  /** Adds up a histogram by slice. Only a zoned timestamp column depends on the time zone. */
  count(histogram: TimeHistogram, column: Column): Map<Slice, number> {
    const counts = new Map<Slice, number>();
    for (const [quarter, rows] of histogram) {
      if (quarter < EARLIEST || quarter >= LATEST) continue;
      const slice = isZoned(column) ? this.at(quarter) : sliceAt(quarter, this.grain);
      counts.set(slice, (counts.get(slice) ?? 0) + rows);
    }
    return counts;
  }

  /** The lowest value of a date or timestamp column that is in a slice. */
  start(slice: Slice, column: Column): Bound {
    return this.#bound(wallStart(slice), column);
  }

  /** The lowest value of a date or timestamp column that is after a slice. */
  end(slice: Slice, column: Column): Bound {
    return this.#bound(wallEnd(slice), column);
  }

  /** The values of a date or timestamp column that are in a range. */
  span({ from, to }: SliceRange, column: Column): Span {
    return { from: this.start(from, column), below: this.end(to, column) };
  }

  /** The lowest value of a date or timestamp column that isn't before an instant. A date stands for its start. */
  boundAt(instant: number, column: Column): Bound {
    return column.type.kind === "date"
      ? this.end(this.at(instant, "day"), column)
      : this.#bound(this.clock.wallAt(instant), column);
  }

  /** False for an hour that the clocks skip. */
  exists(slice: Slice): boolean {
    return this.grain !== "hour" || this.at(this.clock.instantOf(wallStart(slice))) === slice;
  }

  #bound(wall: number, column: Column): Bound {
    const time = new Date(isZoned(column) ? this.clock.instantOf(wall) : wall).toISOString();
    const value = column.type.kind === "date" ? time.slice(0, 10) : time.slice(0, 19).replace("T", " ");
    return { column, value: isZoned(column) ? `${value}+00` : value };
  }
}

export function isZoned({ type }: Column): boolean {
  return type.kind === "timestamp" && type.zoned;
}
