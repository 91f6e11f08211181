import { FILE, FILE_MODIFIED, ROW, ROW_ID } from "../../domain/added-columns.js";
import { LOG_POSITION } from "../../domain/change-events.js";
import { type Entry, hasTies } from "../../domain/contents.js";
import { type Definition, isKeyed } from "../../domain/definition.js";
import { FreshetError } from "../../domain/errors.js";
import { isStandIn } from "../../domain/masks.js";
import { columnNamed, isAdded, overridesOf } from "../../domain/schema.js";
import type { Column } from "../../domain/type-model.js";
import { sqlType } from "../../domain/type-sql.js";
import type { Workbench } from "../session/workbench.js";
import { identifier } from "../sql/sql.js";
import {
  ADMITTED,
  CURSOR_FLOOR,
  DELETED,
  ENTRY,
  KEYLESS,
  OF_SNAPSHOT,
  POSITION,
  PROVENANCE,
  SEQUENCE,
  SETTLED,
} from "./archived-rows.js";
import { columnNames } from "./conform.js";
import { sinceCursorlessDelete } from "./cursorless-deletes.js";
import { checkFlags, isDeletedByFlag } from "./delete-flags.js";
import { hashOf } from "./measures.js";
import { type Rows, where } from "./rows.js";
import { checkTextCursor } from "./text-cursor.js";

// A table is a function of its archived rows: `winnersOf` them, and of those the ones that are `shown`. A winner that
// isn't shown is a *tombstone*. It keeps older rows of its key out, and exists only in the archive.

export function keysOf({ pattern, primaryKeys }: Definition, columns: readonly Column[]): Column[] {
  return isKeyed(pattern) ? primaryKeys.flatMap((name) => columnNamed(columns, name) ?? []) : [];
}

/**
 * The archived rows that win their keys: one for each key under `merge`, and a file's under `replaceGroups`. Without
 * keys, every row wins. Naming the `entries` that the rows are from can make it quicker.
 */
export function winnersOf(rows: Rows, definition: Definition, entries?: readonly Entry[]): Rows {
  const keys = keysOf(definition, rows.columns);
  if (keys.length === 0) return rows;
  const hasSettled = !entries || hasTies(entries);
  const hasDeleted = entries ? entries.some(({ terms }) => terms.deleted) : !columnNamed(rows.columns, FILE);
  const order = `${hasDeleted ? `${DELETED}, ` : ""}${rankOrder(definition, rows.columns, hasSettled)}`;
  const over = `OVER (PARTITION BY ${columnNames(keys)}, ${KEYLESS} ORDER BY ${order})`;
  const isFirst = `${definition.pattern === "replaceGroups" ? "rank" : "row_number"}() ${over} = 1`;
  const wins = hasSettled ? `${isFirst} OR ${KEYLESS} OR (${SETTLED} AND first_value(${SETTLED}) ${over})` : isFirst;
  const rivals = hasDeleted ? sinceDeletion(rows, keys) : sinceCursorlessDelete(rows, definition, keys);
  return { ...rows, from: `(FROM ${rivals.from} QUALIFY ${wins})` };
}

/** Of each key's rows, its latest deletion and those that came after it. */
function sinceDeletion(rows: Rows, keys: readonly Column[]): Rows {
  const latest = `max(if(${DELETED}, ${SEQUENCE}, 0)) OVER (PARTITION BY ${columnNames(keys)}, ${KEYLESS})`;
  return { ...rows, from: `(FROM ${rows.from} QUALIFY ${SEQUENCE} >= ${latest})` };
}

/** The archived rows that the source hasn't deleted, losers too. `rows` must have all the rows of their keys. */
export function undeleted(rows: Rows, definition: Definition): Rows {
  const keys = keysOf(definition, rows.columns);
  return keys.length === 0 ? rows : where(sinceDeletion(rows, keys), `NOT ${DELETED}`);
}

