import { EVENT_OP, LOG_POSITION } from "../../../domain/change-events.js";
import { nameUnder } from "../../../domain/column-renames.js";
import { namesMissing } from "../../../domain/entitlement.js";
import type { FileNote } from "../../../domain/file-profile.js";
import { listed, quoted } from "../../../domain/phrases.js";
import { foldName } from "../../../domain/type-model.js";
import { excerpt } from "../bad-file.js";
import { type JsonObject, type JsonValue, objectAt, textAt, writeJson } from "../json/json-tree.js";
import type { ScanTarget } from "../scanner.js";
import { BadEvent } from "./bad-event.js";
import type { FieldReader } from "./connect-schema.js";
import type { EventColumns } from "./event-columns.js";
import { LogMarks } from "./log-marks.js";
import { type LogPlace, logPlace } from "./log-position.js";
import { isUnavailable, PLACEHOLDER } from "./unavailable.js";

const UNPLACED_READS: FileNote = {
  topic: "unplaced reads",
  text: "Some of its snapshot's rows have no log position, so they come before every change in the log.",
};

/** Turns one file's change events into the rows that a `merge` applies. */
export class EventRows {
  readonly notes = new Set<FileNote>();
  readonly log = new LogMarks();
  readonly #target: ScanTarget;
  readonly #restarts: readonly number[];
  readonly #columns: EventColumns;
  #table: string | undefined;
  /** The columns of the last row that wasn't a delete. */
  #names: readonly string[] | undefined;

  constructor(target: ScanTarget, columns: EventColumns) {
    this.#target = target;
    this.#columns = columns;
    this.#restarts = (target.options.logRestarts ?? []).map(Date.parse).sort((a, b) => a - b);
  }

  get hasOnlyDeletes(): boolean {
    return this.#names === undefined;
  }

