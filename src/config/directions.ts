import { readsChangeEvents } from "../domain/change-events.js";
import { parseDatePath } from "../domain/date-path.js";
import { DEFAULTS, isKeyed, type Pattern } from "../domain/definition.js";
import { GRAINS } from "../domain/slices.js";
import type { Partition } from "../domain/slicing.js";
import type { Checker } from "./checker.js";
import { checkKeysShown, checkWriting, exportsRows } from "./export.js";
import type { EntitySettings } from "./schema.js";
import type { Path } from "./yaml-file.js";

type Holds = "files" | "tables";
export type Direction = `${Holds} to ${Holds}`;
type Setting = keyof EntitySettings;

interface Rules {
  readonly patterns: readonly Pattern[];
  /** Settings that can't apply, with the cause and the next step. */
  readonly refused: readonly (readonly [readonly Setting[], string])[];
}

const OF_FILES = [
  [
    "globs",
    "snapshots",
    "sameDateSnapshots",
    "partialSnapshots",
    "fileOrder",
    "readyWhen",
    "onBadFile",
    "optionalColumns",
  ],
  "The source is a table, and this is about files. Remove it.",
] as const;
const OF_TABLES = [
  [["lookback"], "The source holds files, and this is about a table's cursor. Remove it."],
  [["reconcile", "changes"], "The source holds files, and this is about a table's rows. Remove it."],
  [["ttl"], "The source holds files, whose ttl is a setting of the source. Remove it."],
] as const;

const RULES: Readonly<Record<Direction, Rules>> = {
  "files to files": {
    patterns: ["mirror", "append"],
    refused: [
      ...OF_TABLES,
      [
        ["snapshots", "sameDateSnapshots", "partialSnapshots", "onDeleted"],
        "A file share follows its pattern, mirror or append, and this is about a table's rows. Remove it.",
      ],
      [
        [
          "primaryKeys",
          "cursor",
          "deleteFlags",
          "fileOptions",
          "fileOrder",
          "columns",
          "select",
          "exclude",
          "mask",
          "rename",
          "where",
          "onBadFile",
          "optionalColumns",
        ],
        "A file share gets files byte for byte, so this can't apply. Add export: { format: parquet } to deliver rows, or remove this.",
      ],
    ],
  },
  "files to tables": { patterns: ["append", "merge", "replaceGroups", "overwrite"], refused: OF_TABLES },
  "tables to tables": {
    patterns: ["overwrite", "append", "merge"],
    refused: [
      OF_FILES,
      [
        ["fileOptions"],
        "Neither the source nor the share holds files. Move it to export if it is for file shares, or remove it.",
      ],
    ],
  },
  "tables to files": {
    patterns: ["overwrite", "append", "merge"],
    refused: [OF_FILES],
  },
};

export function patternsOf(direction: Direction): readonly Pattern[] {
  return RULES[direction].patterns;
}

