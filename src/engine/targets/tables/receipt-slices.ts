import { FILE } from "../../../domain/added-columns.js";
import type { Generation } from "../../../domain/generation.js";
import type { LedgerRecord } from "../../../domain/ledger.js";
import { columnNamed } from "../../../domain/schema.js";
import type { Slice } from "../../../domain/slices.js";
import type { Column, ColumnType } from "../../../domain/type-model.js";
import { typeOfSql } from "../../../domain/type-sql.js";
import type { Label } from "../../../workbench/rows/hashed-rows.js";
import { quarterOf } from "../../../workbench/rows/histogram.js";
import { identifier } from "../../../workbench/sql/sql.js";
import type { Job } from "../../entity/job.js";
import { momentNamed } from "../../schema/slice-columns.js";
import { slicingColumn } from "./changed-counts.js";

/** Finds the slices of a commit's rows in two steps. SQL labels each row cheaply, and only distinct labels become slices. */
export interface SliceLabels {
  /** The one of `columns` that gives a row its slice. */
  columnIn(columns: readonly Column[]): Column | undefined;
  /** SQL for the label of a row with `columns`. */
  sql(columns: readonly Column[]): string;
  readonly type: ColumnType;
  /** `recordOf` finds a file in the ledger, before the commit or after it. */
  slices(labels: readonly Label[], recordOf: (key: string) => LedgerRecord | undefined): Slice[];
}

/** A row's label is its quarter of an hour, or else its file. */
export function sliceLabels(job: Job, next: Pick<Generation, "definition" | "columns">): SliceLabels {
  const moment = slicingColumn(job, next);
  const columnIn = (columns: readonly Column[]): Column | undefined =>
    moment ? momentNamed(moment.name, columns) : columnNamed(columns, FILE);
  return {
    columnIn,
    type: typeOfSql(moment ? "BIGINT" : "VARCHAR"),
    sql(columns): string {
      const column = columnIn(columns);
      if (!column) return "NULL";
      return moment ? quarterOf(identifier(column.name), column.type) : identifier(column.name);
    },
    slices(labels, recordOf): Slice[] {
      const slices = moment
        ? job.slicing.count(new Map(labels.map((start) => [Number(start) * 1000, 1])), moment).keys()
        : labels.flatMap((key) => recordOf(String(key)) ?? []).flatMap((record) => job.slicing.ofFile(record) ?? []);
      return [...new Set(slices)].sort();
    },
  };
}
