import { isAdded } from "../../src/domain/schema.js";
import { type Column, type ColumnType, isNested } from "../../src/domain/type-model.js";
import type { Workbench } from "../../src/workbench/session/workbench.js";
import { identifier, parquet } from "../../src/workbench/sql/sql.js";

/** How many columns get statistics, besides Freshet's own. As in other writers, it keeps a wide table's log small. */
const MAX_COLUMNS = 32;
const MAX_CHARACTERS = 32;

type MinOrMax = "min" | "max";

/** Bounds are text that DuckDB can cast to the stored type. A column that is absent from a map may hold anything. */
export interface Statistics {
  readonly rows: number;
  readonly min: ReadonlyMap<string, string>;
  readonly max: ReadonlyMap<string, string>;
  readonly nulls: ReadonlyMap<string, string>;
}

/**
 * A file's `stats`. deltalake's pyarrow reader skips a file that has bounds for some columns and not for the one that it
 * filters on. So if any column can't be bounded, the others' bounds go under names that only Freshet reads.
 */
export async function statisticsOf(bench: Workbench, path: string, stored: readonly Column[]): Promise<string> {
  const columns = measured(stored);
  const aggregates = columns.map(({ name, type }, at) => {
    const column = identifier(name);
    return `, count(*) - count(${column}) AS nulls${at}, ${bound("min", column, type)} AS min${at}, ${bound("max", column, type)} AS max${at}`;
  });
  const [row = {}] = await bench.query<Record<string, unknown>>(
    `SELECT count(*) AS n${aggregates.join("")} FROM ${parquet([path])}`,
  );
  const members: Record<MinOrMax | "nulls", string[]> = { min: [], max: [], nulls: [] };
  let isWhole = true;
  for (const [at, { name, type }] of columns.entries()) {
    const key = JSON.stringify(name);
    members.nulls.push(`${key}:${row[`nulls${at}`]}`);
    const [min, max] = [asJson("min", row[`min${at}`], type), asJson("max", row[`max${at}`], type)];
    if (min !== undefined && max !== undefined) {
      members.min.push(`${key}:${min}`);
      members.max.push(`${key}:${max}`);
    } else if (row[`max${at}`] !== null) isWhole = false;
  }
  const [low, high] = isWhole ? ["minValues", "maxValues"] : ["freshetMin", "freshetMax"];
  return `{"numRecords":${row.n},"${low}":{${members.min}},"${high}":{${members.max}},"nullCount":{${members.nulls}}}`;
}

/**
 * Updates a file's statistics for columns that its table has gained. deltalake's pyarrow reader must be told that they
 * are NULL in the file.
 */
export function withNullColumns(stats: string, names: readonly string[]): string {
  const { rows, nulls } = parseStatistics(stats);
  const members = names.filter((name) => !nulls.has(name)).map((name) => `${JSON.stringify(name)}:${rows}`);
  if (members.length === 0) return stats;
  return stats.replace('"nullCount":{', (start) => `${start}${members}${nulls.size > 0 ? "," : ""}`);
}

/**
 * A table's properties. Unless they name the columns with statistics, deltalake's pyarrow reader expects bounds for a
 * struct too.
 */
export function propertiesFor(stored: readonly Column[]): Record<string, string> {
  if (!stored.some(({ type }) => type.kind === "struct")) return {};
  const names = measured(stored)
    .filter(hasBounds)
    .map(({ name }) => `\`${name.replaceAll("`", "``")}\``);
  return { "delta.dataSkippingStatsColumns": names.join(",") };
}

/** The count of rows in any writer's statistics, or 0. */
export function countIn(stats: string): number {
  return Number(/"numRecords":\s*(\d+)/.exec(stats)?.[1] ?? 0);
}

/** Reads what `statisticsOf` wrote. */
export function parseStatistics(stats: string): Statistics {
  // Numbers are quoted first, since a double can't hold every long.
  const exact = stats.replace(/"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*/g, (token) =>
    token[0] === '"' ? token : `"${token}"`,
  );
  const parsed = JSON.parse(exact) as Record<string, Record<string, string> | undefined>;
  const map = (name: string): Map<string, string> => new Map(Object.entries(parsed[name] ?? {}));
  const [min, max] = parsed.minValues ? [map("minValues"), map("maxValues")] : [map("freshetMin"), map("freshetMax")];
  return { rows: Number(parsed.numRecords), min, max, nulls: map("nullCount") };
}

function measured(stored: readonly Column[]): Column[] {
  return stored.filter(({ type }) => !isNested(type)).filter((column, at) => at < MAX_COLUMNS || isAdded(column));
}

function hasBounds({ type }: Pick<Column, "type">): boolean {
  return type.kind !== "binary" && type.kind !== "boolean";
}

function bound(side: MinOrMax, column: string, type: ColumnType): string {
  const { kind } = type;
  const extreme = `${side}(${column})`;
  if (kind === "text") return `left(${extreme}, ${MAX_CHARACTERS + 1})`;
  if (kind === "float") return `CAST(${extreme} AS DOUBLE)`;
  if (kind === "timestamp") return `epoch_us(${extreme})`;
  return hasBounds({ type }) ? `CAST(${extreme} AS VARCHAR)` : "NULL";
}

function asJson(side: MinOrMax, value: unknown, { kind }: ColumnType): string | undefined {
  if (value === null) return undefined;
  const text = String(value);
  switch (kind) {
    case "text":
      return textBound(side, text);
    case "float":
      // NaN is DuckDB's greatest value, so a column that has one gets no bounds. Some readers put -0 before 0.
      if (value === 0) return side === "min" ? "-0.0" : "0.0";
      return Number.isFinite(value) ? text : undefined;
    case "decimal":
      return text.replace(/^(-?)\./, "$10.");
    case "date":
      return /^\d{4}-\d\d-\d\d$/.test(text) ? JSON.stringify(text) : undefined;
    case "timestamp":
      return timeBound(side, BigInt(text));
    default:
      return text;
  }
}

/**
 * A bound for text, cut short if it is long. An upper bound is then raised, to stay above all text with that prefix.
 */
function textBound(side: MinOrMax, text: string): string | undefined {
  const characters = [...text];
  const kept = characters.slice(0, MAX_CHARACTERS);
  if (side === "min" || characters.length === kept.length) return JSON.stringify(kept.join(""));
  const codeOf = (character = ""): number => character.codePointAt(0) ?? 0;
  const at = kept.findLastIndex((character) => codeOf(character) !== 0xd7ff && codeOf(character) !== 0x10ffff);
  return at < 0 ? undefined : JSON.stringify(kept.slice(0, at).join("") + String.fromCodePoint(codeOf(kept[at]) + 1));
}

/** Readers expect milliseconds, so each bound is rounded outwards. The last instant of 9999 often means "for ever". */
function timeBound(side: MinOrMax, microseconds: bigint): string | undefined {
  const rest = ((microseconds % 1000n) + 1000n) % 1000n;
  const time = new Date(Number((microseconds - rest) / 1000n) + (side === "max" && rest > 0n ? 1 : 0));
  if (time.getTime() === Date.UTC(10000, 0) && side === "max" && rest > 0n) return '"9999-12-31T23:59:59.999999Z"';
  const year = time.getUTCFullYear();
  return year >= 1 && year <= 9999 ? JSON.stringify(time.toISOString()) : undefined;
}
