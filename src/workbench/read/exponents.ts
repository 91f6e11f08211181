import { type ColumnType, MAX_PRECISION } from "../../domain/type-model.js";
import { NUMBER, STRING_BODY } from "../sql/json-text.js";

/** The most digits of a decimal that DuckDB keeps in 64 bits. */
const SHORT_PRECISION = 18;

/**
 * SQL that reads a number's text, which may have an exponent, as a decimal with the scale of `to`. Digits past that
 * scale are cut off. DuckDB's own cast loses digits of `0.0000000000000000015e+18`, and refuses `125e-2` at scale 16.
 */
export function scaledDecimal(text: string, to: ColumnType): string {
  const scale = to.kind === "decimal" ? to.scale : 0;
  const precision = to.kind === "decimal" && to.digits + scale <= SHORT_PRECISION ? SHORT_PRECISION : MAX_PRECISION;
  const digits = String.raw`regexp_replace(${text}, '[eE].*|\.', '', 'g')`;
  const exponent = String.raw`coalesce(TRY_CAST(regexp_extract(${text}, '[eE]([+-]?0*\d{1,3})$', 1) AS INTEGER), 0)`;
  const length = String.raw`CAST(length(regexp_extract(${text}, '^-?\d*')) AS INTEGER) + ${exponent} + ${scale}`;
  // The number in units of its last place. The point makes zero of what has no digit left.
  const units = `CAST(rpad(${digits}, ${length}, '0') || '.0' AS DECIMAL(${precision},0))`;
  return scale === 0 ? units : `(${units} * CAST('0.${"1".padStart(scale, "0")}' AS DECIMAL(${precision},${scale})))`;
}

/**
 * SQL for JSON text in which each `ValueShape.oddExponent` is written out, so `125e-2` is `1.25`. It goes token by token,
 * since an expression for each field of a wide object takes minutes to plan.
 */
export function withoutOddExponents(json: string): string {
  const part = (group: number): string => String.raw`regexp_extract(_token, '^(-?)(\d+)\.?(\d*)[eE](.+)', ${group})`;
  const digits = `(${part(2)} || ${part(3)})`;
  const point = `CAST(length(${part(2)}) + CAST(${part(4)} AS INTEGER) AS INTEGER)`;
  const whole = `coalesce(nullif(ltrim(rpad(${digits}, ${point}, '0'), '0'), ''), '0')`;
  const fraction = `rtrim(rtrim('.' || repeat('0', -${point}) || substr(${digits}, greatest(${point}, 0) + 1), '0'), '.')`;
  const isOdd = String.raw`regexp_full_match(_token, '-?[\d.]+[eE][+-]?\d{1,3}')
    AND NOT regexp_matches(_token, '^-?[1-9](\.\d{1,16})?[eE]')`;
  const tokens = String.raw`regexp_extract_all(${json}, '"${STRING_BODY}"|${NUMBER}|[^"\d-]+|-')`;
  const written = `CASE WHEN ${isOdd} THEN ${part(1)} || ${whole} || ${fraction} ELSE _token END`;
  return `list_aggr(list_transform(${tokens}, lambda _token: ${written}), 'string_agg', '')`;
}
