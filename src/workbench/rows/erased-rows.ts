import { ROW } from "../../domain/added-columns.js";
import { LOGGED_KEY } from "../../domain/change-log.js";
import { hasName } from "../../domain/entitlement.js";
import type { Erasure } from "../../domain/erasure.js";
import { groupBy } from "../../domain/grouping.js";
import { ROW_HASH } from "../../domain/hashing.js";
import { isHashed } from "../../domain/masks.js";
import { columnNamed } from "../../domain/schema.js";
import type { Screen, ScreenRule } from "../../domain/screen.js";
import { type Column, type ColumnType, isShaped } from "../../domain/type-model.js";
import { sqlType } from "../../domain/type-sql.js";
import type { Workbench } from "../session/workbench.js";
import { identifier, literal } from "../sql/sql.js";
import { type Rows, where } from "./rows.js";
import { isOwn } from "./segment-rows.js";

// Queries that find erased rows by the keyed hashes of their values, and take them out.

const IS_BLANK = "_freshet_is_blank";
const PLACEHOLDER =
  "(^|\\PL)(deleted|removed|erased|redacted|scrubbed|anonymi[sz]ed|anonymous)|[.@]invalid$|^[-0x*#_.@ ]+$";
const NUMBER = /^([+-]?)0*(\d+)(?:\.(\d*?)0*)?$/;

/** Whether an erasure can name a column of this type. */
export function isErasable(type: ColumnType): boolean {
  return !isShaped(type);
}

/** SQL for a value as the text that is hashed. A value keeps that text when its column is widened. */
function spelled(value: string, { kind }: ColumnType): string {
  const text = `CAST(${value} AS VARCHAR)`;
  if (kind === "decimal" || kind === "float") return `regexp_replace(${text}, '\\.0*$|(\\.\\d*[1-9])0+$', '\\1')`;
  return kind === "timestamp" ? `regexp_replace(${text}, '( 00:00:00)?(\\+00)?$', '')` : text;
}

/** The hex digits of a link's hashes. Every later read looks them up, so they are short. */
const LINK_DIGITS = 24;

/** SQL for the keyed hash of a row's values in some columns, as a `KeyLink` has it. */
export function keyHash(key: string, columns: readonly Column[]): string {
  const texts = columns.map(({ name, type }) => spelled(identifier(name), type));
  return `left(sha256(concat(${literal(key)}, ${texts.map((text) => `strlen(${text}), ':', ${text}`).join(", ")})), ${LINK_DIGITS})`;
}

/** As `keyHash` for one column, but empty where that is blank: NULL, or nothing but spaces. */
export function hashUnlessBlank(key: string, column: Column): string {
  return `if(trim(CAST(${identifier(column.name)} AS VARCHAR)) <> '', ${keyHash(key, [column])}, '')`;
}

/** A condition for the rows whose value in a column reads as a placeholder, such as `deleted-7` or `***`. */
export function isPlaceholder({ name }: Column): string {
  return `regexp_matches(CAST(${identifier(name)} AS VARCHAR), ${literal(PLACEHOLDER)}, 'i')`;
}

/** A condition for the rows in which an SQL expression is one of some hashes. */
export function isAmong(hash: string, hashes: readonly string[]): string {
  return hashes.length > 0 ? `(${hash}) IN (SELECT unnest(${listOf(hashes)}))` : "false";
}

/** The columns with some names, if `columns` have each with a type that can be matched. */
export function erasableColumns(columns: readonly Column[], names: readonly string[]): Column[] | undefined {
  const found = names.flatMap((name) => columnNamed(columns, name) ?? []).filter(({ type }) => isErasable(type));
  return found.length === names.length ? found : undefined;
}

