import { FILE, FILE_MODIFIED, LOADED_AT } from "../../../domain/added-columns.js";
import type { Entry, Terms } from "../../../domain/contents.js";
import { type Definition, isKeyed } from "../../../domain/definition.js";
import { filtersRows, namesMissing } from "../../../domain/entitlement.js";
import type { Layout } from "../../../domain/retention.js";
import { columnNamed, FILE_COLUMNS } from "../../../domain/schema.js";
import { leavesTombstones } from "../../../domain/screen.js";
import type { Batch } from "../../../ports/table-share.js";
import { conformed, conformFiles, describe } from "../../../workbench/rows/conform.js";
import { ownColumns } from "../../../workbench/rows/winners.js";
import { microseconds, parquet } from "../../../workbench/sql/sql.js";
import type { Workspace } from "../../entity/job-parts.js";

/**
 * A batch of the entries' segments themselves, if those hold just the table's rows. That is so when a backfill has read
 * every file, for a table with no keys, no `where` and no withheld column, and it saves writing the rows a second time.
 */
export async function segmentsAsBatch(
  job: Workspace,
  definition: Definition,
  layout: Layout,
  entries: readonly Entry[],
): Promise<Batch | undefined> {
  const { columns } = layout;
  const [loadedAt, ...others] = new Set(entries.map((entry) => entry.loadedAt));
  const names = ownColumns(columns).map(({ name }) => name);
  const isPlain = ({ where: _where, columns: visible, ...rest }: Terms): boolean =>
    Object.keys(rest).length === 0 && namesMissing(names, visible).length === 0;
  if (
    isKeyed(definition.pattern) ||
    leavesTombstones(job.archive.screen) ||
    filtersRows(definition) ||
    layout.withheld.length > 0 ||
    !columnNamed(columns, FILE)
  )
    return undefined;
  if (loadedAt == null || others.length > 0 || ![...new Set(entries.map(({ terms }) => terms))].every(isPlain))
    return undefined;

  const bench = await job.bench();
  const located = (await job.archive.locate(entries)).filter(({ rows }) => rows > 0);
  const paths = [...new Set(located.map(({ path }) => path))];
  for (const path of paths) if (!columnNamed(await describe(bench, parquet([path])), LOADED_AT)) return undefined;
  const stored =
    paths.length === 0
      ? []
      : await bench.query<{ file: string; modified: bigint; loaded: bigint; n: bigint }>(
          `SELECT ${FILE} AS file, epoch_us(${FILE_MODIFIED}) AS modified, epoch_us(${LOADED_AT}) AS loaded, count(*) AS n
     FROM ${await conformed(bench, paths, FILE_COLUMNS)} GROUP BY ALL`,
        );
  const due = new Set(
    located.map(({ entry, rows }) =>
      [entry.file, microseconds(entry.modified ?? 0), microseconds(loadedAt), rows].join("/"),
    ),
  );
  const isSame =
    stored.length === located.length &&
    stored.every(({ file, modified, loaded, n }) => due.has([file, modified, loaded, n].join("/")));
  const rows = located.reduce((sum, one) => sum + one.rows, 0);
  return isSame ? { columns, changes: [], insert: await conformFiles(bench, paths, columns), rows } : undefined;
}
