import { literal, pathList } from "../../sql/sql.js";
import { CsvScanner } from "../csv/csv-scanner.js";
import { mayHaveTotalLabel } from "../csv/total-labels.js";
import { MAX_CLEAN_LINE_BYTES } from "../limits.js";
import type { ScanTarget } from "../scanner.js";
import { slotName } from "../spool-format.js";
import type { ColumnProfile } from "../values/profile.js";
import { anyOf, exactly, type Grammar } from "./grammar.js";
import { fitsDecimal, knownBooleans, knownMoments, knownNumbers } from "./known-values.js";

const DELIMITERS = [",", ";", "\t", "|"];
/** Line ends are among these, so a clean row is one line. */
const CONTROLS = String.raw`\0-\x08\x0a-\x1f`;
const QUOTED = `"[^"${CONTROLS}]*(?:""[^"${CONTROLS}]*)*"`;

/** A clean CSV file has at most a header above its rows, one kind of line end, and quotes only as RFC 4180 has them. */
export function csvGrammar(head: Buffer, target: ScanTarget): Grammar | undefined {
  const { comment, skipFooter, nullValues = [] } = target.options;
  const scanner = new CsvScanner(target);
  const table = comment || skipFooter ? undefined : scanner.scanHeader(head);
  if (!table) return undefined;
  const { dialect, hasHeader, names, start, line } = table.layout;
  const { delimiter } = dialect;
  const isUsual = DELIMITERS.includes(delimiter) && dialect.quote === '"' && dialect.escape === '"';
  if (!isUsual || dialect.padded || dialect.escapesDelimiters || line !== Number(hasHeader) + 1) return undefined;

  const lineEnd = head[head.indexOf("\n") - 1] === "\r".charCodeAt(0) ? String.raw`\r\n` : String.raw`\n`;
  const lineOf = (fields: readonly string[]): string => `${fields.join(exactly(delimiter))}(?:${lineEnd}|$)`;
  const unquoted = `[^"${delimiter}${CONTROLS}]*`;
  const text = anyOf([QUOTED, unquoted]);
  const nulls = nullValues.filter((value) => value && new RegExp(`^${unquoted}$`).test(value)).map(exactly);
  const marks = [".", ","].filter((mark) => mark !== delimiter);
  const knownField = (profile: ColumnProfile): string => {
    if (profile.isText) return text;
    const values = [...knownNumbers(profile, marks), ...knownMoments(profile), ...knownBooleans(profile), ...nulls];
    return values.length > 0 ? anyOf([...values, `"${anyOf(values)}"`, ""]) : "";
  };
  // The scanner may leave out an empty row, a comment, and a repeated header with or without its byte-order mark.
  const leftOut = [lineOf(names.map(() => "")), '"?#|\ufeff', lineOf(names.map((name) => `"?${spelledInCsv(name)}"?`))];

  const slots = names.map((_, slot) => slotName(slot));
  const isNull = (slot: string): string => `${slot} IN (${nullValues.map(literal).join(", ")})`;
  const values = slots.map((slot) => (nullValues.length > 0 ? `if(${isNull(slot)}, NULL, ${slot}) AS ${slot}` : slot));
  return {
    scanner,
    width: names.length,
    header: { bytes: start, lines: line - 1 },
    cleanLine: lineOf(names.map(() => text)),
    knownLine: () =>
      table.profiles.every(fitsDecimal) ? `(?!${anyOf(leftOut)})${lineOf(table.profiles.map(knownField))}` : undefined,
    needsScanner: mayHaveTotalLabel,
    reader: (path) => `(SELECT ${values.join(", ")} FROM read_csv(${pathList([path])},
      columns = {${slots.map((slot) => `${slot}: 'VARCHAR'`).join(", ")}}, header = ${hasHeader},
      delim = ${literal(delimiter)}, quote = '"', escape = '"', new_line = '${lineEnd}', allow_quoted_nulls = false,
      auto_detect = false, hive_partitioning = false, compression = 'none', parallel = false,
      max_line_size = ${MAX_CLEAN_LINE_BYTES}, buffer_size = ${4 * MAX_CLEAN_LINE_BYTES}))`,
  };
}

function spelledInCsv(name: string): string {
  return exactly(name.replaceAll('"', '""'));
}
