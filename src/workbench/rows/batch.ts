import { type Definition, isKeyed } from "../../domain/definition.js";
import { filtersRows } from "../../domain/entitlement.js";
import { changesBetween } from "../../domain/schema.js";
import type { Column } from "../../domain/type-model.js";
import type { Batch, Match } from "../../ports/table-share.js";
import type { Workbench } from "../session/workbench.js";
import { parquet } from "../sql/sql.js";
import { admitted } from "./admission.js";
import { conformFiles } from "./conform.js";
import { rowsIn, save } from "./rows.js";
import { type Holdings, type MergeInput, pickWinners } from "./winners.js";

/** The table that a sync adds to. A backfill has none. */
export interface Existing {
  readonly columns: readonly Column[];
  readonly rows: number;
  held(keys: Match): Promise<Holdings>;
  /** Under `append`: selects the rows of the files that have been rewritten, and says how many those are. */
  readonly rewritten?: { readonly match: Match; readonly rows: number };
}

export interface BatchRequest {
  readonly definition: Definition;
  /** The table's columns afterwards. */
  readonly columns: readonly Column[];
  readonly incoming: Holdings;
  readonly read?: MergeInput["read"];
  readonly existing?: Existing;
}

export interface BuiltBatch {
  readonly batch: Batch;
  /** How many rows the table will have. */
  readonly rowsAfter: number;
  /**
   * How many rows a delete flag or `where` takes out: of the existing table's rows, or, for a shadow, of the winners.
   */
  readonly flagged: number;
  /** How many rows and tombstones the batch adds. */
  readonly written: number;
}

/**
 * Turns incoming rows into a batch, by the entity's loading pattern. Every table share gets its batches from here, in
 * syncs and backfills alike.
 */
export async function buildBatch(bench: Workbench, request: BatchRequest): Promise<BuiltBatch> {
  const { definition, columns, incoming, existing } = request;
  const schema = { columns, changes: changesBetween(existing?.columns ?? columns, columns) };
  const before = existing?.rows ?? 0;

  if (isKeyed(definition.pattern)) {
    const winners = await pickWinners(bench, {
      definition,
      columns,
      incoming,
      read: request.read,
      held: existing?.held,
    });
    const { remove, rows } = winners;
    const tombstones = winners.deleted > 0 ? [winners.tombstones] : [];
    return {
      batch: { ...schema, remove, insert: rows > 0 ? [winners.insert] : [], rows, tombstones },
      rowsAfter: before - winners.displaced + rows,
      flagged: existing ? winners.displacedByFlag : winners.deleted,
      written: rows + winners.deleted,
    };
  }

  // Without keys nothing is deleted, so a kept tombstone is a row like any other.
  const paths = [...incoming.rows, ...incoming.tombstones];
  const insert = filtersRows(definition)
    ? [(await save(bench, admitted(await rowsIn(bench, paths, columns), definition.where))).path]
    : await conformFiles(bench, paths, columns);
  const rows = insert.length > 0 ? await bench.count(parquet(insert)) : 0;
  const overwrite = definition.pattern === "overwrite";
  const remove = overwrite && existing ? "all" : existing?.rewritten?.match;
  return {
    batch: { ...schema, remove, insert, rows, tombstones: [] },
    rowsAfter: rows + (overwrite ? 0 : before - (existing?.rewritten?.rows ?? 0)),
    flagged: 0,
    written: rows,
  };
}
