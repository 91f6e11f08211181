import { FreshetError } from "../../domain/errors.js";
import { quoted } from "../../domain/phrases.js";

/** Where in a file a fault is. Text files have lines, and Parquet has rows. */
export interface FilePosition {
  readonly key: string;
  readonly line?: number;
  readonly row?: number;
  readonly column?: string;
}

/** One file can't be read exactly. */
export class BadFileError extends FreshetError {
  readonly key: string;

  /** `problem` is a clause without its full stop. It may quote the file's data, so an alert gets only the place. */
  constructor(place: FilePosition, problem: string, nextStep: string, cause?: unknown) {
    super("badFile", `${placeName(place)}: ${problem}.`, nextStep, {
      cause,
      alertText: `${placeName(place)} can't be read exactly.`,
    });
    this.key = place.key;
  }
}

function placeName({ key, line, row, column }: FilePosition): string {
  const parts = [
    `File ${quoted(key)}`,
    line !== undefined && `line ${line}`,
    row !== undefined && `row ${row}`,
    column !== undefined && `column ${excerpt(column)}`,
  ];
  return parts.filter(Boolean).join(", ");
}

const EXCERPT_LENGTH = 80;

/** A value inside a message, cut short if it is long. */
export function excerpt(value: string): string {
  return quoted(value.length > EXCERPT_LENGTH ? `${value.slice(0, EXCERPT_LENGTH)}…` : value);
}
