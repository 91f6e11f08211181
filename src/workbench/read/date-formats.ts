import { sqlType } from "../../domain/column-type.js";
import { FreshetError } from "../../domain/errors.js";
import type { FileOptions } from "../../domain/file-options.js";
import { quoted } from "../../domain/phrases.js";
import { type ColumnType, foldName } from "../../domain/type-model.js";
import type { Workbench } from "../session/workbench.js";
import { literal } from "../sql/sql.js";
import { excerpt } from "./bad-file.js";
import type { ScannedColumn } from "./scanner.js";
import { slotName, unescapeText } from "./spool-format.js";

const SETTINGS = ["dateFormat", "timestampFormat"] as const;

/** A scanned file whose columns `applyDateFormats` may replace. */
export interface DateFormatInput {
  readonly id: number;
  columns: readonly ScannedColumn[];
}

/** SQL for text read by a `strptime` format, or NULL where it doesn't follow the format. */
export function parseWithFormat(text: string, format: string, type?: ColumnType): string {
  const parsed = `TRY(try_strptime(${text}, ${literal(format)}))`;
  // strptime takes "24" for the year 24, and words such as "epoch" for 1900.
  const fullYear = format.includes("%Y") ? String.raw`'\d{4}'` : String.raw`'\d'`;
  const value = `CASE WHEN regexp_matches(${text}, ${fullYear}) THEN ${parsed} END`;
  return type ? `CAST(${value} AS ${sqlType(type)})` : value;
}

export async function checkDateFormats(bench: Workbench, options: FileOptions): Promise<void> {
  for (const setting of SETTINGS) {
    const format = options[setting];
    if (format === undefined) continue;
    try {
      await bench.query(`SELECT try_strptime('', ${literal(format)})`);
    } catch (cause) {
      await bench.pause();
      const problem = `\`fileOptions.${setting}\` is ${quoted(format)}, which is no strptime format.`;
      throw new FreshetError("config", problem, "Write it like `%d/%m/%Y` or `%d/%m/%Y %H:%M:%S`.", { cause });
    }
  }
}

/** Finds, in one pass over a spool group, the columns of each file whose every value follows a format setting. */
export async function applyDateFormats(
  bench: Workbench,
  relation: string,
  files: readonly DateFormatInput[],
  options: FileOptions,
): Promise<void> {
  const formats = SETTINGS.flatMap((setting) => (options[setting] ? [{ setting, format: options[setting] }] : []));
  const slots = new Set(
    formats.length > 0 ? files.flatMap(({ columns }) => columns.filter(mayBeDated).map(({ slot }) => slot)) : [],
  );
  if (slots.size === 0) return;

  const trials = [...slots].flatMap((slot) =>
    formats.map(({ setting, format }) => {
      const text = slotName(slot);
      const parsed = parseWithFormat(text, format);
      // A bare number is a date only if it is written just as the format writes it.
      const fits = `${parsed} IS NOT NULL AND (regexp_matches(${text}, '\\D') OR strftime(${parsed}, ${literal(format)}) = ${text})`;
      return `{'fitting': count(*) FILTER (${fits}),
        'misfit': arg_min(left(${text}, 100), position) FILTER (${text} IS NOT NULL AND NOT (${fits})),
        'distant': bool_or(year(${parsed}) NOT BETWEEN 1678 AND 2261)} AS "${setting} ${slot}"`;
    }),
  );
  const rows = await bench.query<{ file: number } & Record<string, FormatTrial>>(
    `SELECT file, ${trials.join(", ")} FROM ${relation} GROUP BY file`,
  );
  const byFile = new Map(rows.map((row) => [row.file, row]));
  for (const file of files) {
    file.columns = file.columns.map((column) => {
      const results = formats.map((each) => ({
        ...each,
        trial: byFile.get(file.id)?.[`${each.setting} ${column.slot}`],
      }));
      return mayBeDated(column) ? withMatchingFormat(column, results) : column;
    });
  }
}

interface FormatTrial {
  readonly fitting: bigint;
  readonly misfit: string | null;
  readonly distant: boolean | null;
}

function mayBeDated({ inference, nested }: ScannedColumn): boolean {
  return !nested && ["text", "integer", "date", "timestamp"].includes(inference.type.kind);
}

function withMatchingFormat(
  column: ScannedColumn,
  results: readonly { setting: string; format: string; trial?: FormatTrial }[],
): ScannedColumn {
  const whole = results.find(({ trial }) => trial?.fitting && trial.misfit === null);
  if (whole) {
    return { ...column, dated: { format: whole.format, type: typeOfFormat(whole.format, whole.trial?.distant) } };
  }
  const partial = results.find(({ trial }) => trial?.fitting);
  if (!partial || column.inference.type.kind !== "text") return column;
  const misfit = excerpt(unescapeText(partial.trial?.misfit ?? ""));
  const text = `Column ${excerpt(column.name)} stays text, because ${misfit} doesn't follow \`fileOptions.${partial.setting}\`. Correct the value or the setting.`;
  return { ...column, note: { topic: `misfit ${foldName(column.name)}`, text } };
}

/** The type that a format gives. Its fields decide, not its setting, so that a time in `dateFormat` is kept. */
function typeOfFormat(format: string, isDistant: boolean | null | undefined): ColumnType {
  const fields = format.replaceAll("%%", "");
  const distant = isDistant ? { distant: true as const } : undefined;
  if (!/%-?[HIMSTXcfgnpzZ]/.test(fields)) return { kind: "date", ...distant };
  return { kind: "timestamp", zoned: /%[zZ]/.test(fields), unit: fields.includes("%n") ? "ns" : "us", ...distant };
}
