/** One part of a table's name. A bare one follows its database's rule for letter case, and a quoted one is exact. */
export interface NamePart {
  readonly text: string;
  readonly quoted: boolean;
}

export interface ParsedTableName {
  readonly schema?: NamePart;
  readonly table: NamePart;
}

const PART = String.raw`"(?:[^"\0]|"")+"|[^".\0]+`;
const NAME = new RegExp(`^(?:(${PART})\\.)?(${PART})$`);

/** Reads `name` or `schema.name`, where a part in double quotes may hold dots. */
export function parseTableName(written: string): ParsedTableName | undefined {
  const [, schema, table] = NAME.exec(written) ?? [];
  return table === undefined
    ? undefined
    : { schema: schema === undefined ? undefined : partOf(schema), table: partOf(table) };
}

/** `parseTableName` for a name that the config has already checked. */
export function tableName(written: string): ParsedTableName {
  return parseTableName(written) ?? { table: { text: written, quoted: true } };
}

/** The quoted `schema.table` location for names exactly as the catalog spells them. */
export function exactLocation(schema: string, table: string): string {
  return [schema, table].map((part) => `"${part.replaceAll('"', '""')}"`).join(".");
}

/** As `exactLocation`, but without quotes where both names are plain words in lower case. */
export function plainLocation(schema: string, table: string): string {
  return [schema, table].every((part) => /^[a-z_][a-z0-9_]*$/.test(part))
    ? `${schema}.${table}`
    : exactLocation(schema, table);
}

function partOf(written: string): NamePart {
  const quoted = written.startsWith('"');
  return { text: quoted ? written.slice(1, -1).replaceAll('""', '"') : written, quoted };
}
