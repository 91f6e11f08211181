import { TEXT } from "../../src/domain/type-model.js";
import { CHANGE_TYPE, clashingColumn } from "../../src/ports/published-table.js";
import type { Batch } from "../../src/ports/table-share.js";
import { columnNames } from "../../src/workbench/rows/conform.js";
import { without } from "../../src/workbench/rows/pairing.js";
import { kept, type Rows, within } from "../../src/workbench/rows/rows.js";
import { identifier, literal } from "../../src/workbench/sql/sql.js";
import type { ChangeFile } from "./actions.js";
import { type FileSet, rowsOf, type Stager } from "./data-files.js";
import { CHANGE_DATA } from "./layout.js";
import { type AfterBatch, filesFit } from "./rewriting.js";

/**
 * Stages the rows that a batch changes, each with its `_change_type`. Undefined if the files that the commit adds and
 * removes say as much: when it only adds rows, or replaces them all.
 */
export async function changeFiles(
  stager: Stager,
  before: FileSet,
  after: AfterBatch,
  { remove, keys = [] }: Batch,
): Promise<ChangeFile[] | undefined> {
  const { folder, columns } = after;
  const staying = new Set(after.files.map(({ path }) => path));
  const replaced = before.files.filter(({ path }) => !staying.has(path));
  if (!remove || remove === "all" || replaced.length === 0) return undefined;
  if (!filesFit(before.columns, columns) || clashingColumn(columns.map(({ name }) => name))) return undefined;

  const bench = await folder.session.bench();
  const rowsIn = async (files: FileSet["files"]): Promise<Rows> => ({
    columns,
    from: await rowsOf({ folder, columns, files }),
  });
  const [had, has] = [await kept(bench, within(await rowsIn(replaced), remove)), await rowsIn(after.inserted)];
  // Without keys a batch may write again some rows that stay, and those cancel.
  const side = (rows: Rows, others: Rows, alone: string, paired: string): string => {
    if (keys.length === 0) return `SELECT *, ${literal(alone)} FROM ${without(rows, others, columns, "once").from}`;
    const isSameKey = keys.map(({ name }) => `own.${identifier(name)} IS NOT DISTINCT FROM other.${identifier(name)}`);
    return `SELECT own.*, if(other._freshet_paired, ${literal(paired)}, ${literal(alone)}) FROM ${rows.from} AS own
      LEFT JOIN (SELECT DISTINCT ${columnNames(keys)}, true AS _freshet_paired FROM ${others.from}) AS other
      ON ${isSameKey.join(" AND ")}`;
  };
  const typed = [...columns, { name: CHANGE_TYPE, type: TEXT }];
  const sides = [side(had, has, "delete", "update_preimage"), side(has, had, "insert", "update_postimage")];
  const from = `(FROM (${sides.join(" UNION ALL ")}) AS changed (${columnNames(typed)}))`;
  const files = await stager.write(folder.within(CHANGE_DATA), from, typed);
  return files.map(({ path, size }) => ({ path: CHANGE_DATA + path, size }));
}
