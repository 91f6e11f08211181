// Snowflake's types on DuckDB. One that DuckDB lacks, such as a timestamp with both nanoseconds and the year 9999, is
// text in a union whose first member is named after it, so that views and clones keep it. Times are held in UTC without
// trailing zeros, which sorts rightly. They have no arithmetic, and a bare literal equals one only in that spelling.
import { SqlError, unknown } from "./sql-text.js";

const PLAIN = {
  FLOAT: "DOUBLE",
  "VARCHAR(16777216)": "VARCHAR",
  "BINARY(8388608)": "BLOB",
  BOOLEAN: "BOOLEAN",
  DATE: "DATE",
};

const SYNONYMS: [RegExp, (...groups: string[]) => string][] = [
  [/^(?:INT|INTEGER|BIGINT|SMALLINT|TINYINT)$/, () => "NUMBER(38,0)"],
  [
    /^(?:NUMBER|DECIMAL|NUMERIC)(?:\((\d+)(?:,(\d+))?\))?$/,
    (digits = "38", scale = "0") => `NUMBER(${digits},${scale})`,
  ],
  [/^(?:FLOAT|DOUBLE|DOUBLEPRECISION|REAL)$/, () => "FLOAT"],
  [/^(?:VARCHAR|TEXT|STRING)(?:\(\d+\))?$/, () => "VARCHAR(16777216)"],
  [/^(?:BINARY|VARBINARY)(?:\(\d+\))?$/, () => "BINARY(8388608)"],
  [/^(BOOLEAN|DATE|VARIANT|OBJECT|ARRAY|GEOGRAPHY)$/, (name) => name],
  [/^TIME(?:\((\d)\))?$/, (digits = "9") => `TIME(${digits})`],
  [/^TIMESTAMP_?(NTZ|LTZ|TZ)?(?:\((\d)\))?$/, (zone = "NTZ", digits = "9") => `TIMESTAMP_${zone}(${digits})`],
];

/** A type as DESCRIBE prints it. */
export function declared(written: string): string {
  const compact = written.replace("WITH TIME ZONE", "TZ").replaceAll(" ", "");
  for (const [pattern, spell] of SYNONYMS) {
    const match = pattern.exec(compact);
    if (match) return spell(...match.slice(1));
  }
  throw unknown(`the type ${written}`);
}

export function toDuckdb(type: string): string {
  if (type.startsWith("NUMBER")) return type.replace("NUMBER", "DECIMAL");
  const [, name, digits = 0] = /^(\w+)(?:\((\d)\))?/.exec(type);
  // An unused member for each digit of a second lets DuckDB compare one precision with another.
  const unused = Array.from({ length: Number(digits) }, (_, at) => `, DIGIT${at} BOOLEAN`).join("");
  return PLAIN[type] ?? `UNION(SF_${name} VARCHAR${unused})`;
}

