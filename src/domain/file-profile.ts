// A file's rows are typed as they are read, and the types depend on the entity and on the files that are read with it.
// These rules say when another entity, or a later backfill, can use the archived rows and get what reading would give.
import { type Readings, readingUnder } from "./conventions.js";
import { hasName } from "./entitlement.js";
import type { LogMark } from "./log-order.js";
import { columnNamed } from "./schema.js";
import { type Column, type ColumnType, isShaped } from "./type-model.js";
import { sqlType } from "./type-sql.js";
import { widen } from "./type-widening.js";

/** Something a user should know about a file that was read. Notes on one `topic` make one warning. */
export interface FileNote {
  readonly topic: string;
  /** Sentences that end with the next step. */
  readonly text: string;
  /** As in `ProfiledColumn`. */
  readonly improvement?: string;
  /** The file was read so only for an older reader's table, and its rows suit no other. */
  readonly isForOlderReader?: true;
  /** Set if the note is that the file's columns change partway through it. */
  readonly replaced?: Replacement;
}

/** Columns that go, and others that come in the same step. */
export interface Replacement {
  readonly gone: readonly string[];
  readonly come: readonly string[];
}

/** A field that a JSON file's records have up to some line, and another that they have only from there on. */
export interface FieldChange {
  readonly gone: string;
  readonly come: string;
  readonly line: number;
  /** How many records have each. */
  readonly before: number;
  readonly after: number;
}

/** What the order of a file's records shows. */
export interface RecordOrder {
  readonly fieldChanges?: readonly FieldChange[];
  /** For change events: those that show whether their log has started again. */
  readonly logMarks?: readonly LogMark[];
}

/** What reading has found out about one file by itself. The state stores it, so a field is never renamed. */
export interface FileProfile extends RecordOrder {
  /** Absent for a file without data. */
  readonly format?: "csv" | "json" | "parquet" | "avro" | "xlsx";
  /** Every column of the file, archived or not. */
  readonly columns: readonly ProfiledColumn[];
  readonly notes: readonly FileNote[];
  /** For a CSV file without a header: how many fields its rows have. */
  readonly headerlessWidth?: number;
}

/** A column, with the type that its own values give it. */
export interface ProfiledColumn extends Column {
  /** Why the column has no better type. */
  readonly note?: FileNote;
  /** For a column that is text by itself: the types that other files' conventions would give it. */
  readonly readings?: Readings;
  /** Whether the column was read as one that identifies rows. Absent if it has this type either way. */
  readonly identifies?: boolean;
  /** The table had the column as doubles, which lets long decimals be read as doubles. */
  readonly heldAsDouble?: true;
  /**
   * Set if an older reader missed the column or its type. It says what a backfill would give that reader's table, and
   * quotes no data.
   */
  readonly improvement?: string;
  /** The file doesn't store the column: a folder's name or the footer implies it. The first reader gave no such column. */
  readonly isImplied?: true;
  /** Another type that holds the values exactly. The column takes it to stay as the table has it: see `settleColumns`. */
  readonly alsoAs?: ColumnType;
}

/** What an entity asks of a file's columns. */
export interface Typing {
  /** The table's columns so far. */
  readonly held: readonly Column[];
  readonly identifying: readonly string[];
  /** An earlier release decided the table's columns, and they stay as they are until a backfill. */
  readonly hasOlderReader?: boolean;
}

/** The column as reading under `typing` would profile it. Undefined if only reading can tell. */
export function profiledUnder(
  column: ProfiledColumn,
  { format }: FileProfile,
  { held, identifying }: Typing,
): ProfiledColumn | undefined {
  const heldType = columnNamed(held, column.name)?.type;
  if ((declaresTypes(format) && !column.isImplied) || heldType?.kind === "text") return column;
  const { spelling, ...type } = column.type;
  const mayBeDouble = type.kind === "float" || type.kind === "text" || isShaped(type);
  if (mayBeDouble && hasDouble(heldType) !== (column.heldAsDouble === true)) return undefined;
  if (column.identifies === undefined || column.identifies === hasName(identifying, column.name)) return column;
  return spelling === undefined ? undefined : { ...column, type };
}

/** Whether files of a format have a schema, so that no type is inferred from how a value is spelled. */
export function declaresTypes(format: FileProfile["format"]): boolean {
  return format === "parquet" || format === "avro";
}

export function hasDouble(type: ColumnType | undefined): boolean {
  if (type?.kind === "list") return hasDouble(type.element);
  return type?.kind === "struct" ? type.fields.some((field) => hasDouble(field.type)) : type?.kind === "float";
}

/** Whether casting a file's values from their `stored` type gives what reading them as `wanted` would. */
export function isCastable({ type: own, readings }: ProfiledColumn, stored: ColumnType, wanted: ColumnType): boolean {
  if (readingUnder(readings, stored.conventions) !== readingUnder(readings, wanted.conventions)) return false;
  if (own.kind === "unknown" || isAtLeast(wanted, stored)) return true;
  // Another file of the segment has widened the type. A number or a time can be narrowed again, exactly.
  return !isShaped(stored) && stored.kind !== "float" && widen(stored, wanted) !== undefined;
}

/** Whether `type` holds every value of `other`, so that a plain CAST converts them. */
export function isAtLeast(type: ColumnType, other: ColumnType): boolean {
  const wider = widen(type, other);
  return wider?.kind === type.kind && sqlType(wider) === sqlType(type);
}
