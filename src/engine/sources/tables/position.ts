import { createHash } from "node:crypto";
import type { Bound } from "../../../domain/bound.js";
import { sqlType } from "../../../domain/column-type.js";
import { canonicalValue, type Definition } from "../../../domain/definition.js";
import { DAY } from "../../../domain/duration.js";
import { FreshetError } from "../../../domain/errors.js";
import type { ColumnValue, Position } from "../../../domain/generation.js";
import { quoted } from "../../../domain/phrases.js";
import { columnNamed } from "../../../domain/schema.js";
import { type Column, foldName, isMoment } from "../../../domain/type-model.js";
import { hashedView } from "../../../domain/view.js";
import { hasWindow, onlyWindows, withoutWindows } from "../../../domain/windows.js";
import { admitted } from "../../../workbench/rows/admission.js";
import { withoutErased } from "../../../workbench/rows/erased-rows.js";
import { digestOf, earlier, extreme } from "../../../workbench/rows/measures.js";
import { atLeast, type Rows, under, where } from "../../../workbench/rows/rows.js";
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
 * position before. `digest` is that of `read`, if it is known already. `seen` has the cursor's values, which may include
 * those of rows that the entity doesn't need.
 */
export async function advancePosition(
  job: Workspace,
  definition: Definition,
  read: Rows,
  cursorState: CursorState,
  { digest, seen = read }: { readonly digest?: string; readonly seen?: Rows } = {},
): Promise<Position> {
  const cursor = await cursorAfter(job, definition, seen, highestOf(definition, cursorState));
  const position = { ...cursorState.position, ...(cursor && { cursor }) };
  const next = atLeast(read, await windowStart(job, definition, { ...cursorState, position }));
  const known = next === read ? digest : undefined;
  return { ...position, values: valuesTag(definition), digest: known ?? (await windowDigest(job, definition, next)) };
}

/** The highest cursor value among some rows that may move the cursor. Undefined if none has reached `before`. */
export async function cursorAfter(
  job: Workspace,
  definition: Definition,
  seen: Rows,
  before?: Bound,
): Promise<ColumnValue | undefined> {
  const column = columnNamed(seen.columns, cursorOf(definition) ?? "");
  if (!column) return undefined;
  // The state stores the cursor, so an erased value mustn't become it.
  const beyond = withoutErased(job.archive.screen, under(atLeast(seen, before), [column]));
  const limit = implausibleFrom(job, column);
  const value = await extreme(await job.bench(), limit ? where(beyond, compared(limit, "<")) : beyond, "max", column);
  return value === undefined ? undefined : { column: column.name, value };
}

/**
 * The first date that doesn't move the cursor. One row dated 9999 would otherwise hide all later rows. Such a row is read
 * again by every sync.
 */
export function implausibleFrom(job: EntityConfig, column: Column): Bound | undefined {
  if (!isMoment(column.type)) return undefined;
  return { column, value: new Date(job.now() + 2 * DAY).toISOString().slice(0, 10) };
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
 * since they may move the cursor or replace a key's row. A window counts by its length and not by the rows in it, so
 * that its moving changes no digest.
 */
export async function windowDigest(
  job: Workspace,
  { fileOptions, pattern, where }: Definition,
  read: Rows,
): Promise<string> {
  const rows = pattern === "overwrite" ? admitted(read, withoutWindows(where), 0) : read;
  const shape = rows.columns.map(({ name, type }) => [name, sqlType(type)]);
  const parts = [shape, canonicalValue("fileOptions", fileOptions), await digestOf(await job.bench(), rows)];
  const windows = pattern === "overwrite" && hasWindow(where) ? [canonicalValue("where", onlyWindows(where))] : [];
  return hashed([...parts, ...windows]);
}

/**
 * The highest cursor value that has been delivered. Undefined if there is none, or if the cursor column has changed.
 */
export function highestOf(definition: Definition, { columns, position: { cursor } }: CursorState): Bound | undefined {
  const name = cursorOf(definition);
  const column = cursor && name !== null && foldName(name) === foldName(cursor.column) && columnNamed(columns, name);
  return column ? { column, value: cursor.value } : undefined;
}
