import { FreshetError } from "../../src/domain/errors.js";
import { quoted } from "../../src/domain/phrases.js";
import { columnNamed } from "../../src/domain/schema.js";
import type { Column } from "../../src/domain/type-model.js";
import type { Scan } from "../../src/ports/table-share.js";
import { attributesOf, type Relation } from "./catalog.js";
import { type Name, shown } from "./names.js";
import type { TableRecord } from "./private-schema.js";
import type { Session } from "./session.js";
import { pgType } from "./share-types.js";
import { asText, fieldOf, type SourceColumn } from "./source-types.js";

/** The names of a generation's two tables, whether or not they exist. */
export type GenerationNames = Readonly<Record<Scan["part"], Name>>;

/** A live, shadow or previous table, as found. One that Freshet didn't write has no entry and no tombstones. */
export interface GenerationTables {
  readonly names: GenerationNames;
  readonly rows: Relation;
  readonly tombstones: Relation | undefined;
  readonly entry: TableRecord | undefined;
}

/** A table's columns. Each takes its type from `known` if the table stores it as that type would be. */
export async function fieldsOf(
  session: Session,
  table: Relation,
  known: readonly Column[] = [],
): Promise<SourceColumn[]> {
  return (await attributesOf(session, table)).map((attribute) => {
    const type = columnNamed(known, attribute.name)?.type;
    if (type && pgType(type) === attribute.declared) return { ...asText(attribute), type };
    const field = fieldOf(attribute);
    // A numeric without a precision is read as text, since its type is needed before its values are read.
    return field.undecided ? asText(attribute) : field;
  });
}

export function requireField(table: Relation, fields: readonly SourceColumn[], name: string): SourceColumn {
  const field = fields.find((one) => one.name === columnNamed(fields, name)?.name);
  if (field) return field;
  const problem = `The table ${shown(table.name)} has no column ${quoted(name)}.`;
  throw new FreshetError("schema", problem, "Rebuild it with `freshet backfill --full`.", { dataFree: true });
}

export function requireTombstones({ tombstones, names }: GenerationTables): Relation {
  if (tombstones) return tombstones;
  const problem = `${shown(names.tombstones)}, with the tombstones of ${shown(names.rows)}, is missing.`;
  throw new FreshetError("notFound", problem, "Rebuild the table with `freshet backfill --full`.");
}
