import type { Bound } from "../../../../domain/bound.js";
import { hasName, isSelected, isWhereWithin } from "../../../../domain/entitlement.js";
import type { Generation } from "../../../../domain/generation.js";
import type { Column } from "../../../../domain/type-model.js";
import type { Match } from "../../../../ports/table-share.js";
import { isAdmitted } from "../../../../workbench/rows/admission.js";
import { ADMITTED } from "../../../../workbench/rows/archived-rows.js";
import type { Rows } from "../../../../workbench/rows/rows.js";
import type { TableRun } from "../../../pipeline/rows.js";
import type { TableRead } from "../table-read.js";

/** What a sync that reconciles has learned of its source. */
export interface Compared {
  /** The live generation, with the columns and the position that it will have. */
  readonly live: Generation;
  readonly read: TableRead;
  /** The bucket keys whose rows may differ. Undefined for all. */
  readonly touched: Match | undefined;
  /** All that the source has of those keys. */
  readonly rows: Rows;
  /** The hashes of all that the source has, with each row's key and age. */
  readonly present: Rows;
  /** Where a sync that only follows the cursor would start. Rows from there on are delivered whatever awaits a backfill. */
  readonly start: Bound | undefined;
}

/** A condition for the rows that only an edit of `where` admits, which leaves the older ones to a backfill. */
export function newlyAdmitted({ job, attempt }: TableRun, live: Generation, columns: readonly Column[]): string {
  const [baseline, { where }] = [live.definition.where, attempt.spec.definition];
  return isWhereWithin(where, baseline)
    ? "false"
    : `(${isAdmitted(where, columns, job.windows.at)} AND NOT ${isAdmitted(baseline, columns, job.windows.at)})`;
}

/** Whether only an edit of `select` has added a column, which leaves the older rows' values to a backfill. */
export function isNewlySelected({ definition, position }: Generation, { name }: Column): boolean {
  return hasName(position.partial ?? [], name) && !isSelected(definition, name);
}

/** A condition for the archived rows that `where` admits now, and didn't when they were read. They don't count as delivered. */
export function hiddenByOldWhere({ job, attempt }: TableRun, columns: readonly Column[]): string {
  return `(NOT ${ADMITTED} AND ${isAdmitted(attempt.spec.definition.where, columns, job.windows.at)})`;
}
