import { createHash } from "node:crypto";
import type { Bound } from "../../../domain/bound.js";
import { sqlType } from "../../../domain/column-type.js";
import { canonicalValue, type Definition } from "../../../domain/definition.js";
import { DAY } from "../../../domain/duration.js";
import { FreshetError } from "../../../domain/errors.js";
import type { Position } from "../../../domain/generation.js";
import { quoted } from "../../../domain/phrases.js";
import { columnNamed } from "../../../domain/schema.js";
import { type Column, foldName, isMoment } from "../../../domain/type-model.js";
import { hashedView } from "../../../domain/view.js";
import { admitted } from "../../../workbench/rows/admission.js";
import { digestOf, earlier, extreme } from "../../../workbench/rows/measures.js";
import { atLeast, type Rows, where } from "../../../workbench/rows/rows.js";
import { compared } from "../../../workbench/sql/conditions.js";
import type { EntityConfig, Workspace } from "../../entity/job-parts.js";

/** What a sync needs of a generation to know where to read on from. */
interface CursorState {
  readonly columns: readonly Column[];
  readonly position: Position;
}

/** The column that syncs follow, if they follow one. */
export function cursorOf({ pattern, cursor }: Definition): string | null {
  return pattern === "overwrite" ? null : cursor;
}

/** The column that gives a row's slice, if any does. */
export function sliceColumnName({ route }: EntityConfig, { cursor }: Definition): string | null {
  return route.reading.partition?.column ?? cursor;
}

/**
 * Where a sync starts: at the highest value delivered, so that ties are read again, less any `lookback`. Without a
 * bound it reads everything, which is slower and just as right.
 */
export async function windowStart(
  job: Workspace,
  definition: Definition,
  cursorState: CursorState,
): Promise<Bound | undefined> {
  const bound = highestOf(definition, cursorState);
  const { lookback } = job.route.reading;
  return bound && lookback && isMoment(bound.column.type) ? earlier(await job.bench(), bound, lookback) : bound;
}

/**
 * A generation's position once it has the rows that were read. `cursorState` has its columns afterwards and its
 * position before. `digest` is that of `read`, if it is known already.
 */
export async function advancePosition(
  job: Workspace,
  definition: Definition,
  read: Rows,
  cursorState: CursorState,
  digest?: string,
): Promise<Position> {
  const before = highestOf(definition, cursorState);
  const column = columnNamed(read.columns, cursorOf(definition) ?? "");
  const beyond = before ? where(read, compared(before, ">=")) : read;
  const value = column && (await extreme(await job.bench(), where(beyond, isPlausible(job, column)), "max", column));
  const position = {
    ...cursorState.position,
    ...(column && value !== undefined && { cursor: { column: column.name, value } }),
  };
  const next = atLeast(read, await windowStart(job, definition, { ...cursorState, position }));
  const known = next === read ? digest : undefined;
  return { ...position, values: valuesTag(definition), digest: known ?? (await windowDigest(job, definition, next)) };
}

/**
 * SQL for the rows whose date may move the cursor. One row dated 9999 would otherwise hide all later rows. Such a row
 * is read again by every sync.
 */
function isPlausible(job: EntityConfig, column: Column): string {
  if (!isMoment(column.type)) return "true";
  return compared({ column, value: new Date(job.now() + 2 * DAY).toISOString().slice(0, 10) }, "<");
}

/** Fails if `lookback` is set and the cursor is no date or timestamp. */
export function checkLookback(job: EntityConfig, cursor: Column): void {
  if (!job.route.reading.lookback || isMoment(cursor.type)) return;
  const problem = `lookback is a time, but the cursor ${quoted(cursor.name)} is ${sqlType(cursor.type)}.`;
  throw new FreshetError("schema", problem, "Remove lookback, or use a date or a timestamp as the cursor.", {
    dataFree: true,
  });
}

/**
 * A hash of the view and the column types, which changes whenever the same source row may be read with other values.
 */
export function valuesTag({ view, columns }: Definition): string {
  const seen = view && (view.text ?? view.identity);
  const beneath = hashedView(view)?.beneath;
  return hashed([seen, canonicalValue("columns", columns), ...Object.entries(beneath ?? {}).sort()]).slice(0, 16);
}

function hashed(parts: readonly unknown[]): string {
  return createHash("sha256").update(JSON.stringify(parts)).digest("hex");
}

/**
 * A digest of the rows that a sync has read. If it equals the last sync's, there is nothing to deliver. It covers the
 * file format, since a new format must be delivered too. Rows that `where` excludes count except under `overwrite`,
 * since they may move the cursor or replace a key's row.
 */
export async function windowDigest(
  job: Workspace,
  { fileOptions, pattern, where }: Definition,
  read: Rows,
): Promise<string> {
  const rows = pattern === "overwrite" ? admitted(read, where) : read;
  const shape = rows.columns.map(({ name, type }) => [name, sqlType(type)]);
  const parts = [shape, canonicalValue("fileOptions", fileOptions), await digestOf(await job.bench(), rows)];
  return hashed(parts);
}

/**
 * The highest cursor value that has been delivered. Undefined if there is none, or if the cursor column has changed.
 */
export function highestOf(definition: Definition, { columns, position: { cursor } }: CursorState): Bound | undefined {
  const name = cursorOf(definition);
  const column = cursor && name !== null && foldName(name) === foldName(cursor.column) && columnNamed(columns, name);
  return column ? { column, value: cursor.value } : undefined;
}
