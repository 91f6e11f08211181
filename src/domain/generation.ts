import type { Column } from "./column-type.js";
import type { Definition } from "./definition.js";

/**
 * - `snapshot`: what a file share's unfinished backfill is replacing. It becomes `previous` on publication.
 * - `discarded`: of no more use, but the private place may still hold some of it.
 */
export type GenerationStatus = "shadow" | "live" | "previous" | "snapshot" | "discarded";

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
  /** A table's rows. */
  readonly rows: number;
  /** The last commit to the share that this state knows of. */
  readonly mark: string | null;
  readonly createdAt: number;
  readonly publishedAt: number | null;
  readonly retiredAt: number | null;
}

export function newGeneration(
  fields: Pick<Generation, "id" | "entity" | "place" | "status" | "definition" | "createdAt"> & Partial<Generation>,
): Generation {
  return { columns: [], rows: 0, mark: null, publishedAt: null, retiredAt: null, ...fields };
}
