// SQL that gives a share's rows back the values that were withheld from it.

import { FILE, FILE_MODIFIED, LOADED_AT, ROW, ROW_ID } from "../../domain/added-columns.js";
import { columnNamed } from "../../domain/schema.js";
import { type Column, TEXT } from "../../domain/type-model.js";
import { sqlType } from "../../domain/type-sql.js";
import { exactCast } from "../read/exact-cast.js";
import { identifier, literal } from "../sql/sql.js";
import { CURSOR_FLOOR } from "./archived-rows.js";
import { columnNames } from "./conform.js";
import type { Rows } from "./rows.js";

const TURN = "_freshet_turn";

function areEqual(columns: readonly Column[]): string {
  return columns
    .map(({ name }) => `shared.${identifier(name)} IS NOT DISTINCT FROM other.${identifier(name)}`)
    .join(" AND ");
}

/** The rows of `others` that pair, one to one, with a row of the share by the columns `on`. They take its id and load time. */
export function pairedWithShare(others: Rows, shared: Rows, on: readonly Column[]): Rows {
  const numbered = ({ from }: Rows): string =>
    `(SELECT *, row_number() OVER (PARTITION BY ${columnNames(on) || "NULL"}) AS ${TURN} FROM ${from})`;
  const taken = [ROW_ID, LOADED_AT].filter((name) => columnNamed(shared.columns, name));
  const values = others.columns.map(({ name }) => `${taken.includes(name) ? "shared" : "other"}.${identifier(name)}`);
  const from = `(SELECT ${values.join(", ")} FROM ${numbered(shared)} AS shared JOIN ${numbered(others)} AS other
    ON ${areEqual([...on, { name: TURN, type: TEXT }])})`;
  return { ...others, from };
}

/** Rows of the share, with the file, its rank and the position that `places` has for their ids. See `rowPlaces`. */
export function withPlaces(shared: Rows, places: string): Rows {
  const values = [FILE, FILE_MODIFIED, ROW].map((name) => `coalesce(shared.${name}, other.${name}) AS ${name}`);
  const from = `(SELECT shared.* REPLACE (${values.join(", ")})
    FROM ${shared.from} AS shared LEFT JOIN (SELECT DISTINCT ON (${ROW_ID}) * FROM ${places}) AS other USING (${ROW_ID}))`;
  return { ...shared, from };
}

/** Rows in which each column of `known` has the one value that is given for it. */
export function withValues(rows: Rows, known: Readonly<Record<string, string>>): Rows {
  const values = rows.columns.map(({ name, type }) => {
    const only = Object.hasOwn(known, name) ? known[name] : undefined;
    const value = only === undefined ? identifier(name) : exactCast(literal(only), TEXT, type).value;
    return `CAST(${value} AS ${sqlType(type)}) AS ${identifier(name)}`;
  });
  return { ...rows, from: `(SELECT ${values.join(", ")} FROM ${rows.from})` };
}

/** Adds `CURSOR_FLOOR` to some rows: the highest cursor that `rivals` have for each row's key. */
export function withCursorFloor(rows: Rows, rivals: Rows, keys: readonly Column[], cursor: Column): Rows {
  const highest = `(SELECT ${columnNames(keys)}, CAST(max(${identifier(cursor.name)}) AS VARCHAR) AS ${CURSOR_FLOOR.name}
    FROM ${rivals.from} GROUP BY ALL)`;
  const from = `(SELECT shared.*, other.${CURSOR_FLOOR.name}
    FROM (SELECT ${columnNames(rows.columns)} FROM ${rows.from}) AS shared LEFT JOIN ${highest} AS other ON ${areEqual(keys)})`;
  return { columns: [...rows.columns, CURSOR_FLOOR], from };
}