/** Gives an entity's pattern, having checked that it and the other settings suit the source and the share. */
export function resolvePattern(settings: EntitySettings, direction: Direction, at: Path, checker: Checker): Pattern {
  const defaults: Partial<Record<Setting, unknown>> = DEFAULTS;
  const given = (setting: Setting): boolean =>
    settings[setting] !== undefined && JSON.stringify(settings[setting]) !== JSON.stringify(defaults[setting]);
  const isCopy = direction === "files to files" && !exportsRows(settings);
  // Files that are exported as rows follow the rules of a table.
  const { patterns, refused } = RULES[direction === "files to files" && !isCopy ? "files to tables" : direction];
  const fromTable = direction.startsWith("tables");
  const usual = fromTable && !given("cursor") ? "overwrite" : isCopy ? "mirror" : "append";
  const written = settings.pattern ?? (given("primaryKeys") && patterns.includes("merge") ? "merge" : usual);
  // `changes` is a merge, and differs only in how a file share gets it.
  const pattern = written === "changes" ? "merge" : written;

  const refusePattern = (message: string): void => checker.error([...at, "pattern"], message);
  if (!patterns.includes(pattern))
    refusePattern(
      direction === "files to files" && !isCopy
        ? `export delivers rows, and ${pattern} copies files. Remove one.`
        : `From ${direction}, ${pattern} can't be used. Use one of: ${patterns.join(", ")}${isCopy ? ", or add export" : ""}.`,
    );
  else if (isKeyed(pattern) && !given("primaryKeys"))
    refusePattern(`${written} needs primaryKeys. Add them, or use append.`);
  else if (fromTable && pattern === "append" && !given("cursor"))
    refusePattern("append from a table needs a cursor. Add one, or use overwrite.");

  for (const [names, why] of refused) {
    for (const name of names.filter(given)) checker.error([...at, name], why);
  }
  if (settings.partition) checkPartition(settings.partition, { fromTable, isCopy }, [...at, "partition"], checker);
  if (direction === "tables to files") checkWriting(settings.fileOptions ?? {}, [...at, "fileOptions"], checker);
  if (written === "changes" && direction.endsWith("files")) checkKeysShown(settings, at, checker);
  if (settings.export) checkWriting(settings.export, [...at, "export"], checker);
  if (direction === "tables to files" && settings.export && given("fileOptions")) {
    const message = "From a table, this says how to write the files, as export does. Move it there.";
    checker.error([...at, "fileOptions"], message, [...at, "export"]);
  }
  if (!fromTable && !isCopy) checkChangeEvents(settings, pattern, at, checker);

  const isRefused = (name: Setting): boolean => refused.some(([names]) => names.includes(name));
  for (const name of idleUnder(pattern, fromTable, given("cursor")).filter((one) => given(one) && !isRefused(one))) {
    const isOfTables = OF_TABLES.some(([names]) => names.some((one) => one === name));
    const fix = isOfTables ? "use append or merge with a cursor" : "use merge with primaryKeys";
    const conflicting = settings.pattern && [...at, "pattern"];
    checker.warn([...at, name], `This has no effect under ${pattern}. Remove it, or ${fix}.`, conflicting);
  }
  return pattern;
}

function idleUnder(pattern: Pattern, fromTable: boolean, hasCursor: boolean): Setting[] {
  const followsCursor = hasCursor && (pattern === "merge" || (fromTable && pattern === "append"));
  return [
    ...(isKeyed(pattern) ? [] : (["primaryKeys", "deleteFlags"] as const)),
    ...(followsCursor ? [] : (["cursor", "lookback"] as const)),
    ...(pattern === "overwrite" ? (["reconcile", "ttl", "onDeleted"] as const) : []),
  ];
}

function checkChangeEvents(settings: EntitySettings, pattern: Pattern, at: Path, checker: Checker): void {
  const format = [...at, "fileOptions", "format"];
  if (!readsChangeEvents(settings)) {
    const idle = "This is for change events. Remove it, or set format: debezium.";
    if (settings.partialSnapshots !== undefined) checker.error([...at, "partialSnapshots"], idle);
    for (const name of ["truncatedAt", "logRestarts", "decimalHandlingMode"] as const) {
      if (settings.fileOptions?.[name] !== undefined) checker.error([...at, "fileOptions", name], idle);
    }
  } else if (pattern !== "merge") {
    const message = "Change events are read from files, and merged into a table by key. Use merge with primaryKeys.";
    checker.error(format, message, settings.pattern && [...at, "pattern"]);
  } else if (settings.cursor !== undefined) {
    checker.error(
      [...at, "cursor"],
      "Change events are applied in the order of the database's log. Remove this.",
      format,
    );
  }
}

function checkPartition(
  { path, column, by }: Partition,
  { fromTable, isCopy }: Readonly<Record<"fromTable" | "isCopy", boolean>>,
  at: Path,
  checker: Checker,
): void {
  const refuse = (name: keyof Partition, message: string, conflicting?: Path): void =>
    checker.error([...at, name], message, conflicting);
  const finest = path === undefined ? undefined : parseDatePath(path)?.grain;
  if (path !== undefined && fromTable) {
    refuse("path", "The source is a table, and has no paths. Use column.");
  } else if (column !== undefined && isCopy) {
    refuse("column", "A file share gets files byte for byte, so their columns aren't read. Use path, or add export.");
  } else if (path !== undefined && column !== undefined) {
    refuse("column", "A slice comes from path or from column. Remove one.", [...at, "path"]);
  } else if (by && finest && GRAINS.indexOf(by) < GRAINS.indexOf(finest)) {
    refuse("by", `The path tells only the ${finest}. Remove this, or add to the path.`, [...at, "path"]);
  }
}
