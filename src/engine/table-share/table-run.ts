import { type Column, isShaped, sqlType } from "../../domain/column-type.js";
import { changedFields, type Definition, isKeyed } from "../../domain/definition.js";
import { isSelected } from "../../domain/entitlement.js";
import { FreshetError } from "../../domain/errors.js";
import type { Generation } from "../../domain/generation.js";
import type { Order, Situation } from "../../domain/order.js";
import { listed, quoted } from "../../domain/phrases.js";
import { Blocked, type Blocker, type Forecast, isEmpty } from "../../domain/plan.js";
import { retained } from "../../domain/retention.js";
import { columnNamed, isAdded } from "../../domain/schema.js";
import { shrinkBlocker } from "../../domain/shrink.js";
import type { Attempt } from "../delivery.js";
import type { Job } from "../job.js";
import type { TableTarget } from "./target.js";

/** One attempt at a table share, whatever the source. */
export interface TableRun {
  readonly job: Job;
  readonly target: TableTarget;
  readonly attempt: Attempt;
  readonly forecast: Forecast;
}

/** As much of a run as reading the table takes. */
export type Looker = Pick<TableRun, "job" | "target">;

/** The shrink guard, once the rows are known. `flagged` of those that go are taken by a delete flag. */
export function guardRows(
  { job, attempt, forecast }: TableRun,
  after: number,
  flagged: number,
  before: number | undefined = attempt.situation.live?.rows,
): void {
  if (before === undefined || attempt.consent.allowShrink) return;
  const removed = Math.max(0, before - after - forecast.excluded.rows - forecast.loss.rows);
  const blocker = shrinkBlocker({ unit: "row", before, after, removed, flagged }, job.transfer.backfill.maxShrink);
  if (blocker) throw new Blocked(blocker);
}

/** For a dry run of a rebuild, which reads no rows, and so can't tell whether those will block it. */
export function caveatsOf(job: Job, { live }: Situation, { kind, definition }: Order, { kept }: Forecast): string[] {
  if (job.lease || !live || kind !== "backfill") return [];
  const edited = changedFields(live.definition, definition).some((field) => field !== "version" && field !== "globs");
  const checks = [...(edited ? ["the shrink guard"] : []), ...(isEmpty(kept) ? [] : ["the fit of the kept rows"])];
  return checks.length > 0 ? [`Checked only once the rows have been read: ${checks.join(", and ")}.`] : [];
}

/** A table that was adopted lacks the added columns, without which no later run could tell its rows apart. */
export function rollbackBlockers(previous: Generation | undefined, needed: string): Blocker[] {
  if (!previous || columnNamed(previous.columns, needed)) return [];
  return [
    {
      code: "rollback",
      message: "The previous table wasn't built from this kind of source, so runs couldn't go on from it.",
    },
  ];
}

/** A setting that names a column which isn't there would quietly do nothing, or the wrong thing. */
export function checkNamedColumns({ attempt }: TableRun, columns: readonly Column[]): void {
  const { definition } = attempt.order;
  const { pattern, primaryKeys, cursor, deleteFlags, columns: overrides } = definition;
  const isAbsent = (name: string): boolean => columnNamed(columns, name) === undefined;

  for (const name of Object.keys(overrides).filter((one) => isAbsent(one) && isSelected(definition, one))) {
    attempt.warn(`columns gives a type for ${quoted(name)}, but the source has no such column.`);
  }
  checkWhere(definition, columns);
  if (!isKeyed(pattern)) return;
  for (const key of primaryKeys) requireColumn("primaryKeys", key, columns);
  for (const { column } of deleteFlags.filter(({ column }) => isAbsent(column))) {
    attempt.warn(`The source has no column ${quoted(column)} so far, so that delete flag deletes nothing.`);
  }
  if (cursor === null || pattern !== "merge") return;
  if (requireColumn("cursor", cursor, columns).type.kind === "text") {
    attempt.warn(
      `The cursor ${quoted(cursor)} is text, so it is compared letter by letter. Give it a type with columns.`,
    );
  }
}

/** Those of some columns that the table holds under the run's definition. */
export function retainedBy({ job, attempt }: TableRun, columns: readonly Column[]): Column[] {
  return retained(attempt.order.definition, columns, job.route.reading.partition?.column);
}

export function checkWhere({ where }: Definition, columns: readonly Column[]): void {
  for (const { name, type } of Object.keys(where).map((one) => requireColumn("where", one, columns))) {
    if (!isShaped(type)) continue;
    const problem = `where names the column ${quoted(name)}, which is ${sqlType(type)}.`;
    throw new FreshetError("schema", problem, "Name one that holds single values. Nothing was changed.");
  }
}

export function requireSelected({ select }: Definition, columns: readonly Column[]): void {
  for (const name of select ?? []) requireColumn("select", name, columns);
}

export function requireColumn(setting: string, name: string, columns: readonly Column[]): Column {
  const column = columnNamed(columns, name);
  if (column) return column;
  const known = listed(columns.filter((one) => !isAdded(one)).map((one) => one.name));
  const problem = `${setting} names the column ${quoted(name)}, but the source has only ${known}.`;
  throw new FreshetError("schema", problem, `Correct ${setting}. Nothing was changed.`);
}
