import { ADDED_PREFIX } from "../../../domain/added-columns.js";
import { isKeyed } from "../../../domain/definition.js";
import type { Generation } from "../../../domain/generation.js";
import { asInShare, isStandIn } from "../../../domain/masks.js";
import { type Layout, sharedColumns } from "../../../domain/retention.js";
import type { Column } from "../../../domain/type-model.js";
import { type HashBasis, hashBasis, hashedRows } from "../../../workbench/rows/hashed-rows.js";
import { type Rows, relabelled, under } from "../../../workbench/rows/rows.js";
import type { Job } from "../../entity/job.js";
import { type SliceLabels, sliceLabels } from "./receipt-slices.js";

const LABEL = `${ADDED_PREFIX}slice_label`;

/** Hashes the rows of one commit to a table, as its customer sees them. */
export interface RowHasher {
  readonly basis: HashBasis;
  readonly labels: SliceLabels;
  /** A query for the hashes of some rows in a table of that layout. */
  query(layout: Layout, rows: Rows): string;
}

/** `compared` is the layout of the rows that the new ones are compared with, if there are any. */
export function rowHasher(
  job: Job,
  compared: Layout | undefined,
  next: Layout & Pick<Generation, "definition">,
): RowHasher {
  const { pattern, primaryKeys } = next.definition;
  const full = hashBasis(seenColumns(compared ?? next), seenColumns(next), isKeyed(pattern) ? primaryKeys : []);
  const basis = compared ? full : { ...full, isByChecksum: true };
  const labels = sliceLabels(job, next);
  const label = { name: LABEL, type: labels.type };
  return {
    basis,
    labels,
    query(layout, { columns, from }): string {
      const labelled = {
        columns: [...columns, label],
        from: `(SELECT *, ${labels.sql(columns)} AS ${LABEL} FROM ${from})`,
      };
      const read = [...givenColumns(layout), label];
      const named = relabelled(under(labelled, read), read.map(asInShare));
      return hashedRows({ ...named, columns: seenColumns(layout) }, LABEL, basis);
    },
  };
}

/** The `givenColumns`, under the names that the customer sees. */
export function seenColumns(layout: Layout): Column[] {
  return givenColumns(layout).map(asInShare);
}

/** The columns that the customer gets, but for those that Freshet adds. A masked one is there as its stand-in. */
function givenColumns(layout: Layout): Column[] {
  return sharedColumns(layout).filter((column) => isStandIn(column) || !column.name.startsWith(ADDED_PREFIX));
}
