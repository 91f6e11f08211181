import { type NamePart, parseTableName } from "../../src/domain/table-name.js";

const PLAIN = /^[A-Za-z_][\w$]*$/;

/** The most characters in a name. */
export const NAME_LENGTH = 255;

/** A schema, by exact names. */
export interface SchemaName {
  readonly database: string;
  readonly schema: string;
}

/** A table, a view or a stage, by exact names. */
export interface Relation extends SchemaName {
  readonly name: string;
}

/** A name as Snowflake resolves it: one that could be written without quotes, and was, goes to upper case. */
export function folded({ text, quoted }: NamePart): string {
  return !quoted && PLAIN.test(text) ? text.toUpperCase() : text;
}

/** The exact name that a setting means. Undefined when it isn't one name. */
export function settingName(written: string): string | undefined {
  const name = parseTableName(written);
  return name && name.schema === undefined ? folded(name.table) : undefined;
}

/** What a column is called in a share. A plain name in lower case goes to upper case, so that it needs no quotes. */
export function deliveredName(name: string): string {
  return PLAIN.test(name) && name === name.toLowerCase() ? name.toUpperCase() : name;
}

/** What a target's table is called. It follows `deliveredName`, except that a target in double quotes is exact. */
export function targetName(target: string): string {
  const name = parseTableName(target);
  return name?.table.quoted && name.schema === undefined ? name.table.text : deliveredName(target);
}

export function identifier(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

/** Quotes text for Snowflake, where a backslash starts an escape. */
export function literal(text: string): string {
  return `'${text.replace(/['\\]/g, "$&$&").replaceAll("\0", "\\x00")}'`;
}

/** An object's full name, quoted for a statement. */
export function qualified(object: SchemaName | Relation): string {
  return partsOf(object).map(identifier).join(".");
}

/** An object's full name for messages and records, with quotes only where they are needed. */
export function shown(object: string | SchemaName | Relation): string {
  const parts = typeof object === "string" ? [object] : partsOf(object);
  return parts.map((part) => (PLAIN.test(part) && part === part.toUpperCase() ? part : identifier(part))).join(".");
}

/**
 * The exact names in what SHOW has printed, which may quote a part that needs no quotes, or leave bare one that does.
 * A bare part is not folded.
 */
export function printedParts(printed: string): string[] {
  return [...printed.matchAll(/"((?:[^"]|"")*)"(?=\.|$)|[^.]+/g)].map(
    ([bare, inQuotes]) => inQuotes?.replaceAll('""', '"') ?? bare,
  );
}

/** A LIKE pattern that finds at least this name. It finds look-alikes too, so the answer must be filtered. */
export function likePattern(name: string): string {
  return literal(name.replaceAll("\\", "_"));
}

function partsOf(object: SchemaName | Relation): string[] {
  return [object.database, object.schema, ...("name" in object ? [object.name] : [])];
}
