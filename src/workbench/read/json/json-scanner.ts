import { hasDateFormat } from "../../../domain/file-options.js";
import { foldName, TEXT } from "../../../domain/type-model.js";
import { BadFileError, type FilePosition } from "../bad-file.js";
import { distinctNames } from "../column-names.js";
import { MAX_COLUMNS, MAX_RECORD_BYTES, recordTooLong, tooManyColumns } from "../limits.js";
import type { ScannedColumn, Scanner, ScanResult, ScanTarget } from "../scanner.js";
import { EMPTY, ESCAPE, SEPARATOR } from "../spool-format.js";
import { columnNote } from "../values/column-notes.js";
import { withOneSpelling } from "../values/identifying.js";
import { inferType } from "../values/inferred-type.js";
import type { ColumnProfile } from "../values/profile.js";
import { Byte, Malformed } from "./cursor.js";
import { fieldChanges } from "./field-changes.js";
import type { KeySlots } from "./key-slots.js";
import { RecordStream } from "./record-stream.js";
import { JsonShape, KeyCache } from "./shape.js";

/** One key of the records, with its value in the record being read. */
interface RecordField {
  readonly key: string;
  readonly slot: number;
  readonly shape: JsonShape;
  /** The column's type is set to JSON, so its strings keep their quotes. */
  readonly verbatim: boolean;
  /** The serial number of the last record that had this key. */
  seenIn: number;
  /** Which rows have this key, as in `FieldSpan`. */
  readonly first: number;
  readonly firstLine: number;
  last: number;
  count: number;
  /** The value's text is `bytes` from `start` to `end`. NULL has no bytes. */
  bytes: Buffer | undefined;
  start: number;
  end: number;
}

/** Reads a row from each JSON object. */
export class JsonScanner extends RecordStream implements Scanner {
  readonly #target: ScanTarget;
  readonly #keySlots: KeySlots;
  /** Whether keys that differ only by case or surrounding space are different columns. */
  readonly #exactKeys: boolean;
  readonly #keys = new KeyCache<RecordField>();
  readonly #cells = new Map<string, RecordField>();
  readonly #bySlot: (RecordField | undefined)[] = [];
  #rows = 0;
  #serial = 0;
  #current: RecordField | undefined;
  #keysClashed = false;

  constructor(target: ScanTarget, keySlots: KeySlots, exactKeys = false) {
    super(target.options.skipRows);
    this.#target = target;
    this.#keySlots = keySlots;
    this.#exactKeys = exactKeys;
  }

