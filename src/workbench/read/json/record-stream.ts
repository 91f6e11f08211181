import type { FilePosition } from "../bad-file.js";
import { Byte, JsonCursor, OUT_OF_INPUT } from "./cursor.js";
import { explainJsonFault } from "./faults.js";

/** Finds the records of a JSON file, which follow one another or are in an array, however they are split over lines. */
export abstract class RecordStream {
  line = 1;
  protected readonly cursor = new JsonCursor();
  readonly #skipRows: number;
  #place: "outside" | "arrayStart" | "afterRecord" | "afterComma" = "outside";

  constructor(skipRows: number = 0) {
    this.#skipRows = skipRows;
  }

  /** Gives the number of bytes consumed. A record that the input cuts off is read again by the next call. */
  scan(input: Buffer, final: boolean): number {
    const { cursor } = this;
    cursor.input = input;
    cursor.at = 0;
    cursor.line = this.line;
    let consumed = 0;
    try {
      for (;;) {
        const byte = cursor.peek();
        consumed = cursor.at;
        this.line = cursor.line;
        if (byte === undefined) break;
        this.#step(byte);
      }
      if (final && this.#place !== "outside") throw OUT_OF_INPUT;
    } catch (error) {
      if (error !== OUT_OF_INPUT || final) throw explainJsonFault(error, cursor, this.position());
    }
    return consumed;
  }

  /** Reads the record at the cursor, which starts with `byte`. */
  protected abstract record(byte: number): void;

  /** Where the record being read is, for an error. */
  protected abstract position(): FilePosition;

  #step(byte: number): void {
    const { cursor } = this;
    const place = this.#place;
    if (this.line <= this.#skipRows) {
      cursor.at++;
    } else if (place === "afterRecord") {
      this.#place = cursor.more(Byte.closeList) ? "afterComma" : "outside";
    } else if (place === "outside" ? byte === Byte.openList : place === "arrayStart" && byte === Byte.closeList) {
      cursor.at++;
      this.#place = place === "outside" ? "arrayStart" : "outside";
    } else {
      this.record(byte);
      if (place !== "outside") this.#place = "afterRecord";
    }
  }
}