/** A user's value as `spelled` gives it in a column of some type. Undefined if the type has no such value. */
export async function spelledAs(bench: Workbench, text: string, type: ColumnType): Promise<string | undefined> {
  if (type.kind === "integer" || type.kind === "decimal") {
    const [, sign, whole, fraction] = NUMBER.exec(text.trim()) ?? [];
    const size = fraction ? `${whole}.${fraction}` : whole;
    return size !== undefined && sign === "-" && size !== "0" ? `-${size}` : size;
  }
  // A cast to a date would drop a time of day, and one to a plain timestamp an offset.
  const isInstant = type.kind === "date" || (type.kind === "timestamp" && type.unit === "us");
  const read: ColumnType = isInstant ? { kind: "timestamp", zoned: true, unit: "us" } : type;
  const [row] = await bench.query<{ text: string | null }>(
    `SELECT ${spelled(`TRY_CAST(${literal(text)} AS ${sqlType(read)})`, read)} AS text`,
  );
  return row?.text ?? undefined;
}

/**
 * A condition, never NULL, for the rows that match some rules. Undefined if `columns` lack what each of them tests.
 * Rules on the same columns share one lookup, so that a thousand erasures cost a row what one does.
 */
function matching(rules: readonly ScreenRule[], columns: readonly Column[]): string | undefined {
  const lookups = new Map<string, (readonly string[])[]>();
  for (const rule of rules) {
    const lookup = lookupOf(rule, columns);
    if (lookup && !lookups.get(lookup.hash)?.push(lookup.wanted)) lookups.set(lookup.hash, [lookup.wanted]);
  }
  const tests = [...lookups].map(([hash, wanted]) => isAmong(hash, wanted.flat()));
  return tests.length > 0 ? `coalesce(${tests.join(" OR ")}, false)` : undefined;
}

/** SQL for what a rule hashes of a row, and the results that match. Undefined if `columns` lack what it tests. */
function lookupOf(
  { key, tests, linked }: ScreenRule,
  columns: readonly Column[],
): { readonly hash: string; readonly wanted: readonly string[] } | undefined {
  const tested = erasableColumns(
    columns,
    tests.map(({ column }) => column),
  );
  const last = tested?.at(-1);
  if (!tested || !last) return undefined;
  if (linked) return { hash: `${keyHash(key, tested.slice(0, -1))} || ${hashUnlessBlank(key, last)}`, wanted: linked };
  const hashes = tested.map(({ name, type }) => `sha256(${literal(key)} || ${spelled(identifier(name), type)})`);
  const wanted = tests
    .map(({ isText, asText, asTyped }, at) => (isText || tested[at]?.type.kind === "text" ? asText : asTyped))
    .reduce((heads, own) => heads.flatMap((head) => own.map((one) => head + one)), [""]);
  return { hash: hashes.join(" || "), wanted };
}

function listOf(hashes: readonly string[]): string {
  return `string_split(${literal(hashes.join())}, ',')`;
}

function isDropped({ rules }: Screen, columns: readonly Column[]): string | undefined {
  return matching(
    rules.filter(({ keeps }) => keeps === null),
    columns,
  );
}

/** The rules that leave tombstones, by the columns that those keep, each with its condition for stored rows. */
function blankings({ rules }: Screen, columns: readonly Column[]): { keeps: readonly string[]; test: string }[] {
  const sets = groupBy(rules, (rule) => JSON.stringify([rule.keeps, keepsTested(rule)]));
  return [...sets.values()].flatMap((alike) => {
    const [first, test] = [alike[0], matching(alike, columns)];
    if (!first?.keeps || !test) return [];
    return { keeps: first.keeps, test: keepsTested(first) ? `(${ROW} > 0 AND ${test})` : test };
  });
}

/** Whether a rule's tombstones still match it. */
function keepsTested({ tests, keeps, linked }: ScreenRule): boolean {
  return linked !== undefined || tests.every(({ column }) => hasName(keeps ?? [], column));
}

/** A condition for the rows of a segment with `columns` that a screen changes. Undefined if it can change none. */
export function isScreened(screen: Screen, columns: readonly Column[]): string | undefined {
  if (columnNamed(columns, ROW_HASH.name)) return matching(screen.rules, columns);
  const tests = [isDropped(screen, columns) ?? [], blankings(screen, columns).map(({ test }) => test)].flat();
  return tests.length > 0 ? `(${tests.join(" OR ")})` : undefined;
}

