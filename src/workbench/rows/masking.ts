import { FreshetError } from "../../domain/errors.js";
import { quoted } from "../../domain/phrases.js";
import { type Column, type ColumnType, isShaped } from "../../domain/type-model.js";
import { sqlType } from "../../domain/type-sql.js";

/** SHA-256's block. */
const BLOCK_BYTES = 64;

/** What every hashed value matches. */
export const HASH_PATTERN = "[0-9a-f]{64}";

/** SQL for the HMAC-SHA-256 of a column's `value`, in hexadecimal. NULL gives NULL. `key` has at most a block's bytes. */
export function hashSql(value: string, { name, type }: Column, key: Uint8Array): string {
  if (isShaped(type)) {
    const problem = `mask asks for a hash of the column ${quoted(name)}, which is ${sqlType(type)}.`;
    throw new FreshetError("schema", problem, 'Only single values can be hashed. Use "null", or exclude.', {
      dataFree: true,
    });
  }
  const padded = (pad: number): string =>
    `unhex('${Buffer.from(Array.from({ length: BLOCK_BYTES }, (_, at) => (key[at] ?? 0) ^ pad)).toString("hex")}')`;
  const bytes = type.kind === "binary" ? value : `encode(${plainText(value, type)})`;
  return `sha256(${padded(0x5c)} || unhex(sha256(${padded(0x36)} || ${bytes})))`;
}

/** A value as text that is the same under every type that its own widens to, and in every time zone. */
function plainText(value: string, type: ColumnType): string {
  const text = `CAST(${value} AS VARCHAR)`;
  switch (type.kind) {
    case "decimal":
      // A type without digits before the point prints none.
      return `regexp_replace(${type.scale > 0 ? `rtrim(rtrim(${text}, '0'), '.')` : text}, '^(-?)(\\.|$)', '\\10\\2')`;
    case "float":
      return `regexp_replace(CAST(CAST(${value} AS DOUBLE) + 0 AS VARCHAR), '\\.0$', '')`;
    case "timestamp":
      return type.zoned
        ? `CASE WHEN isfinite(${value}) THEN CAST(make_timestamp(epoch_us(${value})) AS VARCHAR) || '+00' ELSE ${text} END`
        : `regexp_replace(${text}, ' 00:00:00$', '')`;
    default:
      return text;
  }
}
