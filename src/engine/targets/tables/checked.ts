import type { Change } from "../../../../state/intents.js";
import type { Impact } from "../../../domain/backfill.js";
import type { Entry } from "../../../domain/contents.js";
import type { Layout } from "../../../domain/retention.js";
import type { SliceState } from "../../../domain/slice-state.js";
import type { Batch, RowQuery } from "../../../ports/table-share.js";
import type { Rows } from "../../../workbench/rows/rows.js";
import type { Job } from "../../entity/job.js";
import type { Attempt } from "../../pipeline/attempt.js";
import type { NewGeneration, NoRows, TableRevision, TableUpdate } from "../../pipeline/rows.js";
import type { CheckedUpdate, PendingCommit } from "../../pipeline/target.js";
import type { ShownChange } from "./measure.js";
import type { ShareTable } from "./share-table.js";

/** What it takes to write to an entity's table in one attempt. */
export interface TableWrite {
  readonly job: Job;
  readonly table: ShareTable;
  readonly attempt: Attempt;
}

/** A `TableUpdate` with its winners picked and its size measured. Nothing has been written yet. */
export type CheckedRows = CheckedUpdate &
  Pick<TableUpdate, "damage"> &
  (StateOnly | LiveBatch | CheckedGeneration | CheckedRevision);

/** The table stays as it is. */
interface StateOnly extends Pick<NoRows, "abandons">, Pick<PendingCommit, "records" | "entries"> {
  readonly kind: "state";
  readonly change?: Change;
}

/** One batch for the live table. */
interface LiveBatch extends Pick<PendingCommit, "change" | "records" | "entries"> {
  readonly kind: "batch";
  /** How many rows come. The batch may also write again some that stay. */
  readonly added: number;
  /** Its rows have their withheld values. */
  readonly shown: ShownChange;
  readonly batch: Batch;
}

/** A whole new table. */
export interface CheckedGeneration {
  readonly kind: "generation";
  readonly update: NewGeneration;
  readonly layout: Layout;
  readonly entries: readonly Entry[];
  /** The rows that the new generation shows, and how many they are. */
  readonly rows: Rows;
  readonly count: number;
  readonly load: GenerationLoad;
}

/** How a new generation reaches the share: all its rows in a shadow or as a query, or only what the live table lacks. */
export type GenerationLoad =
  | { readonly kind: "shadow" | "inPlace"; readonly batch: Batch }
  | { readonly kind: "query"; readonly query: RowQuery & Pick<ShownChange, "hashes"> };

/** A revision that has been compared with the live table. */
export interface CheckedRevision {
  readonly kind: "revision";
  readonly update: TableRevision;
  readonly rowsAfter: number;
  /** How many of the rows that go are excluded by `where`. */
  readonly excluded: number;
  readonly changed: Impact["changed"];
  readonly slices: SliceState[];
}
