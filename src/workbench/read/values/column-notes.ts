import type { FileNote } from "../../../domain/file-profile.js";
import { foldName } from "../../../domain/type-model.js";
import { excerpt } from "../bad-file.js";
import { unescapeText } from "../spool-format.js";
import type { InferredType } from "./inferred-type.js";
import { isMissing } from "./missing.js";
import type { ColumnProfile } from "./profile.js";
import { ValueShape } from "./shapes.js";

const MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*";
const NUMERIC_DATE = /^\d\d?([/.-])\d\d?\1\d{4}\b|^\d\d?\/\d\d?\/\d\d\b/;
const NAMED_DATE = new RegExp(`^(\\d\\d?[ -]${MONTH}[ -]\\d{2,4}|${MONTH} \\d\\d?,? \\d{4})\\b`, "i");
/** Dates as other languages and programs write them: `14.03.26`, `14. März 2026`, `2026年3月14日`, `09:30:00 CET`. */
const OTHER_DATE = new RegExp(
  [
    String.raw`^(0[1-9]|[12]\d|3[01])\.(0[1-9]|1[0-2])\.\d\d($| \d)`,
    String.raw`^(\p{L}{2,10}\.?,? )?\d\d?\.? (de )?(\p{L}{3,10}\.?|\d\d?\.) (de )?(19|20)\d\d($|,? \d\d?:)`,
    String.raw`^(19|20)\d\d(\. ?\d\d\. ?\d\d\.?($| \d)|[年년] ?\d\d?[月월])`,
    String.raw`^\d{4}-\d\d-\d\d[ T]\d\d:\d\d[\d:.]*(,\d+| ?[+-][\d:]+(\[.*\])?| [A-Z]{3,4})$`,
  ].join("|"),
  "u",
);
/** A number with a currency, a percent sign, spaces around it, Swiss or Indian groups, an accountant's minus, or digits beyond ASCII. */
const FORMATTED_NUMBER = /^[\s(\u2212\p{Sc}-]*\p{Nd}[\p{Nd}.,'\u2019\u066B\u066C\uFF0E\uFF0C]*[\s)%\p{Sc}-]*$/u;
/** Digits such as a postcode or a phone number, which nobody expects to be read as a number. */
const CODE = /^(?!\d\d?(,\d\d)+,\d{3}(\.\d+)?$)\+?[\d.,eE-]*\d$/;
const TOTAL = /^(grand |sub)?totals?:?$/i;

/** Says why a column is text where a user would expect better, and which setting would change that. */
export function columnNote(name: string, profile: ColumnProfile, inference: InferredType): FileNote | undefined {
  const note = (topic: string, text: string): FileNote => ({
    topic: `${topic} ${foldName(name)}`,
    text: `Column ${excerpt(name)} stays text, because ${text}`,
  });
  if (inference.doubtful) {
    return note(
      "separator",
      "its points, commas or spaces could mark decimals or thousands. Set `fileOptions.decimalSeparator` to read it as numbers.",
    );
  }
  const example = profile.firstWord ?? profile.localDates.first;
  const isPartlyZoned = profile.shapes & ValueShape.zoned && profile.shapes & ValueShape.timestamp;
  if (!example && isPartlyZoned && inference.type.kind === "text")
    return note(
      "zones",
      "only some of its times have an offset. Export all with one, or set its type in `columns` to string.",
    );
  if (!example) return undefined;
  const value = unescapeText(example.text);
  const found = `line ${example.line} has ${excerpt(value)}`;
  if (!profile.firstWord || [NUMERIC_DATE, NAMED_DATE, OTHER_DATE].some((date) => date.test(value))) {
    const why = whyNoDate(profile, inference);
    const setting = /\d:\d\d/.test(value)
      ? "`fileOptions.timestampFormat` (the `dateFormat` of values with a time), such as `%d/%m/%Y %H:%M`"
      : "`fileOptions.dateFormat`, such as `%d/%m/%Y`";
    return note("date", `${found}, and ${why}. To read it, set ${setting}.`);
  }
  if (CODE.test(value)) return undefined;
  if (FORMATTED_NUMBER.test(value)) {
    return note(
      "dressed",
      `${found}, which is no plain number. Export it as one, or set its type in \`columns\` to string.`,
    );
  }
  // The remaining cases get a warning only if other values had a type.
  if (profile.shapes === ValueShape.word) return undefined;
  if (isMissing(value)) {
    return note("missing", `${found}. If that means no value, list it in \`fileOptions.nullValues\`.`);
  }
  if (TOTAL.test(value) || foldName(value) === foldName(name)) {
    return note(
      "stray",
      `${found}. If that is a row of totals or a second header, remove it, or set \`fileOptions.skipFooter\` or \`headerRows\`: it is delivered as data.`,
    );
  }
  return note("odd", `${found}, unlike the values above it. Correct that, or set its type in \`columns\` to string.`);
}

/** The note of a column whose dates can be read matters only if it is text all the same, because of other files. */
function whyNoDate({ firstWord, localDates }: ColumnProfile, { type }: InferredType): string {
  if (type.kind !== "text") return "other files write the column in another way";
  if (firstWord && localDates.first) return "the dates above it don't fit that";
  if (!firstWord && [...localDates.orders.values()].some((orders) => orders.length > 1))
    return "all its dates could be day-first or month-first";
  return "that is no date that Freshet reads by itself";
}
