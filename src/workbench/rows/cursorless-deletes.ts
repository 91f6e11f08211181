import { FILE, FILE_MODIFIED, ROW } from "../../domain/added-columns.js";
import { LOG_POSITION } from "../../domain/change-events.js";
import type { Definition } from "../../domain/definition.js";
import { columnNamed } from "../../domain/schema.js";
import type { Column } from "../../domain/type-model.js";
import { identifier } from "../sql/sql.js";
import { OF_SNAPSHOT, SEQUENCE, SETTLED } from "./archived-rows.js";
import { columnNames } from "./conform.js";
import { isDeletedByFlag } from "./delete-flags.js";
import { both, type Rows, where } from "./rows.js";

// A *cursorless delete* is a row from a file that matches a delete flag and has no cursor. Only its place in `fileOrder`
// says when it happened, so it ends the rows of its key that come before it. Those that follow compete as usual.

/** Whether a definition's rows from files can be cursorless deletes. A change event always has its position. */
export function allowsCursorlessDeletes({ pattern, cursor, deleteFlags }: Definition): boolean {
  return pattern === "merge" && cursor !== null && cursor !== LOG_POSITION && deleteFlags.length > 0;
}

/** Of each key's rows, its last cursorless delete and those that come after it. */
export function sinceCursorlessDelete(rows: Rows, definition: Definition, keys: readonly Column[]): Rows {
  const cursor = cursorOf(definition, rows.columns);
  if (!cursor) return rows;
  const place = placeInFileOrder(definition, rows.columns);
  // Such deletes are few, so a join with them costs far less than sorting every row once more.
  const deletes = `SELECT ${columnNames(keys)}, max(${place}) AS _freshet_place
    FROM ${where(rows, isCursorlessDelete(definition, rows.columns, cursor)).from} GROUP BY ALL`;
  const sameKey = keys.map(({ name }) => `own.${identifier(name)} IS NOT DISTINCT FROM last.${identifier(name)}`);
  const from = `(SELECT own.* FROM ${rows.from} AS own LEFT JOIN (${deletes}) AS last ON ${sameKey.join(" AND ")}
    WHERE last._freshet_place IS NULL OR ${place} >= last._freshet_place)`;
  return { ...rows, from };
}

/**
 * The rows that may decide their key, whichever files arrive later: its last cursorless delete, and each row that would
 * win if another came just before its file. Undefined if the rows can have no such deletes.
 */
export function decisiveRows(all: Rows, definition: Definition, keys: readonly Column[]): Rows | undefined {
  const cursor = cursorOf(definition, all.columns);
  if (!cursor) return undefined;
  const rows = sinceCursorlessDelete(all, definition, keys);
  const [key, value, place] = [columnNames(keys), identifier(cursor.name), placeInFileOrder(definition, rows.columns)];
  const later = `OVER (PARTITION BY ${key} ORDER BY ${place} DESC ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)`;
  const inFile = `OVER (PARTITION BY ${key}, ${FILE} ORDER BY ${value} DESC NULLS LAST, ${place} DESC)`;
  const beatsLater = `count(*) ${later} = 0 OR coalesce(${value} > max(${value}) ${later}, ${value} IS NOT NULL)`;
  return both(where(rows, isCursorlessDelete(definition, rows.columns, cursor)), {
    ...rows,
    from: `(FROM ${rows.from} QUALIFY row_number() ${inFile} = 1 AND (${beatsLater}))`,
  });
}

/** The cursor, if rows with these columns can be cursorless deletes. A source table's rows can't: they have no order. */
function cursorOf(definition: Definition, columns: readonly Column[]): Column | undefined {
  const has = (name: string): boolean => columnNamed(columns, name) !== undefined;
  const isPossible = has(ROW) && definition.deleteFlags.some(({ column }) => has(column));
  return isPossible && allowsCursorlessDeletes(definition) ? columnNamed(columns, definition.cursor ?? "") : undefined;
}

function isCursorlessDelete({ deleteFlags }: Definition, columns: readonly Column[], { name, type }: Column): string {
  const value = type.kind === "text" ? `nullif(${identifier(name)}, '')` : identifier(name);
  return `${value} IS NULL AND NOT ${SETTLED} AND ${isDeletedByFlag(deleteFlags, columns)}`;
}

/** SQL for a value that is higher for a later row. It has no NULL, which would compare as the highest. */
function placeInFileOrder({ fileOrder }: Definition, columns: readonly Column[]): string {
  const isByTime = fileOrder === "modified" && columnNamed(columns, FILE_MODIFIED);
  const modified = isByTime ? `coalesce(${FILE_MODIFIED}, TIMESTAMPTZ '-infinity')` : "0";
  const file = columnNamed(columns, FILE) ? `coalesce(${FILE}, '')` : "0";
  return `{'isDelta': NOT ${OF_SNAPSHOT}, 'modified': ${modified},
    'file': ${file}, 'sequence': ${SEQUENCE}, 'row': coalesce(${ROW}, 0)}`;
}
