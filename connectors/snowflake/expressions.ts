// Snowflake's SQL for converting values. Values cross as text in both directions, since the driver rounds numbers and
// times, and since how Snowflake reads Parquet's own types depends on the account's settings.
import { advice, seeing } from "../../src/domain/advice.js";
import type { Bound, Comparison } from "../../src/domain/bound.js";
import { FreshetError } from "../../src/domain/errors.js";
import { quoted } from "../../src/domain/phrases.js";
import type { Listing } from "../../src/domain/row-filter.js";
import type { Column } from "../../src/domain/type-model.js";
import { type HeldColumn, heldNamed } from "./catalog.js";
import { identifier, literal } from "./names.js";
import { deliveredType, familyOf, readType } from "./types.js";

const TIME_FORMAT = "HH24:MI:SS.FF9";

/** A column's value as exact text: zoned times in UTC, and binary as hex. `value` may be an aggregate of it. */
export function asText({ name, declared }: HeldColumn, value: string = identifier(name)): string {
  const type = readType(declared);
  switch (type?.kind) {
    case undefined: {
      const problem = `The Snowflake column ${quoted(name)} has the type ${declared}, which Freshet can't read exactly.`;
      throw new FreshetError("schema", problem, "Read the table through a view that converts or omits that column.", {
        dataFree: true,
      });
    }
    case "text":
      return value;
    case "float":
      // Seventeen digits tell any two doubles apart. Snowflake prints fewer unless it is asked.
      return `CASE ${["NaN", "inf", "-inf"].map((odd) => `WHEN ${value} = CAST('${odd}' AS FLOAT) THEN '${odd}'`).join(" ")}
        ELSE TO_CHAR(${value}, 'S0.0000000000000000EE') END`;
    case "binary":
      return `HEX_ENCODE(${value})`;
    case "date":
      return `TO_CHAR(${value}, 'YYYY-MM-DD')`;
    case "time":
      return `TO_CHAR(${value}, '${TIME_FORMAT}')`;
    case "timestamp":
      return `TO_CHAR(${inUtc({ name, declared }, value)}, 'YYYY-MM-DD ${TIME_FORMAT}')`;
    case "json":
      return `TO_JSON(CAST(${value} AS VARIANT))`;
    default:
      return `CAST(${value} AS VARCHAR)`;
  }
}

/** A date or timestamp column's value, on UTC's clock if it has a zone. */
export function inUtc({ name, declared }: HeldColumn, value: string = identifier(name)): string {
  const type = readType(declared);
  return type?.kind === "timestamp" && type.zoned ? `CONVERT_TIMEZONE('UTC', ${value})` : value;
}

/** Uploaded text as the type that `column` is delivered as. */
export function fromText(text: string, column: Column): string {
  const type = deliveredType(column);
  if (type === "VARCHAR") return text;
  if (type === "BINARY") return `TO_BINARY(${text}, 'HEX')`;
  if (type === "VARIANT") return `PARSE_JSON(${text})`;
  return `CAST(${type === "ARRAY" || type === "OBJECT" ? `PARSE_JSON(${text})` : text} AS ${type})`;
}

/** Makes text compare byte by byte, whatever collation its column has. */
export function bytewise(value: string, column: Column): string {
  return deliveredType(column) === "VARCHAR" ? `COLLATE(${value}, 'utf8')` : value;
}

/**
 * A table's column, ready to be compared with a value of the type of `column`. It is cast only if it must be, since a
 * cast keeps Snowflake from skipping partitions.
 */
export function comparable(held: readonly HeldColumn[], column: Column): string {
  const { name, declared } = requireColumn(held, column.name);
  const type = deliveredType(column);
  const alike = familyOf(declared).replace("_TZ", "_LTZ") === familyOf(type);
  return bytewise(alike ? identifier(name) : `CAST(${identifier(name)} AS ${type})`, column);
}

/** A condition on a table's rows, such as that they are `<` the bound. */
export function compared(held: readonly HeldColumn[], operator: Comparison, { column, value }: Bound): string {
  const { name, type } = column;
  // The value may have nanoseconds although the column's type, as it was described, has none.
  const [text, exact]: [string, Column] =
    type.kind === "timestamp" ? [value.replace(/\+00$/, ""), { name, type: { ...type, unit: "ns" } }] : [value, column];
  return `${comparable(held, exact)} ${operator} ${fromText(literal(text), exact)}`;
}

/** A condition for the rows that have one of some values. */
export function isAmong(held: readonly HeldColumn[], { column, values }: Listing): string {
  return `${comparable(held, column)} IN (${values.map((value) => fromText(literal(value), column)).join(", ")})`;
}

export function requireColumn(held: readonly HeldColumn[], name: string): HeldColumn {
  const found = heldNamed(held, name);
  if (found) return found;
  throw new FreshetError(
    "schema",
    `The Snowflake table has no column ${quoted(name)}.`,
    advice`See ${seeing("status", "the entity's status")}.`,
    {
      dataFree: true,
    },
  );
}
