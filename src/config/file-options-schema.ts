import { z } from "zod";
import {
  COMPRESSIONS,
  DECIMAL_HANDLING_MODES,
  EXPORT_COMPRESSIONS,
  EXPORT_FORMATS,
  FILE_FORMATS,
  MERGED_CELLS,
  SUBTOTALS,
} from "../domain/file-options.js";
import { defining, listOf, numeric, parsed, section, text } from "../ports/settings.js";
import { accepts, anyGlob, instant } from "./value-schemas.js";
import { scalar } from "./where.js";

const character = z
  .string()
  .refine((value) => Buffer.byteLength(value) <= 1, "Expected one ASCII character, or '' for none.");

export const fileOptionsSchema = section({
  format: defining(z.enum(FILE_FORMATS).optional(), "`csv`, `jsonl`, `json`, `parquet`, `avro`, `xlsx` or `debezium`."),
  compression: defining(z.enum(COMPRESSIONS).optional(), "`none`, `gzip`, `zstd` or `zip`."),
  member: defining(anyGlob.optional(), "The name of the file to read in a zip file, or a glob."),
  sheet: defining(text.optional(), "The name of the sheet to read in a workbook."),
  mergedCells: defining(
    z.enum(MERGED_CELLS).optional(),
    "Which rows of merged cells get the value: `repeat` for all, or `first`.",
  ),
  delimiter: defining(text.transform((value) => (value === "\\t" ? "\t" : value)).optional(), "Between CSV fields."),
  quote: defining(character.optional(), "Around CSV fields; `''` for none."),
  escape: defining(character.optional(), "Before a quote, a delimiter or a line end that is part of a value."),
  header: defining(z.boolean().optional(), "Whether the first row names the columns."),
  skipRows: defining(numeric(z.int().min(0)).optional(), "Lines to skip before the header."),
  headerRows: defining(
    numeric(z.int().min(1).max(20)).optional(),
    "Rows that the header takes, such as 2 with a row of units. The first names the columns.",
  ),
  skipFooter: defining(numeric(z.int().min(0)).optional(), "Lines to skip at the end, not counting blank ones."),
  subtotals: defining(
    z.enum(SUBTOTALS).optional(),
    "Rows with the sums of other rows: `skip` them, or `keep` them as data.",
  ),
  comment: defining(z.string().max(16).optional(), "Lines that start with this are skipped. `''` for none."),
  encoding: defining(
    parsed(encodingName, "Expected an encoding, such as utf-8, utf-16le or windows-1252.").optional(),
    "Such as `utf-8`, `utf-16le` or `windows-1252`.",
  ),
  nullValues: defining(listOf(scalar).optional(), "Text that stands for NULL."),
  decimalSeparator: defining(z.enum([".", ","]).optional(), "`.` or `,`."),
  dateFormat: defining(text.optional(), "A `strptime` format, such as `%d/%m/%Y`."),
  timestampFormat: defining(text.optional(), "A `strptime` format, such as `%d/%m/%Y %H:%M`."),
  truncatedAt: defining(
    text
      .refine(
        (value) => /^[\da-f]{16,}(-[\da-f]{16,})+$/.test(value),
        "Expected the log position that the truncate's error gives.",
      )
      .optional(),
    "For `debezium`: the log position of [a truncate](change-events.md#truncates). Events up to it are left out.",
  ),
  logRestarts: defining(
    listOf(instant).optional(),
    "For `debezium`: the times at which [the log started again](change-events.md#failovers-and-new-snapshots). Events sent from each on outrank all earlier ones.",
  ),
  decimalHandlingMode: defining(
    z.enum(DECIMAL_HANDLING_MODES).optional(),
    "For `debezium` without schemas: whether decimals are base64 (`precise`) or digits (`string`).",
  ),
});

export const exportSchema = section({
  ...fileOptionsSchema.pick({ delimiter: true, quote: true, escape: true, header: true }).shape,
  format: defining(z.enum(EXPORT_FORMATS).optional(), "`parquet` (default), `csv`, `jsonl` or `json`."),
  compression: defining(
    z.enum(EXPORT_COMPRESSIONS).optional(),
    "`none`, `gzip` or `zstd`. Default: Snappy inside Parquet, and otherwise none.",
  ),
  nullValues: defining(listOf(scalar).optional(), "The text to write for NULL in CSV."),
  dateFormat: defining(text.optional(), "For CSV: a `strftime` format, such as `%d/%m/%Y`."),
  timestampFormat: defining(text.optional(), "For CSV: a `strftime` format, such as `%d/%m/%Y %H:%M`."),
});

function encodingName(label: string): string | undefined {
  const spellings = [label, label.replaceAll(/[-_]/g, "")];
  const known = spellings.find(accepts((spelling) => new TextDecoder(spelling)));
  return known && new TextDecoder(known).encoding;
}