export function fromDuckdb(type: string): string {
  const [, name] = /^UNION\("?SF_([A-Z_]+)/.exec(type) ?? [];
  if (name) return name.startsWith("TIME") ? `${name}(${type.split("DIGIT").length - 1})` : name;
  if (/INT/.test(type)) return "NUMBER(38,0)";
  if (type.startsWith("DECIMAL")) return type.replace("DECIMAL", "NUMBER");
  return Object.keys(PLAIN).find((key) => type.startsWith(PLAIN[key])) ?? "VARCHAR(16777216)";
}

/** DuckDB's SQL for a cast to one of Snowflake's types. */
export function cast(value: string, type: string): string {
  const target = toDuckdb(type);
  if (!target.startsWith("UNION")) return `CAST(${value} AS ${target})`;
  const text = `CAST(${value} AS VARCHAR)`;
  // DuckDB would make BETWEEN of two constant bounds, and has none for a union. So a literal is kept from being one.
  const isPresent = value.startsWith("'") ? "random() >= 0" : `${text} IS NOT NULL`;
  return `CASE WHEN ${isPresent} THEN CAST(${canonical(text, type)} AS ${target}) END`;
}

function canonical(text: string, type: string): string {
  const opening = { OBJECT: "{", ARRAY: "[" }[type];
  if (opening) return `if(prefix(${text}, '${opening}'), ${text}, error('Failed to cast variant value to ${type}'))`;
  if (!type.startsWith("TIME")) return text;
  const fraction = String.raw`rtrim(rtrim('.' || left(regexp_extract(${text}, '\.(\d+)', 1), ${type.at(-2)}), '0'), '.')`;
  const whole = String.raw`regexp_replace(regexp_replace(${text}, '\.\d+', ''), ' ([+-]\d)', '\1')`;
  if (type.startsWith("TIME(")) return `CAST(CAST(${whole} AS TIME) AS VARCHAR) || ${fraction}`;
  const moment = type.includes("NTZ") ? whole : `CAST(${whole} AS TIMESTAMPTZ)`;
  return `strftime(CAST(${moment} AS TIMESTAMP), '%Y-%m-%d %H:%M:%S') || ${fraction}`;
}

/** JSON as a VARIANT keeps it: keys sorted, no trailing zeros, and a double for any number that isn't fixed-point. */
export function asVariant(json: string): string {
  const tokens = json.match(/"(?:[^"\\]|\\.)*"|[\w.+-]+|\S/g) ?? [];
  let at = 0;
  function members(closing: string, member: () => unknown) {
    const all = [];
    while (tokens[at] !== closing) {
      all.push(member());
      if (tokens[at] === ",") at++;
    }
    at++;
    return all;
  }
  function value(): string {
    const token = tokens[at++];
    if (token === "[") return `[${members("]", value)}]`;
    if (token !== "{") return /^-?\d/.test(token) ? number(token) : JSON.stringify(JSON.parse(token));
    const entries = members("}", () => [value(), tokens[at++], value()]).sort(([a], [b]) => (a < b ? -1 : 1));
    if (new Set(entries.map(([key]) => key)).size < entries.length) throw new SqlError("100069", "duplicate attribute");
    return `{${entries.map((entry) => entry.join(""))}}`;
  }
  return value();
}

function number(token: string): string {
  if (!/e/i.test(token) && token.replace(/\D/g, "").length <= 38) return token.replace(/\.0*$|(\.\d*?)0+$/, "$1");
  return Number(token)
    .toExponential(15)
    .replace(/(e[+-])(\d)$/, "$10$2");
}

/** A result's column, and how its values go over the wire, given their text in DuckDB. */
export function onTheWire(name: string, type: string) {
  const family = /^\w+/.exec(type)[0].toLowerCase();
  const numbers = type.match(/\d+/g)?.map(Number) ?? [];
  const epoch = (text: string) => {
    const [whole, fraction = ""] = text.split(".");
    const nanos = BigInt(Date.parse(`${whole.replace(" ", "T")}Z`)) * 1_000_000n + BigInt(fraction.padEnd(9, "0"));
    return `${nanos < 0 ? "-" : ""}${String(nanos)
      .replace("-", "")
      .padStart(10, "0")
      .replace(/\d{9}$/, ".$&")}`;
  };
  const encoders = {
    // A double loses digits in a JSON result.
    float: (text) => (Number.isFinite(Number(text)) ? String(Number(Number(text).toPrecision(15))) : text),
    boolean: (text) => (text === "true" ? "1" : "0"),
    date: (text) => String(Date.parse(text) / 86_400_000),
    time: (text) => epoch(`1970-01-01 ${text}`),
    timestamp_ntz: epoch,
    timestamp_ltz: epoch,
    timestamp_tz: (text) => `${epoch(text)} 1440`,
  };
  const wire = { number: "fixed", float: "real", varchar: "text" }[family] ?? family;
  return {
    rowtype: { name, type: wire, nullable: true, precision: numbers[0] ?? null, scale: numbers.at(-1) ?? null },
    encode: (text: string | null) => (text === null ? null : (encoders[family]?.(text) ?? text)),
  };
}