  /** An event's rows, in order. `readers` are those of its schema, if it has one. */
  of(event: JsonObject, readers: ReadonlyMap<string, FieldReader> | undefined, line: number): JsonObject[] {
    const [op, source] = [textAt(event, "op"), objectAt(event, "source")];
    if (op === "m" || (op === undefined && isBookkeeping(event))) return [];
    if (op === undefined || !source) {
      throw new BadEvent(
        `the record is no Debezium change event: it has ${listed([...event.keys()]) || "no keys"}, and needs "op" and "source"`,
        "If the events were flattened, read them as JSON, with a `cursor` and `deleteFlags`.",
      );
    }
    const { position, upTo, mark } = this.#placeOf(event, source, op, line);
    const { truncatedAt } = this.#target.options;
    // An event of a new log may be below the truncate's position too, and mustn't be left out unnoticed.
    if (mark) this.log.add(mark);
    if (truncatedAt !== undefined && upTo <= truncatedAt) return [];
    this.#requireOneTable(source);
    const decoded = (image: JsonObject, kind: string): JsonObject =>
      this.#columns.decode(image, readers, textAt(source, "connector")).set(EVENT_OP, kind).set(LOG_POSITION, position);

    const before = objectAt(event, "before");
    if (op === "d") return [decoded(this.#keyOf(before, "delete"), op)];
    const after = this.#completed(rowImage(event, op, position), before);
    this.#noteColumns([...after.keys()]);
    const hasNewKey = op === "u" && before !== undefined && this.#differInKey(before, after);
    return [...(hasNewKey ? [decoded(this.#keyOf(before, "update"), "d")] : []), decoded(after, op)];
  }

  #placeOf(event: JsonObject, source: JsonObject, op: string, line: number): LogPlace {
    // MySQL's connector once wrote a snapshot's rows as creates.
    const isSnapshot =
      op === "r" || (op === "c" && /^"?(true|first|last)/.test(writeJson(source.get("snapshot") ?? null)));
    const place = logPlace({ event, source, isRead: isSnapshot, line }, this.#restarts);
    if (place?.isKnown) return place;
    // Such a row is known to be from after a truncate only if a restart of the log puts it there.
    if (place && place.upTo > (this.#target.options.truncatedAt ?? "")) {
      this.notes.add(UNPLACED_READS);
      return place;
    }
    throw new BadEvent(
      "the event's `source` has no log position, so its order is unknown",
      "Send the whole `source` of the connector for PostgreSQL, MySQL, MariaDB, SQL Server, Db2 or Oracle.",
    );
  }

  #requireOneTable(source: JsonObject): void {
    const table = ["db", "schema", "table"].flatMap((key) => textAt(source, key) ?? []).join(".");
    this.#table ??= table;
    if (table === this.#table) return;
    throw new BadEvent(
      `the event is for the table ${quoted(table)}, and earlier ones are for ${quoted(this.#table)}`,
      "Write each table's events to files of their own, and give each table an entity.",
    );
  }

  /** A row with only the key of `before`. Its other values may be stand-ins, such as 0 for a column that can't be NULL. */
  #keyOf(before: JsonObject | undefined, kind: string): JsonObject {
    const row: JsonObject = new Map([...(before ?? [])].filter(([name]) => this.#isKey(name)));
    const sent = [...row].filter(([, value]) => value !== null && !isUnavailable(value)).map(([name]) => name);
    const renamed = (name: string): string => nameUnder(this.#target.rename ?? {}, name);
    const [lacked] = namesMissing(this.#target.keys?.map(renamed) ?? [], sent.map(renamed));
    if (before && lacked === undefined) return row;
    throw new BadEvent(
      `the ${kind}'s \`before\` has no value for its key, so nothing says which row goes`,
      "Set `primaryKeys` to the table's own key, or have the database log whole rows, as `REPLICA IDENTITY FULL` does.",
      lacked,
    );
  }

  /** A key that is NULL in `before` wasn't logged, which says that it didn't change. */
  #differInKey(before: JsonObject, after: JsonObject): boolean {
    const differs = (name: string, old: JsonValue): boolean => writeJson(old) !== writeJson(after.get(name) ?? null);
    return [...before].some(([name, old]) => this.#isKey(name) && old !== null && differs(name, old));
  }

  #isKey(name: string): boolean {
    return this.#columns.keys.has(foldName(name));
  }

  /** `after`, with each value that Debezium couldn't send taken from `before`. */
  #completed(after: JsonObject, before: JsonObject | undefined): JsonObject {
    for (const [name, value] of after) {
      if (!isUnavailable(value)) continue;
      const old = before?.get(name) ?? null;
      if (old !== null && !isUnavailable(old)) after.set(name, old);
      else if (this.#target.options.nullValues?.includes(PLACEHOLDER)) after.set(name, null);
      else {
        throw new BadEvent(
          "the event has Debezium's placeholder for a large value that the log lacks",
          "Have the database log whole rows, as `REPLICA IDENTITY FULL` does, or use Debezium's `ReselectColumnsPostProcessor`. " +
            `To deliver NULL for such values, add \`${PLACEHOLDER}\` to \`fileOptions.nullValues\`.`,
          name,
        );
      }
    }
    return after;
  }

  #noteColumns(names: readonly string[]): void {
    const earlier = this.#names ?? names;
    this.#names = names;
    if (names.length === earlier.length && names.every((name, at) => name === earlier[at])) return;
    const replaced = { gone: namesMissing(earlier, names), come: namesMissing(names, earlier) };
    if (replaced.gone.length === 0 || replaced.come.length === 0) return;
    const text = `Its later events lack ${listed(replaced.gone)}, and have ${listed(replaced.come)}. Each row has NULL in the columns that its event lacks.`;
    if (![...this.notes].some((note) => note.text === text)) this.notes.add({ topic: text, text, replaced });
  }
}

/** The row after an insert, an update or a snapshot's read. It fails for any other event. */
function rowImage(event: JsonObject, op: string, position: string): JsonObject {
  if (op === "t") {
    throw new BadEvent(
      "the event truncates the table, which no sync does",
      `To drop the rows from before it, set \`fileOptions.truncatedAt\` to ${position}, and run a full backfill.`,
    );
  }
  if (!["r", "c", "u"].includes(op))
    throw new BadEvent(`the event's \`op\` is ${excerpt(op)}, not r, c, u, d, t or m`, "Correct the event.");
  const after = objectAt(event, "after");
  if (after) return after;
  throw new BadEvent("the event has no row in `after`", "Correct the event, or leave the file out with `globs`.");
}

/** Whether a record is a heartbeat, the start or end of a transaction, or a change of schema. */
function isBookkeeping(record: JsonObject): boolean {
  const isHeartbeat = record.size === 1 && record.has("ts_ms");
  const isBoundary = record.has("event_count") && ["BEGIN", "END"].includes(textAt(record, "status") ?? "");
  return isHeartbeat || isBoundary || (record.has("ddl") && record.has("source"));
}