  /** Of each key so far, in the order in which they came. */
  get profiles(): ColumnProfile[] {
    return [...this.#cells.values()].map(({ shape }) => shape.scalars);
  }

  finish(): ScanResult {
    const cells = [...this.#cells.values()];
    const names = distinctNames(cells.map(({ key }) => key));
    const columns = cells.map((cell, at) =>
      withOneSpelling(scannedColumn(names[at] as string, cell, this.#target), cell.shape.scalars),
    );
    return {
      rows: this.#rows,
      columns,
      spoolGroup: this.#keySlots.spoolGroup,
      width: this.#bySlot.length,
      isRagged: true,
      notes: [],
      fieldChanges: fieldChanges(
        cells.map((cell, at) => ({ ...cell, name: names[at] as string })),
        this.#rows,
      ),
    };
  }

  retry(): Scanner | undefined {
    return this.#keysClashed && !this.#exactKeys ? new JsonScanner(this.#target, this.#keySlots, true) : undefined;
  }

  protected position(): FilePosition {
    return { key: this.#target.key, line: this.line, column: this.#current?.key };
  }

  protected record(byte: number): void {
    if (byte !== Byte.openObject) throw new Malformed("an object for each row");
    const { cursor } = this;
    const start = cursor.at;
    const serial = ++this.#serial;
    let position = 0;
    for (let more = cursor.enter(Byte.closeObject); more; more = cursor.more(Byte.closeObject)) {
      const cell = this.#cell(position++);
      this.#current = cell;
      if (cell.seenIn === serial) {
        this.#keysClashed = true;
        const place = { key: this.#target.key, line: cursor.line, column: cell.key };
        throw new BadFileError(place, "the record has this key twice", "Remove or rename one of them.");
      }
      cell.seenIn = serial;
      cursor.colon();
      this.#readValue(cell);
      this.#current = undefined;
    }
    if (cursor.at - start > MAX_RECORD_BYTES) throw recordTooLong({ key: this.#target.key, line: this.line });
    this.#writeRow(serial, cursor.at - start);
  }

  #cell(position: number): RecordField {
    const { cursor } = this;
    const start = cursor.key();
    const cached = this.#keys.get(position, cursor.input, start, cursor.at - 1);
    if (cached) return cached;
    const key = cursor.text(start);
    const identity = this.#exactKeys ? key : foldName(key);
    let cell = this.#cells.get(identity);
    if (!cell) {
      if (this.#cells.size === MAX_COLUMNS) throw tooManyColumns({ key: this.#target.key, line: cursor.line });
      const slot = this.#keySlots.slotOf(identity);
      const verbatim = this.#target.asked.get(foldName(key))?.kind === "json";
      const shape = new JsonShape(undefined, this.#target.identifying.has(foldName(key)));
      cell = {
        key,
        slot,
        shape,
        verbatim,
        seenIn: 0,
        first: this.#rows + 1,
        last: 0,
        firstLine: this.line,
        count: 0,
        bytes: undefined,
        start: 0,
        end: 0,
      };
      this.#cells.set(identity, cell);
      this.#bySlot[slot] = cell;
    }
    this.#keys.set(position, cursor.input.subarray(start, cursor.at - 1), cell);
    return cell;
  }

  #readValue(cell: RecordField): void {
    const { cursor } = this;
    const start = cursor.at;
    if (cursor.input[start] !== Byte.quote) {
      cell.bytes = cursor.value(cell.shape, 0) === "null" ? undefined : cursor.input;
      cell.start = start;
      cell.end = cursor.at;
      return;
    }
    cursor.string();
    if (this.#target.options.nullValues?.includes(cursor.text(start + 1))) {
      cell.bytes = undefined;
      return;
    }
    cursor.addString(cell.shape, start + 1);
    const decoded = cursor.unescaped === undefined || cell.verbatim ? undefined : Buffer.from(cursor.unescaped);
    const quote = cell.verbatim ? 0 : 1;
    cell.bytes = decoded ?? cursor.input;
    cell.start = decoded ? 0 : start + quote;
    cell.end = decoded ? decoded.length : cursor.at - quote;
  }

  #writeRow(serial: number, recordBytes: number): void {
    const { rows, id } = this.#target;
    rows.reserve(recordBytes);
    const out = rows.bytes;
    let at = rows.begin(id, ++this.#rows, this.line);
    for (const cell of this.#bySlot) {
      if (cell?.seenIn === serial) {
        cell.last = this.#rows;
        cell.count++;
        if (cell.bytes && cell.start === cell.end) {
          out[at++] = ESCAPE;
          out[at++] = EMPTY;
        }
        if (cell.bytes) at = rows.copy(at, cell.bytes, cell.start, cell.end);
      }
      out[at++] = SEPARATOR;
    }
    rows.accept(at - 1);
  }
}

function scannedColumn(name: string, { slot, shape }: RecordField, target: ScanTarget): ScannedColumn {
  const held = target.held.get(foldName(name));
  if (!shape.isNested) {
    const inference = inferType(shape.scalars, {
      heldAsDouble: held?.kind === "float",
      readsLocalDates: !hasDateFormat(target.options),
    });
    return { name, slot, inference, note: columnNote(name, shape.scalars, inference) };
  }
  // Scalars are spooled without their quotes, so a column that also has them is not JSON throughout.
  const type = shape.type(held) ?? (shape.scalars.shapes === 0 ? { kind: "json" } : TEXT);
  return { name, slot, inference: { type, notation: "plain" }, nested: shape };
}
