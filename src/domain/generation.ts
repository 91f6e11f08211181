import type { Definition } from "./definition.js";
import type { Column } from "./type-model.js";

/**
 * - `snapshot`: what a file share's unfinished backfill is replacing. It becomes `previous` on publication.
 * - `sliceShadow`: the slices that a range backfill has read, and not yet published.
 * - `displaced`: what one publication of slices took out of the live generation. `rollback` puts it back.
 * - `discarded`: of no more use, but the private place may still hold some of it.
 */
export type GenerationStatus = "shadow" | "live" | "previous" | "snapshot" | "sliceShadow" | "displaced" | "discarded";

/** The value is spelled as in a `Bound`. */
export interface ColumnValue {
  readonly column: string;
  readonly value: string;
}

/** How far a generation has read a table source. */
export interface Position {
  /** The highest value delivered. */
  readonly cursor?: ColumnValue;
  /** Of the rows that the next sync reads again. While it stays the same, the source has nothing new. */
  readonly digest?: string;
  /** Columns that some delivered rows lack, in the order in which they came. */
  readonly partial?: readonly string[];
  /** Stands for the view and the `columns` setting, as the last rows were read. */
  readonly values?: string;
  /** Rows up to here were delivered under other ones, and so may have other values than the source now gives. */
  readonly outdatedUpTo?: ColumnValue;
  /** Rows up to here had expired when a backfill carried them over. */
  readonly keptUpTo?: ColumnValue;
}

/** One full build of an entity, in one place. */
export interface Generation {
  readonly id: string;
  readonly entity: number;
  readonly place: string;
  readonly status: GenerationStatus;
  /** For the live generation, the baseline. */
  readonly definition: Definition;
  /** A table's columns, the added ones included. */
  readonly columns: readonly Column[];
  /** Those of them that runs need and `select` leaves out, and so that consumers don't get. */
  readonly withheld: readonly string[];
  /** A table's rows. */
  readonly rows: number;
  readonly position: Position;
  /** The last commit to the share that this state knows of. */
  readonly mark: string | null;
  readonly createdAt: number;
  readonly publishedAt: number | null;
  readonly retiredAt: number | null;
  /** The backfill that is filling it, or that took it out of use. */
  readonly backfill: string | null;
}

export function newGeneration(
  fields: Pick<Generation, "id" | "entity" | "place" | "status" | "definition" | "createdAt"> & Partial<Generation>,
): Generation {
  return {
    columns: [],
    withheld: [],
    rows: 0,
    position: {},
    mark: null,
    publishedAt: null,
    retiredAt: null,
    backfill: null,
    ...fields,
  };
}