/** A condition for the winners that consumers get: `where` admits them, and no delete flag takes them out. */
export function isShown(definition: Definition, columns: readonly Column[]): string {
  const flagged = isKeyed(definition.pattern) ? isDeletedByFlag(definition.deleteFlags, columns) : "false";
  return `(${ADMITTED} AND (${SETTLED} OR NOT ${flagged}))`;
}

export function shown(winners: Rows, definition: Definition): Rows {
  return where(winners, isShown(definition, winners.columns));
}

export function tombstones(winners: Rows, definition: Definition): Rows {
  return where(winners, isKeyed(definition.pattern) ? `NOT ${isShown(definition, winners.columns)}` : "false");
}

/** The source's own columns, among those of archived rows. */
export function ownColumns(columns: readonly Column[]): Column[] {
  return columns.filter(
    (column) =>
      !isAdded(column) &&
      !isStandIn(column) &&
      ![ROW_ID, CURSOR_FLOOR.name].includes(column.name) &&
      !PROVENANCE.includes(column),
  );
}

function rankOrder(definition: Definition, columns: readonly Column[], mayHaveFloors: boolean): string {
  const descending = (...names: (string | null)[]): string[] =>
    names
      .flatMap((name) => (name === null ? [] : (columnNamed(columns, name) ?? [])))
      .map(({ name }) => `${identifier(name)} DESC NULLS LAST`);
  const laterRead = [
    ...(definition.snapshots.length > 0 ? [OF_SNAPSHOT] : []),
    ...descending(definition.fileOrder === "modified" ? FILE_MODIFIED : null, FILE, SEQUENCE),
  ];
  if (definition.pattern === "replaceGroups") return laterRead.join(", ");
  // A source table's rows have no order, so a hash of the values breaks ties the same way each time.
  const last = columnNamed(columns, ROW) ? descending(ROW) : [hashOf(ownColumns(columns)), ENTRY, POSITION];
  const cursor = mayHaveFloors ? columnNamed(columns, definition.cursor ?? "") : undefined;
  const floor = cursor && `TRY_CAST(${CURSOR_FLOOR.name} AS ${sqlType(cursor.type)})`;
  const newest = cursor
    ? [`coalesce(${identifier(cursor.name)}, ${floor}) DESC NULLS LAST`, `${floor} IS NULL`]
    : descending(definition.cursor);
  return [...newest, ...laterRead, ...last].join(", ");
}

/** Fails if the winners among `rows` would be a guess. `fresh` are those of them that haven't been checked before. */
export async function checkRankable(bench: Workbench, definition: Definition, rows: Rows, fresh: Rows): Promise<void> {
  const { pattern, cursor: name, deleteFlags } = definition;
  const { columns } = rows;
  if (!isKeyed(pattern)) return;
  await checkFlags(bench, deleteFlags, columns, fresh.from);
  const cursor =
    pattern === "merge" && name !== null && columnNamed(columns, FILE) ? columnNamed(columns, name) : undefined;
  // From files, a cursor may be text only because its values fit no other type.
  if (cursor?.type.kind !== "text" || name === LOG_POSITION || columnNamed(overridesOf(definition), cursor.name))
    return;
  await checkTextCursor(bench, rows.from, keysOf(definition, columns), cursor);
}

/** Counts the rows of `from`, and fails if a key is repeated. */
export async function countUnique(bench: Workbench, from: string, keys: readonly Column[]): Promise<number> {
  const [counts] = await bench.query<{ rows: number; repeated: bigint }>(
    `SELECT CAST(coalesce(sum(n), 0) AS DOUBLE) AS "rows", count(*) FILTER (n > 1) AS repeated
     FROM (SELECT count(*) AS n FROM ${from} GROUP BY ${columnNames(keys)})`,
  );
  if (counts?.repeated === 0n) return counts.rows;
  throw new FreshetError(
    "checkFailed",
    `${counts?.repeated} keys would not be unique in the share, so nothing was delivered.`,
    "Give the key columns an exact type with `columns`.",
    { dataFree: true },
  );
}
