import type { Bound, TimeHistogram } from "../domain/bound.js";
import type { Column } from "../domain/type-model.js";
import type { View } from "../domain/view.js";

export interface Description {
  /** Under the types that an extract gives them. */
  readonly columns: readonly Column[];
  /** Absent for a table, unless row security or a dynamic table's query chooses its rows. */
  readonly view?: View;
  /**
   * The tables and views of this database that it reads, at any depth, each as a location with its schema. They come from
   * the catalog or a parser.
   */
  readonly reads?: readonly string[];
}

export interface ExtractRequest {
  /** Some or all of what `describe` gave. */
  readonly columns: readonly Column[];
  /** Only the rows whose value is at least this, or NULL. */
  readonly from?: Bound;
  /** Only the rows whose value is less than this, and so not NULL. */
  readonly below?: Bound;
  /** Where Parquet may be written. */
  readonly folder: string;
}

export interface Extract {
  /** As asked for, except that where the source declares too little, such as no precision, the values decide. */
  readonly columns: readonly Column[];
  /** Parquet files, each with those columns in that order, stored as their `sqlType`. There may be none for no rows. */
  readonly parts: readonly string[];
  /** As the source counted them. */
  readonly rows: number;
}

/**
 * A database whose tables and views are read. A `name` is an entity's location, which `parseTableName` accepts.
 * It never writes there, and every method fails with a `FreshetError`.
 */
export interface TableSource {
  /** Looks afresh each time, and reads no rows. Fails with `notFound`. */
  describe(name: string): Promise<Description>;

  /** Reads one consistent snapshot, in bounded memory. Every value arrives exactly, or it fails naming the column. */
  extract(name: string, request: ExtractRequest): Promise<Extract>;

  /** A column's lowest value, spelled and ordered as a `Bound` is. Undefined when it has none. */
  lowest(name: string, column: Column): Promise<string | undefined>;

  /** `column` is as `describe` gave it. */
  histogram(name: string, column: Column): Promise<TimeHistogram>;

  /**
   * For a source whose place means something else on each machine, as a path does: a value that only those who have the
   * same database get.
   */
  identity?(): Promise<string | undefined>;

  close(): Promise<void>;
}