/** What a screen leaves of a segment's rows. A tombstone is a blank row, as `trimmed` makes them. */
export function screened(screen: Screen, { columns, from }: Rows): string {
  if (columnNamed(columns, ROW_HASH.name)) return withBlankKeys(screen, { columns, from }).from;
  const { from: left } = withoutDropped(screen, { columns, from });
  return blankings(screen, columns).reduce(
    (rows, { keeps, test }) => withTombstones({ columns, from: rows }, test, keeps),
    left,
  );
}

/** What a screen leaves of a segment's rows if those that meet a condition match, whatever their values. */
export function screenedWhere({ rules: [rule] }: Screen, rows: Rows, test: string): Rows {
  return rule?.keeps ? { ...rows, from: withTombstones(rows, test, rule.keeps) } : where(rows, `NOT ${test}`);
}

function withTombstones({ columns, from }: Rows, test: string, keeps: readonly string[]): string {
  const lost = columns.filter(({ name }) => !hasName(keeps, name));
  return blanked(from, test, lost, `if(${IS_BLANK}, -abs(${ROW}), ${ROW}) AS ${ROW}`);
}

/** A condition, never NULL, for the rows that match. */
export function isErased(screen: Screen, columns: readonly Column[]): string {
  return matching(screen.rules, columns) ?? "false";
}

/** The rows that match. */
export function onlyErased(screen: Screen, rows: Rows): Rows {
  return where(rows, isErased(screen, rows.columns));
}

/** Rows from a source, less those that the archive keeps nothing of. */
export function withoutDropped(screen: Screen | undefined, rows: Rows): Rows {
  const test = screen && isDropped(screen, rows.columns);
  return test ? where(rows, `NOT ${test}`) : rows;
}

/** Rows, less all that match. */
export function withoutErased(screen: Screen | undefined, rows: Rows): Rows {
  const test = screen && matching(screen.rules, rows.columns);
  return test ? where(rows, `NOT ${test}`) : rows;
}

/** Row hashes, with NULL for the values of those that match. The hashes stay, so that they still add up to the source's. */
export function withBlankKeys(screen: Screen | undefined, hashes: Rows): Rows {
  const test = screen && matching(screen.rules, hashes.columns);
  return test ? { ...hashes, from: blanked(hashes.from, test, hashes.columns) } : hashes;
}

function blanked(from: string, test: string, columns: readonly Column[], ...also: string[]): string {
  const names = columns.flatMap(({ name }) => (isOwn(name) || isHashed({ name }) ? identifier(name) : []));
  const values = [...names.map((name) => `if(${IS_BLANK}, NULL, ${name}) AS ${name}`), ...also];
  return `(SELECT * EXCLUDE (${IS_BLANK}) REPLACE (${values.join(", ")}) FROM (SELECT *, ${test} AS ${IS_BLANK} FROM ${from}))`;
}

/** A condition, never NULL, for the keys from a source's log that have an erasure's values. */
export function isErasedLogKey(erasures: readonly Erasure[]): string {
  const parts = `from_json(${identifier(LOGGED_KEY.name)}, '["VARCHAR"]')`;
  const has = (key: string, conditions: Erasure["conditions"]): string =>
    `list_has_any(list_transform(${parts}, lambda part: sha256(${literal(key)} || part)),
      ${listOf(conditions.flatMap(({ asText, asTyped }) => [...asText, ...asTyped]))})`;
  const simple = erasures.filter(({ conditions }) => conditions.length === 1);
  const tests = [
    ...[...new Set(simple.map(({ key }) => key))].map((key) =>
      has(
        key,
        simple.flatMap((one) => (one.key === key ? one.conditions : [])),
      ),
    ),
    ...erasures
      .filter(({ conditions }) => conditions.length > 1)
      .map(({ key, conditions }) => `(${conditions.map((one) => has(key, [one])).join(" AND ")})`),
  ];
  return `coalesce(${[...tests, "false"].join(" OR ")}, false)`;
}

/** Logged keys, with NULL for the erased ones. A sync that meets such a NULL compares the whole table. */
export function withoutErasedLogKeys(erasures: readonly Erasure[], from: string): string {
  return erasures.length > 0 ? blanked(from, isErasedLogKey(erasures), [LOGGED_KEY]) : from;
}
