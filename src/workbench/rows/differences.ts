import { FILE } from "../../domain/added-columns.js";
import type { Difference } from "../../domain/drift.js";
import { columnNamed } from "../../domain/schema.js";
import type { Column } from "../../domain/type-model.js";
import type { Workbench } from "../session/workbench.js";
import { without } from "./pairing.js";
import type { Revision } from "./revision.js";
import { both, kept, type Rows, where } from "./rows.js";
import { type Labeller, SLICE } from "./slice-rows.js";

/** Counts rows as one kind of difference, by slice and by file. */
export async function differencesOf(
  bench: Workbench,
  kind: Difference["kind"],
  rows: Rows,
  label: Labeller,
): Promise<Difference[]> {
  const file = columnNamed(rows.columns, FILE) ? FILE : "NULL";
  const groups = await bench.query<Omit<Difference, "kind">>(
    `SELECT ${SLICE} AS slice, CAST(${file} AS VARCHAR) AS file, CAST(count(*) AS DOUBLE) AS "rows"
     FROM ${label(rows).from} GROUP BY 1, 2 ORDER BY 1, 2`,
  );
  return groups.map((group) => ({ kind, ...group }));
}

/**
 * The part of a revision that `classify` puts in the slices of a SQL condition. Rows that agree on `identity` stay
 * together, so a row that has moved between slices is neither lost nor doubled.
 */
export async function revisionWithin(
  bench: Workbench,
  { gone, come }: Revision,
  identity: readonly Column[],
  condition: string,
): Promise<Revision> {
  const extra = without(gone, come, identity, "once");
  const touched = await kept(bench, where(both(extra, come), condition));
  const among = (rows: Rows): Rows => without(rows, without(rows, touched, identity, "all"), identity, "all");
  return { gone: await kept(bench, among(gone)), come: await kept(bench, among(come)) };
}

/**
 * Sorts a revision's rows into missing, changed and extra. A row that goes and one that comes are one changed row if
 * they agree on `identity`.
 */
export async function classify(
  bench: Workbench,
  { gone, come }: Revision,
  identity: readonly Column[],
  label: Labeller,
): Promise<Difference[]> {
  const missing = without(come, gone, identity, "once");
  const extra = without(gone, come, identity, "once");
  return [
    ...(await differencesOf(bench, "missing", missing, label)),
    ...(await differencesOf(bench, "changed", without(come, missing, identity, "once"), label)),
    ...(await differencesOf(bench, "extra", extra, label)),
  ];
}
