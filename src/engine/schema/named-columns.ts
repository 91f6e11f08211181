import { FILE_DETAILS, LOADED_AT } from "../../domain/added-columns.js";
import { LOG_POSITION, readsChangeEvents } from "../../domain/change-events.js";
import { sqlType } from "../../domain/column-type.js";
import { type Definition, isKeyed } from "../../domain/definition.js";
import { hasName, isSelected } from "../../domain/entitlement.js";
import { FreshetError } from "../../domain/errors.js";
import { listed, quoted } from "../../domain/phrases.js";
import { retained } from "../../domain/retention.js";
import { columnNamed, isAdded } from "../../domain/schema.js";
import { type Column, isShaped } from "../../domain/type-model.js";
import { misfitLimit } from "../../domain/typed-limits.js";
import { nearSpelling, suggestion } from "../../ports/settings.js";
import { refuseMisspeltFlags } from "../../workbench/rows/delete-flags.js";
import type { Attempt } from "../pipeline/attempt.js";
import type { TableRun } from "../pipeline/rows.js";

/** Fails or warns if a setting names a column that the source lacks, since the setting would quietly misbehave. */
export function checkNamedColumns(attempt: Pick<Attempt, "spec" | "warn">, columns: readonly Column[]): void {
  const { definition } = attempt.spec;
  const { pattern, primaryKeys, cursor, deleteFlags, columns: overrides } = definition;
  const isAbsent = (name: string): boolean => columnNamed(columns, name) === undefined;

  for (const name of Object.keys(overrides).filter((one) => isAbsent(one) && isSelected(definition, one))) {
    attempt.warn(
      `columns gives a type for ${quoted(name)}, but the source has no such column.${nearestTo(name, columns)}`,
    );
  }
  checkWhere(definition, columns);
  refuseOtherRanking(definition);
  if (!isKeyed(pattern)) return;
  for (const key of primaryKeys) requireColumn("primaryKeys", key, columns);
  refuseMisspeltFlags(definition, columns);
  for (const { column } of deleteFlags.filter(({ column }) => isAbsent(column))) {
    attempt.warn(
      `The source has no column ${quoted(column)} so far, so that delete flag deletes nothing.${nearestTo(column, columns)}`,
    );
  }
  if (cursor !== null && pattern === "merge") requireColumn("cursor", cursor, columns);
}

/** Fails a sync after an edit of `format` to or from change events, since it keeps the old `cursor` and `deleteFlags`. */
function refuseOtherRanking(definition: Definition): void {
  if (readsChangeEvents(definition) === (definition.cursor === LOG_POSITION)) return;
  const problem = "fileOptions.format has changed to or from debezium, so new rows can't be ranked with the table's.";
  throw new FreshetError("schema", problem, "Nothing was changed. Run a full backfill.", { dataFree: true });
}

/** Filters columns down to those that the table holds under the run's definition. */
export function retainedBy({ job, attempt }: Pick<TableRun, "job" | "attempt">, columns: readonly Column[]): Column[] {
  return retained(attempt.spec.definition, columns, job.route.reading.partition?.column);
}

/** Fails unless each column that `where` names exists, holds single values, and has a type that its limits fit. */
export function checkWhere({ where }: Definition, columns: readonly Column[]): void {
  for (const { name, type } of Object.keys(where).map((one) => requireColumn("where", one, columns))) {
    if (!isShaped(type)) continue;
    const problem = `where names the column ${quoted(name)}, which is ${sqlType(type)}.`;
    throw new FreshetError("schema", problem, "Name one that holds single values. Nothing was changed.", {
      dataFree: true,
    });
  }
  const misfit = misfitLimit(where, columns);
  if (misfit) throw misfit;
}

/**
 * Fails if `select` or a delete flag names a column wrongly. `columns` are all of the source's, including those that
 * `select` hides from `checkNamedColumns`.
 */
export function requireSelected(definition: Definition, columns: readonly Column[]): void {
  const own = definition.select?.filter((name) => !hasName([...FILE_DETAILS, LOADED_AT], name)) ?? [];
  for (const name of own) requireColumn("select", name, columns);
  refuseMisspeltFlags(definition, columns);
}

/** Fails if `expect.notNull` names a column that isn't among `columns`. */
export function requireExpected(names: readonly string[] | undefined, columns: readonly Column[]): void {
  const name = names?.find((one) => !columnNamed(columns, one));
  if (name === undefined) return;
  const known = columns.filter((one) => !isAdded(one)).map((one) => one.name);
  const problem = `expect.notNull names the column ${quoted(name)}, which the source lacks.`;
  throw new FreshetError("schema", problem, `${suggestion(name, known)} Nothing was delivered.`, {
    alertText: `${problem} Correct expect.notNull.`,
  });
}

export function requireColumn(setting: string, name: string, columns: readonly Column[]): Column {
  const column = columnNamed(columns, name);
  if (column) return column;
  const known = listed(columns.filter((one) => !isAdded(one)).map((one) => one.name));
  const problem = `${setting} names the column ${quoted(name)}, but the source has only ${known}.${nearestTo(name, columns)}`;
  throw new FreshetError("schema", problem, `Correct ${setting}. Nothing was changed.`, {
    // In a file without a header, what is taken for the columns' names is a row.
    alertText: `${setting} names the column ${quoted(name)}, which the source lacks. Correct ${setting}.`,
  });
}

function nearestTo(name: string, columns: readonly Column[]): string {
  return nearSpelling(
    name,
    columns.filter((one) => !isAdded(one)).map((one) => one.name),
  );
}
