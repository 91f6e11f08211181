import { foldName } from "../../../domain/type-model.js";
import { literal, pathList } from "../../sql/sql.js";
import { JsonScanner } from "../json/json-scanner.js";
import { KeySlots } from "../json/key-slots.js";
import { MAX_CLEAN_LINE_BYTES } from "../limits.js";
import type { ScanTarget } from "../scanner.js";
import { slotName } from "../spool-format.js";
import type { ColumnProfile } from "../values/profile.js";
import { ValueShape } from "../values/shapes.js";
import { anyOf, exactly, type Grammar } from "./grammar.js";
import { fitsDecimal, knownMoments, knownNumbers } from "./known-values.js";

const PLAIN = String.raw`[^"\\\0-\x1f]`;
const HEX = "[0-9a-fA-F]";
/** Not the spool's control characters, nor half of a surrogate pair. */
const ESCAPE = String.raw`\\(?:["\\/bfnrt]|u(?!00[01]|[dD][89a-fA-F])${HEX}{4}|u[dD][89abAB]${HEX}{2}\\u[dD][c-fC-F]${HEX}{2})`;
const STRING = `"${PLAIN}*(?:${ESCAPE}${PLAIN}*)*"`;
const INTEGER = String.raw`-?[1-9]\d{0,17}|0`;
/** DuckDB reads a fraction as a double. It prints that as it was only with 15 digits, no spare zero and no exponent. */
const FRACTION = String.raw`-?(?![\d.]{17}|0\.0000)(?:[1-9]\d*|0)\.(?:\d*[1-9]|0)`;
const NUMBER = anyOf([FRACTION, INTEGER]);
const VALUE = anyOf([STRING, NUMBER, "true|false|null"]);
/** The first group is what precedes the value, and the second is the key. */
const MEMBER = new RegExp(`([{,] ?"(${PLAIN}+)" ?: ?)${VALUE}`, "gy");

/** A clean JSON file has one object on each line, all with the same keys in the same order, and no list or object inside. */
export function jsonGrammar(head: Buffer, target: ScanTarget): Grammar | undefined {
  const { format, skipRows, nullValues } = target.options;
  const members = [...head.toString("utf8", 0, Math.max(head.indexOf("\n"), 0)).matchAll(MEMBER)];
  const keys = members.map(([, , key = ""]) => key);
  const keepsQuotes = keys.some((key) => target.asked.get(foldName(key))?.kind === "json");
  if (keys.length === 0 || keepsQuotes || format === "debezium" || skipRows || nullValues?.length) return undefined;

  const scanner = new JsonScanner(target, new KeySlots());
  const lineOf = (values: readonly string[]): string =>
    String.raw`${members.map(([, before = ""], at) => exactly(before) + values[at]).join("")} ?\}(?:\r?\n|$)`;
  return {
    scanner,
    width: keys.length,
    header: { bytes: 0, lines: 0 },
    cleanLine: lineOf(keys.map(() => VALUE)),
    knownLine: () => (scanner.profiles.every(fitsDecimal) ? lineOf(scanner.profiles.map(knownValue)) : undefined),
    reader: (
      path,
    ) => `read_json(${pathList([path])}, columns = {${keys.map((key) => `${literal(key)}: 'VARCHAR'`).join(", ")}},
      format = 'newline_delimited', records = true, auto_detect = false, hive_partitioning = false, compression = 'none',
      maximum_object_size = ${MAX_CLEAN_LINE_BYTES}) AS slots(${keys.map((_, slot) => slotName(slot)).join(", ")})`,
  };
}

function knownValue(profile: ColumnProfile): string {
  const numbers = knownNumbers(profile, ["."]);
  return anyOf([
    ...(profile.firstWord ? [STRING] : knownMoments(profile).map((moment) => `"${moment}"`)),
    ...(numbers.length > 0 ? [`(?=${NUMBER}[ ,}])${anyOf(numbers)}`] : []),
    ...(profile.shapes & ValueShape.boolean ? ["true|false"] : []),
    "null",
  ]);
}
