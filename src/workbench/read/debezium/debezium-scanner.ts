import { nameUnder } from "../../../domain/column-renames.js";
import { foldName, UNKNOWN } from "../../../domain/type-model.js";
import { BadFileError, type FilePosition } from "../bad-file.js";
import { Byte, Malformed } from "../json/cursor.js";
import { JsonScanner } from "../json/json-scanner.js";
import { type JsonObject, type JsonValue, objectAt, readJson, readObject, writeJson } from "../json/json-tree.js";
import type { KeySlots } from "../json/key-slots.js";
import { RecordStream } from "../json/record-stream.js";
import { MAX_RECORD_BYTES, recordTooLong } from "../limits.js";
import type { Scanner, ScanResult, ScanTarget } from "../scanner.js";
import { BadEvent } from "./bad-event.js";
import { type FieldReader, rowReaders } from "./connect-schema.js";
import { EventColumns } from "./event-columns.js";
import { EventRows } from "./event-rows.js";

const NULL_START = "n".charCodeAt(0);
const LINE_END = Buffer.from("\n");

/** A wrapper's schema. Each event repeats it, so the last one is kept, and known by its bytes. */
interface KnownSchema {
  readonly bytes: Buffer;
  readonly lines: number;
  readonly readers: ReadonlyMap<string, FieldReader> | undefined;
}

/** Reads Debezium's change events, and passes their rows on to a `JsonScanner`. */
export class DebeziumScanner extends RecordStream implements Scanner {
  readonly #target: ScanTarget;
  readonly #columns: EventColumns;
  readonly #events: EventRows;
  readonly #rows: JsonScanner;
  #schema: KnownSchema | undefined;

  constructor(target: ScanTarget, keySlots: KeySlots) {
    super(target.options.skipRows);
    this.#target = target;
    this.#columns = new EventColumns(target);
    this.#events = new EventRows(target, this.#columns);
    // A JSON column's value is in a string here, which must not keep its quotes as it does in a JSON file.
    const options = { ...target.options, skipRows: 0 };
    this.#rows = new JsonScanner({ ...target, options, asked: new Map() }, keySlots);
  }

  override scan(input: Buffer, final: boolean): number {
    try {
      // Only what follows it shows that a last `null` is complete.
      return Math.min(super.scan(final ? Buffer.concat([input, LINE_END]) : input, final), input.length);
    } catch (error) {
      if (!(error instanceof BadEvent)) throw error;
      throw new BadFileError({ ...this.position(), column: error.column }, error.message, error.nextStep);
    }
  }

  finish(): ScanResult {
    const scan = this.#rows.finish();
    const columns = this.#columns.typed(scan.columns);
    // A delete needs only its key, so a file of deletes isn't bad for lacking a column of `where`.
    const unsent = scan.rows > 0 && this.#events.hasOnlyDeletes ? (this.#target.filters ?? []) : [];
    const renamed = (name: string): string => foldName(nameUnder(this.#target.rename ?? {}, name));
    const sent = new Set(columns.map(({ name }) => renamed(name)));
    const lacked = [...new Map(unsent.map((name) => [renamed(name), name])).values()]
      .filter((name) => !sent.has(renamed(name)))
      .map((name) => ({ name, slot: 0, inference: { type: UNKNOWN, notation: "plain" as const } }));
    const notes = [...scan.notes, ...this.#events.notes, ...this.#columns.notes()];
    return {
      ...scan,
      columns: [...lacked, ...columns],
      notes,
      fieldChanges: undefined,
      logMarks: this.#events.log.marks,
    };
  }

  retry(): undefined {
    return undefined;
  }

  protected position(): FilePosition {
    return { key: this.#target.key, line: this.line };
  }

  protected record(byte: number): void {
    if (byte === Byte.openObject) this.#event();
    else this.#tombstone();
  }

  /** Steps past the `null` that follows a delete, by which Kafka compacts a topic. */
  #tombstone(): void {
    const { cursor } = this;
    if (cursor.input[cursor.at] === NULL_START && readJson(cursor) === null) return;
    throw new Malformed("a change event or null");
  }

  #event(): void {
    const { cursor } = this;
    const start = cursor.at;
    const record = readObject(cursor, (key) => (key === "schema" ? this.#readSchema() : readJson(cursor, 1)));
    if (cursor.at - start > MAX_RECORD_BYTES) throw recordTooLong({ key: this.#target.key, line: this.line });
    if (record.get("payload") === null) return;
    const event: JsonObject = objectAt(record, "payload") ?? record;
    for (const row of this.#events.of(event, record.has("schema") ? this.#schema?.readers : undefined, this.line)) {
      this.#rows.line = this.line;
      this.#rows.scan(Buffer.from(writeJson(row)), true);
    }
  }

  /** Reads the schema at the cursor into `#schema`. The record gets null in its place. */
  #readSchema(): JsonValue {
    const { cursor } = this;
    const { input, at, line } = cursor;
    const known = this.#schema;
    if (known?.bytes.equals(input.subarray(at, at + known.bytes.length))) {
      cursor.at += known.bytes.length;
      cursor.line += known.lines;
    } else {
      const readers = rowReaders(readJson(cursor, 1));
      this.#schema = { bytes: Buffer.from(input.subarray(at, cursor.at)), lines: cursor.line - line, readers };
    }
    return null;
  }
}
