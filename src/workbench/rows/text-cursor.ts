import { valueError } from "../../domain/errors.js";
import { quoted } from "../../domain/phrases.js";
import type { Column } from "../../domain/type-model.js";
import type { Workbench } from "../session/workbench.js";
import { identifier, literal } from "../sql/sql.js";
import { columnNames } from "./conform.js";

const MONTH =
  "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?";
/** `14/03/2026`, `3.14.26`, `14 Mar 2026` and `Mar 14, 2026`: dates whose letters don't sort by time. */
const UNSORTED_DATE = String.raw`(?i)^\s*\d{1,2}[-/.]\d{1,2}[-/.]\d{2,4}\b|(\b|\d)(${MONTH})\.?[-/, ]*\d{1,4}\b`;
const TWELVE_HOUR_TIME = String.raw`(?i)\d{1,2}:[\d:.]+\s*[ap]m\b`;
const PLACEHOLDER = String.raw`(?i)^(n/?a|null|none|nan|nil|\\N)$`;
/** Runs of digits are padded to this length, so that they sort as numbers. */
const DIGITS = 20;

/**
 * Fails if a key has several values of a text cursor, and the last in alphabetical order may not be the latest: `9`
 * beside `10`, `v9` beside `v10`, `N/A` beside a date, `11:00 AM` beside `01:00 PM`, or dates that don't start with the
 * year. Ids of one length pass.
 */
export async function checkTextCursor(
  bench: Workbench,
  rows: string,
  keys: readonly Column[],
  cursor: Column,
): Promise<void> {
  const name = identifier(cursor.name);
  // This also catches a placeholder that would win: the last text casts to NULL while another value casts.
  const differsAs = (type: string): string =>
    `max(TRY_CAST(${name} AS ${type})) IS DISTINCT FROM TRY_CAST(max(${name}) AS ${type})`;
  const allAre = (type: string): string => `count(TRY_CAST(${name} AS ${type})) = count(${name})`;
  const padded = String.raw`regexp_replace(regexp_replace(${name}, '\d+', '${"0".repeat(DIGITS)}\0', 'g'), '0*(\d{${DIGITS}})', '\1', 'g')`;
  // The digits after the point of a number or a time are a fraction, and must not be padded.
  const differsAsNumbered = `max(${padded}) <> arg_max(${padded}, ${name})
    AND NOT (${["DOUBLE", "TIMESTAMPTZ", "TIME"].map(allAre).join(" OR ")})`;
  const isUneven = `(min(length(${name})) <> max(length(${name})) OR bool_or(contains(${name}, '.')))`;
  const [doubtful] = await bench.query<{ first: string; last: string }>(
    `SELECT min(${name}) AS first, max(${name}) AS last FROM ${rows} GROUP BY ${columnNames(keys)}
     HAVING min(${name}) <> max(${name}) AND (
       bool_or(regexp_matches(${name}, ${literal(UNSORTED_DATE)})) OR ${differsAs("TIMESTAMPTZ")}
       OR regexp_matches(max(${name}), ${literal(PLACEHOLDER)})
       OR count(DISTINCT regexp_replace(${name}, ${literal(TWELVE_HOUR_TIME)}, '')) < count(DISTINCT ${name})
       OR (${isUneven} AND (${differsAs("DOUBLE")} OR (${differsAsNumbered}))))
     LIMIT 1`,
  );
  if (!doubtful) return;
  throw valueError(
    "schema",
    `${quoted(doubtful.first)} beside ${quoted(doubtful.last)}`,
    (values) =>
      `The cursor ${quoted(cursor.name)} is text, and its letters may not say which row of a key is the later: one key has ${values}.`,
    "Nothing was changed. Give it a type in `columns`, with `dateFormat`, `timestampFormat` or `nullValues` if need be, and backfill. " +
      "To compare it letter by letter, give it the type `string`.",
  );
}
