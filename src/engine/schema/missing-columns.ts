import { type ColumnMention, columnMentions } from "../../config/column-mentions.js";
import type { Entity, Route } from "../../config/config.js";
import { ADDED_PREFIX } from "../../domain/added-columns.js";
import { sourceNames } from "../../domain/column-renames.js";
import { isKeyed } from "../../domain/definition.js";
import { hasName } from "../../domain/entitlement.js";
import { quoted } from "../../domain/phrases.js";
import { columnNamed } from "../../domain/schema.js";
import { type Column, foldName } from "../../domain/type-model.js";
import { nearSpelling, suggestion } from "../../ports/settings.js";
import { misspeltFlags } from "../../workbench/rows/delete-flags.js";

/** A column that a setting names and the source lacks. */
export interface MissingColumn extends ColumnMention {
  readonly message: string;
  /** The part of `message` with the nearest spelling, or else the source's columns. */
  readonly suggestion: string;
  /** Whether runs fail for it. Otherwise the setting only has no effect. */
  readonly isFatal: boolean;
}

/**
 * Every column that an entity's settings name, and that isn't among the source's `columns`. Those have the names that
 * `rename` gives. A column that was `seenEarlier` may stay in `exclude`, `mask` and `rename`.
 */
export function missingColumns(
  { definition, reading, source }: Route,
  { expect }: Pick<Entity, "expect">,
  columns: readonly Column[],
  seenEarlier: readonly string[] = [],
): MissingColumn[] {
  const { rename, pattern } = definition;
  const isAdded = (name: string): boolean => foldName(name).startsWith(ADDED_PREFIX);
  const known = columns.map(({ name }) => name).filter((name) => !isAdded(name));
  const isAbsent = (name: string): boolean => !isAdded(name) && !columnNamed(columns, name);
  const isUnseen = (name: string): boolean => isAbsent(name) && !hasName(seenEarlier, name);
  const unrenamed = Object.entries(rename).filter(([, name]) => isUnseen(name));
  const misspelt = misspeltFlags(definition, columns).map(({ flag }) => flag);

  const mentions = columnMentions({
    ...definition,
    ...reading,
    exclude: reading.exclude ?? definition.exclude,
    expect,
  });
  const missing = mentions.filter(({ setting, name }) => {
    // The fault is then in `rename`, and is reported there.
    if (unrenamed.some(([, given]) => hasName([given], name))) return false;
    if (setting === "optionalColumns") return isAbsent(name) && nearSpelling(name, known) !== "";
    return setting === "exclude" || setting === "mask" ? isUnseen(name) : isAbsent(name);
  });
  const isFatal = ({ setting, name }: ColumnMention): boolean => {
    if (setting === "deleteFlags") return misspelt.includes(name);
    if (setting === "primaryKeys") return isKeyed(pattern);
    if (setting === "cursor") return pattern === "merge" || source.holds === "tables";
    return setting !== "columns" && setting !== "optionalColumns";
  };
  const found = (mention: ColumnMention, choices: readonly string[]): MissingColumn => {
    const hint = suggestion(mention.name, choices);
    const message = `No such column in the source: ${quoted(mention.name)}. ${hint}`;
    return { ...mention, message, suggestion: hint, isFatal: isFatal(mention) };
  };
  const inSource = known.flatMap((name) => sourceNames(rename, name)[0] ?? []);
  return [
    ...unrenamed.map(([name]) => found({ setting: "rename", name, path: ["rename", name] }, inSource)),
    ...missing.map((mention) => found(mention, known)),
  ];
}

/** A missing column of files as a warning, for where no line of the config can be pointed at. */
export function describeMissing({ setting, name, suggestion }: MissingColumn): string {
  return `${setting} names the column ${quoted(name)}, which no file that was read has. ${suggestion}`;
}
